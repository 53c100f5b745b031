"""How the pages title and colour each concept, and the scale on which ordered classes lie."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from educe_jax.report.highlights import COLOURS
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.prototypes.predictor import PrototypePredictor


class Entry(NamedTuple):
    """Only a prototype model's concept has a `topic` and a `leaning`."""

    title: str
    colour: int
    topic: str | None = None
    leaning: str | None = None
    towards: str | None = None  # The label that it speaks for, where "for" does not say.


class Scale(NamedTuple):
    """Three or more ordered classes. A class's value is its name if that is a number."""

    values: Float[np.ndarray, " labels"]
    ends: str  # Such as “1” to “5”.

    @property
    def order(self) -> list[int]:
        return np.argsort(self.values).tolist()


def entries(predictor: Predictor) -> list[Entry]:
    """A prototype concept takes the colour of its leaning, and any other a colour of its own."""
    names = predictor.concept_names
    if not isinstance(predictor, PrototypePredictor):
        return [Entry(name, concept % len(COLOURS)) for concept, name in enumerate(names)]
    tags = predictor.sides.tags(predictor.labels)
    # The high side of a scale gets the first colour, which is that of a rising bar.
    shades = np.arange(len(tags))[:: -1 if predictor.sides.are_scales else 1] % len(COLOURS)
    found = []
    for name, note, pairs in zip(names, predictor.notes, predictor.pairs, strict=True):
        leaning = " or ".join(dict.fromkeys(tags[side] for _, side in pairs))
        title = name if name.endswith(f"({leaning})") else f"{name} ({leaning})"
        found.append(
            Entry(title, int(shades[pairs[0][1]]), note["topic"], leaning, note["leaning"])
        )
    return found


def scale(predictor: Predictor) -> Scale | None:
    if not isinstance(predictor, PrototypePredictor):
        return None
    if (values := predictor.sides.scale_values(predictor.labels)) is None:
        return None
    ends = ((f"{values[at]:g}", predictor.labels[at]) for at in np.argsort(values)[[0, -1]])
    spelt = (f"“{name}”" if _is_number(name) else f"{value} (“{name}”)" for value, name in ends)
    return Scale(values, " to ".join(spelt))


def _is_number(name: str) -> bool:
    return name.lstrip("+-").replace(".", "", 1).isdigit()
