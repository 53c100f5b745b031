"""How well the concepts recover what people marked in whole texts, such as "noise: negative"."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

UNMARKED = ("absent", "none", "no", "0", "false")  # The text was judged, and lacks the aspect.


class Marked(NamedTuple):
    """Some texts' concepts, and each aspect's cell for each text. A blank one was not judged."""

    present: Bool[np.ndarray, "texts concepts"]
    cells: Mapping[str, Sequence[str]]

    def halves(self) -> tuple["Marked", "Marked"]:
        half = len(self.present) // 2
        return self._part(slice(half)), self._part(slice(half, None))

    def _part(self, rows: slice) -> "Marked":
        return Marked(self.present[rows], {name: cells[rows] for name, cells in self.cells.items()})


def recovery(matching: Marked, scored: Marked) -> dict[str, Any]:
    """The F1 of each gold concept, which is an aspect with a value, and their mean.

    A concept stands for the gold one on which it is most precise in `matching`, if it is right
    there more than half the time. A text has a gold concept if it has any that stands for it.
    """
    golds = [
        (aspect, value)
        for aspect, cells in matching.cells.items()
        for value in sorted({cell.strip().lower() for cell in cells} - {"", *UNMARKED})
    ]
    if not golds:
        return {"recovery": None, "f1": {}, "concepts": {}}
    is_true, is_judged = _truth(matching, golds)
    present = matching.present.astype(float)
    precision = (is_true.T @ present) / (is_judged.T @ present).clip(1)
    stands = (precision > 0.5) & (np.arange(len(golds))[:, None] == precision.argmax(0))
    is_true, is_judged = _truth(scored, golds)
    is_said = (scored.present @ stands.T) & is_judged
    f1 = 2 * (is_said & is_true).sum(0) / (is_said.sum(0) + is_true.sum(0)).clip(1)
    names = [f"{aspect}: {value}" for aspect, value in golds]
    return {
        "recovery": float(f1.mean()),
        "f1": dict(zip(names, f1.tolist(), strict=True)),
        "concepts": {name: np.flatnonzero(stands[at]).tolist() for at, name in enumerate(names)},
    }


def _truth(marked: Marked, golds: list[tuple[str, str]]) -> tuple[np.ndarray, np.ndarray]:
    cells = np.array([[cell.strip().lower() for cell in marked.cells[name]] for name, _ in golds]).T
    return cells == np.array([value for _, value in golds]), cells != ""
