"""Seeded subsets and splits. Real files come sorted by label, so each one shuffles first."""

import numpy as np
from jaxtyping import Int

from educe_jax.data.examples import Examples
from educe_jax.errors import UserError


def subset(examples: Examples, size: int | None, seed: int) -> Examples:
    """At most `size` examples, with the labels in proportion."""
    if size is None or size >= len(examples):
        return examples
    return examples.take(np.sort(_stratified_order(_strata(examples), seed)[:size]))


def hold_out(examples: Examples, size: int, seed: int = 0) -> tuple[Examples, Examples]:
    """Splits into (training, about `size` held out), stratified, with equal texts on one side."""
    _, first_copy, group = np.unique(
        np.array([_identity(text) for text in examples.inputs], object),
        return_index=True,
        return_inverse=True,
    )
    strata = _strata(examples)[first_copy]
    order = _stratified_order(strata, seed)
    # The first text of each label stays behind, so that no label is missing from training.
    order = np.delete(order, np.unique(strata[order], return_index=True)[1])
    if not len(order):
        raise UserError(
            "There are too few different examples to hold some out for validation: "
            "give at least two for one of the labels."
        )
    rows_so_far = np.cumsum(np.bincount(group)[order])
    held = np.isin(group, order[: np.searchsorted(rows_so_far, size) + 1])
    return examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))


def overlap(examples: Examples, others: Examples) -> int:
    """How many of `examples` also stand in `others`."""
    known = {_identity(text) for text in others.inputs}
    return sum(_identity(text) in known for text in examples.inputs)


def _identity(text: str) -> str:
    return " ".join(text.casefold().split())


def _strata(examples: Examples) -> Int[np.ndarray, " examples"]:
    """Each example's rarest label. Regression has a single stratum."""
    targets = examples.targets
    if targets.dtype.kind == "f":
        return np.zeros(len(targets), int)
    rarest_first = np.argsort(targets.sum(0), kind="stable")
    return targets[:, rarest_first].argmax(1)


def _stratified_order(strata: Int[np.ndarray, " rows"], seed: int) -> Int[np.ndarray, " rows"]:
    """A shuffle whose every prefix holds the strata in proportion."""
    rng = np.random.default_rng(seed)
    position = np.empty(len(strata))
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        position[rows] = (rng.permutation(len(rows)) + rng.random()) / len(rows)
    return np.argsort(position, kind="stable")
