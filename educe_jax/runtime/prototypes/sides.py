"""The ways in which a clause can lean: towards a label, or up and down a scale."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from educe_jax.runtime.prototypes import maths
from educe_jax.tasks import PerLabel, Targets, Task

Leanings = Float[np.ndarray, "clauses axes"]

# Stock verdicts, which show where an encoder puts tone.
PRAISE = (
    *("It was great.", "Very good.", "I loved it.", "Fantastic!", "Highly recommended."),
    *("I would do it again.", "Very pleased."),
)
BLAME = (
    *("It was awful.", "Very bad.", "I hated it.", "Terrible!", "Not recommended."),
    *("Never again.", "Very disappointed."),
)


@dataclasses.dataclass(frozen=True)
class Sides:
    """Values, ordered classes and two classes of tone lie on scales, with a low and a high side.

    Any other label is a side of its own.

    Attributes:
        positions: Where each class lies on its scale, from -1 to 1. Empty if there is no order.
    """

    task: Task
    labels: int
    positions: tuple[float, ...] = ()

    @property
    def are_scales(self) -> bool:
        return bool(self.positions) or not self.task.has_labels

    @property
    def are_subjects(self) -> bool:
        """Classes in no order."""
        return self.task.is_exclusive and not self.positions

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

    def aims(self) -> Float[np.ndarray, "sides axes"]:
        """The value of a text that plainly takes each side."""
        axes = np.eye(self.axes)
        return np.vstack([-axes, axes]) if self.are_scales else axes

    def scale_values(self, labels: Sequence[str]) -> PerLabel | None:
        """Of three or more ordered classes: their names if those are numbers, or their ranks."""
        if len(self.positions) < 3:
            return None
        try:
            return np.array(labels, float)
        except ValueError:
            return np.argsort(np.argsort(self.positions)) + 1.0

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
