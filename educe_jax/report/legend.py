"""How each concept is titled and coloured, and the scale on which ordered classes lie."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from educe_jax.runtime.predictor import Predictor

# Dark enough for white numerals, and light enough for a black terminal. They repeat after ten.
COLOURS = (
    *("#2f6fde", "#c9560c", "#17854a", "#cc3366", "#8455d6"),
    *("#0d8291", "#9a7200", "#b8399f", "#5f7f14", "#8d6748"),
)


class Entry(NamedTuple):
    """Only a prototype model's concept has a `topic` and a `leaning`."""

    title: str
    colour: int
    topic: str | None = None
    leaning: str | None = None
    towards: str | None = None  # The label that it speaks for, where "for" does not say.
    is_unnamed: bool = False


class Scale(NamedTuple):
    """Three or more ordered classes. A class's value is its name if that is a number."""

    values: Float[np.ndarray, " labels"]
    ends: str  # Such as “1” to “5”.

    @property
    def order(self) -> list[int]:
        return np.argsort(self.values).tolist()


def colour(concept: int) -> str:
    return COLOURS[concept % len(COLOURS)]


def entries(predictor: Predictor) -> list[Entry]:
    """A prototype concept takes the colour of its leaning, and any other a colour of its own."""
    names = predictor.concept_names
    if predictor.sides is None:
        return [Entry(name, concept % len(COLOURS)) for concept, name in enumerate(names)]
    tags = predictor.sides.tags(predictor.labels)
    found = []
    for name, note, pairs, is_unnamed in zip(
        names, predictor.notes, predictor.pairs, predictor.are_unnamed.tolist(), strict=True
    ):
        sides = [side for _, side in pairs]
        leaning = " or ".join(dict.fromkeys(tags[side] for side in sides))
        title = name if name.endswith(f"({leaning})") else f"{name} ({leaning})"
        # The high side of a scale gets the first colour, which is that of a rising bar.
        shade = len(tags) - 1 - sides[0] if predictor.sides.are_scales else sides[0]
        shade %= len(COLOURS)
        found.append(Entry(title, shade, note["topic"], leaning, note["leaning"], is_unnamed))
    return found


def scale(predictor: Predictor) -> Scale | None:
    values = predictor.sides.scale_values(predictor.labels) if predictor.sides else None
    if values is None:
        return None
    ends = []
    for at in (values.argmin(), values.argmax()):
        name, value = predictor.labels[at], f"{values[at]:g}"
        ends.append(f"“{name}”" if value in name else f"{value} (“{name}”)")
    return Scale(values, " to ".join(ends))
