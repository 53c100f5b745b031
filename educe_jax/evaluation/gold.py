"""Compares selected words with people's marks: a user's own, Beer's, or SST's word labels.

A word here is the data set's own, set off by spaces. It counts as selected if any part of it is.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from educe_jax.data.examples import Annotation

Ranges = Sequence[tuple[int, int]] | Int[np.ndarray, "ranges 2"]
PerWord = Bool[np.ndarray, " words"]


class Gold:
    """The annotated words of some texts, end to end."""

    def __init__(self, texts: Sequence[str], annotations: Sequence[Annotation]) -> None:
        self._words = [
            np.reshape([word.span() for word in re.finditer(r"\S+", text)], (-1, 2))
            for text in texts
        ]
        names = list(dict.fromkeys(name for marks in annotations for name in marks))
        self.marked = {
            name: self.covered([marks.get(name, ()) for marks in annotations]) for name in names
        }
        self._text_of_word = np.repeat(np.arange(len(texts)), [len(words) for words in self._words])
        no_word = np.zeros(len(self._text_of_word), bool)
        self.any_mark = np.any([no_word, *self.marked.values()], axis=0)
        marked_texts = np.unique(self._text_of_word[self.any_mark])
        self.marked_texts = len(marked_texts)
        self._in_marked_text = np.isin(self._text_of_word, marked_texts)

    def covered(self, ranges: Sequence[Ranges]) -> PerWord:
        """Which words touch one of their text's character ranges."""
        masks = []
        for words, of_text in zip(self._words, ranges, strict=True):
            start, end = np.reshape(of_text, (-1, 2)).T
            masks.append(((words[:, :1] < end) & (start < words[:, 1:])).any(1))
        return np.concatenate(masks)

    def precisions(self, ranges: Sequence[Ranges]) -> dict[str, float]:
        """The share of the selected words that each kind of annotation covers."""
        selected = self.covered(ranges)
        return {name: _share(marked[selected]) for name, marked in self.marked.items()}

    def rationale_scores(self, ranges: Sequence[Ranges]) -> dict[str, Any]:
        """For a single aspect. As in Lei et al., reviews without a gold rationale count too."""
        selected, marked = self.covered(ranges), self.any_mark
        precision, recall = _share(marked[selected]), _share(selected[marked])
        return {
            "rationale_precision": precision,
            "rationale_recall": recall,
            "rationale_f1": 2 * precision * recall / (precision + recall or 1),
            "rationale_precision_annotated_only": _share(marked[selected & self._in_marked_text]),
            "selected_fraction": _share(selected),
        }

    def agreement(self, ranges: Sequence[Ranges]) -> dict[str, Any]:
        """Precision, recall and F1 by word, against marks of any name, in the texts with a mark.

        `random` is their exact mean over excerpts of the same length, moved to any place in the
        text and wrapping round its end.
        """
        selected, marked = self.covered(ranges) & self._in_marked_text, self.any_mark
        words, chosen, wanted = (
            np.bincount(self._text_of_word, flags) for flags in (None, selected, marked)
        )

        def scores(hits: float) -> dict[str, float]:
            return {
                "precision": float(hits / max(chosen.sum(), 1)),
                "recall": float(hits / wanted.sum()),
                "f1": float(2 * hits / (chosen.sum() + wanted.sum())),
            }

        by_chance = (chosen * wanted / np.maximum(words, 1)).sum()
        return scores((selected & marked).sum()) | {"random": scores(by_chance)}


def _share(flags: PerWord) -> float:
    return float(flags.sum() / max(len(flags), 1))
