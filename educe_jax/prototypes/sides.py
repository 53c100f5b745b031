"""The ways in which a clause can lean: towards a label, or up and down a scale."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from educe_jax.prototypes import maths
from educe_jax.tasks import PerLabel, Targets, Task

Leanings = Float[np.ndarray, "clauses axes"]

_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)(\D*)")
_RANKS = {
    **dict.fromkeys(["very negative", "very bad", "terrible", "very low"], -2),
    **dict.fromkeys(["negative", "neg", "bad", "poor", "low"], -1),
    **dict.fromkeys(["neutral", "neu", "mixed", "average", "ok", "medium"], 0),
    **dict.fromkeys(["positive", "pos", "good", "high"], 1),
    **dict.fromkeys(["very positive", "very good", "excellent", "very high"], 2),
}
# Of the way from what unordered classes show by chance to a perfect line. Stars reach about 0.6.
_ON_A_LINE = 0.3


@dataclasses.dataclass(frozen=True)
class Sides:
    """Values, two classes and ordered classes lie on scales, each with a low and a high side.

    Any other label is a side of its own.

    Attributes:
        positions: Where each class lies on its scale, from -1 to 1. Empty if there is no order.
    """

    task: Task
    labels: int
    positions: tuple[float, ...] = ()

    @classmethod
    def of(cls, task: Task, labels: Sequence[str], targets: Targets, vectors: np.ndarray) -> Self:
        """Numbers as names may be mere ids, so the texts' `vectors` must bear an order out."""
        ranks = np.array(_ranks(labels) if task.is_exclusive else [], float)
        if len(set(ranks)) < len(labels) or not _lie_on_a_line(ranks, targets, vectors):
            return cls(task, len(labels))
        return cls(task, len(labels), tuple(np.interp(ranks, [min(ranks), max(ranks)], [-1, 1])))

    @property
    def are_scales(self) -> bool:
        return bool(self.positions) or not self.task.has_labels

    @property
    def axes(self) -> int:
        """How many numbers a leaning has."""
        return 1 if self.positions else self.labels

    def values(self, targets: Targets) -> Float[np.ndarray, "texts axes"]:
        """Each text's place on each scale, or else its labels."""
        return targets @ np.array(self.positions)[:, None] if self.positions else targets

    def strengths(self, leanings: Any) -> Float[Any, "... sides"]:
        """How strongly a clause speaks for each side. The low sides of scales come first."""
        if self.are_scales:
            return maths.library(leanings).concatenate([-leanings, leanings], axis=-1)
        # The hinge loss puts a label that does not apply at -1.
        return leanings - (leanings.mean(-1, keepdims=True) if self.task.is_exclusive else -1)

    def directions(self) -> Float[np.ndarray, "sides labels"]:
        """The way in which each side pushes the logits."""
        axes = np.array([self.positions]) if self.positions else np.eye(self.labels)
        return np.vstack([-axes, axes]) if self.are_scales else axes

    def names(self, labels: Sequence[str]) -> list[str]:
        """What each side leans towards."""
        if not self.task.has_labels:
            return [f"{end} {label}" for end in ("low", "high") for label in labels]
        return [labels[label] for label in self.directions().argmax(1)]

    def tags(self, labels: Sequence[str]) -> list[str]:
        """What tells the concepts of one topic apart, in their names."""
        is_one_scale = len(self.positions) > 2 or (not self.task.has_labels and len(labels) == 1)
        return ["against", "for"] if is_one_scale else self.names(labels)

    def find(self, leaning: str, labels: Sequence[str]) -> int | None:
        """The side with this tag or name. On a scale, any class stands for its half."""
        known = {
            label: int(at > 0) for label, at in zip(labels, self.positions, strict=False) if at
        }
        for names in (self.names(labels), self.tags(labels)):
            known |= {" ".join(name.split()): side for side, name in enumerate(names)}
        folded = {name.casefold(): side for name, side in known.items()}
        return known.get(leaning, folded.get(leaning.casefold()))


def _ranks(labels: Sequence[str]) -> list[float]:
    """From names such as "4 stars" or "very negative". Any two classes are in order."""
    words = [re.sub(r"[\s_-]+", " ", label.lower()) for label in labels]
    if all(word in _RANKS for word in words):
        return [_RANKS[word] for word in words]
    if len(labels) == 2:
        return [0, 1]
    return [float(found[2]) for label in labels if (found := _NUMBERED.fullmatch(label))]


def _lie_on_a_line(ranks: PerLabel, targets: Targets, vectors: np.ndarray) -> bool:
    """Whether the ranks explain more of the variance between the classes than chance would."""
    counts, centred = np.maximum(targets.sum(0), 1), vectors - vectors.mean(0)
    totals, ranks = targets.T @ centred, ranks - np.average(ranks, weights=counts)
    # Each class's mean holds the noise of one text, which is no variance between classes.
    noise = np.square(centred).sum(1).mean()
    between = (np.square(totals).sum(1) / counts).sum() - noise * (len(ranks) - 1)
    explained = np.square(ranks @ totals).sum() / (counts @ ranks**2) - noise
    chance = 1 / (len(ranks) - 1)
    return len(ranks) == 2 or bool(explained > between * (chance + _ON_A_LINE * (1 - chance)))
