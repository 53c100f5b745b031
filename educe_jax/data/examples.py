"""Labelled examples, in the one form that every source of data produces."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from educe_jax.errors import UserError
from educe_jax.tasks import Targets

Weights = Float[np.ndarray, " examples"]
# Half-open character ranges of one text, by name: a Beer aspect, or an SST word label.
Annotation = Mapping[str, Sequence[tuple[int, int]]]

# Stands between the columns of one text. It ends a sentence, and counts as one character.
COLUMN_END = "\u2029"

_FEWEST_EXAMPLES = 5


@dataclasses.dataclass(frozen=True)
class Examples:
    """One split of a data set.

    Attributes:
        inputs: Untouched texts, or paths of photos.
        targets: One-hot or multi-hot rows (uint8), or values in the user's units (float64).
        annotations: Human marks on each text. They are for evaluation only.
        weights: How much each example counts in training. None: all alike.
        rows: Where each stands in the user's file: a row's number, or a path within a folder.
        groups: Whose each is, such as a customer's name. No split or fold parts a group.
            An empty name is no group.
    """

    inputs: Sequence[str]
    targets: Targets
    annotations: Sequence[Annotation] | None = None
    weights: Weights | None = None
    rows: Sequence[int | str] | None = None
    groups: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Int[np.ndarray, " rows"]) -> "Examples":
        def taken(values: Sequence[Any] | None) -> Any:
            return None if values is None else [values[row] for row in rows]

        return Examples(
            taken(self.inputs),
            self.targets[rows],
            taken(self.annotations),
            None if self.weights is None else self.weights[rows],
            taken(self.rows),
            taken(self.groups),
        )

    def joined(self, other: "Examples") -> "Examples":
        """These and then the others, without annotations."""
        weights = [np.ones(len(e)) if e.weights is None else e.weights for e in (self, other)]
        targets = np.vstack([self.targets, other.targets])
        rows = [*self.rows, *other.rows] if self.rows and other.rows else None
        groups = self.groups and [*self.groups, *(other.groups or [""] * len(other))]
        inputs = [*self.inputs, *other.inputs]
        return Examples(inputs, targets, None, np.concatenate(weights), rows, groups)


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A data set ready to train on.

    Attributes:
        task: `classes`, `multilabel`, `regression`, or `ratings` (regression within 0 to 1).
        labels: The name of each column of the targets.
        as_first_released: Whether it is for a run that version 0.1 began, which read words plainly.
        validation_was_held_out: Whether the validation rows were split off the user's own
            training rows, so that a final model may learn from them too.
        text_column: The columns of the training table that were read, as --text_column.
        unlabelled: Reads texts to learn word vectors from, where the set has more for that than
            those of `train`. None of them is a validation or test text.
    """

    task: str
    labels: tuple[str, ...]
    train: Examples
    validation: Examples
    test: Examples | None = None
    validation_was_held_out: bool = False
    as_first_released: bool = dataclasses.field(default=False, kw_only=True)
    text_column: str | None = None
    unlabelled: Callable[[], Sequence[str]] | None = None

    def held_out(self) -> dict[str, Examples]:
        """The validation split and then, if there is one, the test split."""
        return {"validation": self.validation} | ({"test": self.test} if self.test else {})


def rare_labels(labels: Sequence[object], targets: Targets) -> str | None:
    """A warning of the labels that have too few examples to be learnt and scored, if any."""
    counts = targets.sum(0)
    rare = [at for at in np.argsort(counts, kind="stable") if counts[at] < _FEWEST_EXAMPLES]
    listed = ", ".join(f"{str(labels[at])[:40]!r} ({counts[at]})" for at in rare[:10])
    advice = f"Labels with fewer than {_FEWEST_EXAMPLES} examples are hardly learnt, or are typos"
    return f"{advice}: {listed}{' and more' * (len(rare) > 10)}." if rare else None


def example_weights(targets: Targets, balance: bool, given: Weights | None = None) -> Weights:
    """The given ones, and with `balance` inverse to the labels' frequency. Their mean is 1."""
    weights = np.ones(len(targets)) if given is None else given
    if balance:
        if targets.dtype.kind == "f":
            raise UserError("--balance_classes needs classes, but this is a regression.")
        per_label, counts = 1 / np.maximum(targets.sum(0), 1), targets.sum(1)
        rarity = targets @ per_label / np.maximum(counts, 1)
        weights = weights * np.where(counts, rarity, per_label.min())
    return weights / weights.mean()
