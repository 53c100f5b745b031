"""Seeded subsets, splits and folds. Real files come sorted by label, so each one shuffles first."""

import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from educe_jax.data import copies
from educe_jax.data.copies import Groups
from educe_jax.data.examples import Examples
from educe_jax.errors import UserError
from educe_jax.tasks import Targets

logger = logging.getLogger(__name__)

_FEWEST_GROUPS = 5
_FEWEST_TO_SPARE = 4  # A label with fewer rows needs them all for training.
# The rows of one group tell little more than one does, so more are held out, up to that share.
_HELD_GROUPS, _MOST_HELD = 20, 0.3


def subset(examples: Examples, size: int | None, seed: int) -> Examples:
    """At most `size` examples, with the labels in proportion."""
    if size is None or size >= len(examples):
        return examples
    return examples.take(np.sort(_stratified_order(_strata(examples.targets), seed)[:size]))


def validation_size(rows: int) -> int:
    """How many rows to hold out when there is no validation file."""
    return min(4_000, max(1, round(0.15 * rows)))


def hold_out(
    examples: Examples,
    size: int,
    seed: int = 0,
    tests_rare: bool = True,
    as_first_released: bool = False,
) -> tuple[Examples, Examples]:
    """Splits into (training, about `size` held out), stratified, with near copies on one side.

    So are the examples' groups. With `tests_rare`, a label that is too rare for a share of `size`
    is held out once. Version 0.1 kept only exact repeats together, and a run begun then goes on so.
    """
    strata = _strata(examples.targets)
    if as_first_released:
        group = copies.exact(examples.inputs)
        of_first_copy = strata[np.unique(group, return_index=True)[1]]
        order = _spare_groups(group, of_first_copy[group], seed)
    elif examples.groups:
        group = groups_of_examples(examples)
        size = max(size, int(len(examples) * min(_HELD_GROUPS / (group.max() + 1), _MOST_HELD)))
        order = _spare_groups(group, strata, seed)
        order = order[np.bincount(group)[order] <= len(examples) / 2]
    else:
        order, group = _candidates(examples.inputs, strata, size, seed)
    if not len(order):
        raise UserError(
            f"There are too few different {'groups' if examples.groups else 'examples'} to hold "
            "some out for validation: give at least two for one of the labels."
        )
    rows_so_far = np.cumsum(np.bincount(group)[order])
    held = np.isin(group, order[: np.searchsorted(rows_so_far, size) + 1])
    if tests_rare and not as_first_released and examples.targets.dtype.kind != "f":
        held = _with_every_label(held, examples.targets, group, order)
    return examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))


def folds_of_examples(
    examples: Examples, count: int, seed: int = 0, stratified: bool = True
) -> Int[np.ndarray, " texts"]:
    """Each example's fold, below `count`, with near copies and the examples' groups together.

    A fold is empty only if there are fewer different texts than folds.
    """
    strata = _strata(examples.targets) if stratified else np.zeros(len(examples), int)
    if examples.groups:
        return folds_of(groups_of_examples(examples), count, seed, strata)
    group = copies.near(examples.inputs)
    if _are_too_few(group, strata):
        group = copies.exact(examples.inputs)
    return folds_of(copies.in_order_of_appearance(group), count, seed, strata)


def groups_of_examples(examples: Examples) -> Groups:
    """A number for each of the examples' groups. Two that share a near copy become one.

    Stock phrases would chain most groups together, and then only the groups themselves count.
    """
    assert examples.groups
    given = numbered(examples.groups)
    most = max(len(given) / 10, np.bincount(given).max())
    for find in (copies.near, copies.exact):
        if np.bincount(merged := copies.linked(given, find(examples.inputs))).max() <= most:
            return merged
    return given


def numbered(names: Sequence[str]) -> Groups:
    """Equal numbers for equal names, counting up from 0. Each empty name gets its own."""
    number_of: dict[str | int, int] = {}
    keys = (name or row for row, name in enumerate(names))
    return np.array([number_of.setdefault(key, len(number_of)) for key in keys])


def folds_of(
    group: Groups, count: int, seed: int = 0, strata: Int[np.ndarray, " texts"] | None = None
) -> Int[np.ndarray, " texts"]:
    """Deals the groups out to the folds in a random order, one stratum after another."""
    first = np.unique(group, return_index=True)[1]
    turn = np.random.default_rng(seed).permutation(len(first))
    if strata is not None:
        turn = np.argsort(np.lexsort((turn, strata[first])))
    return turn[group] % count


def overlap(examples: Examples, others: Examples) -> int:
    """How many of `examples` also stand in `others`."""
    group = copies.exact([*examples.inputs, *others.inputs])
    return int(np.isin(group[: len(examples)], group[len(examples) :]).sum())


def in_groups_of(examples: Examples, others: Examples) -> int:
    """How many of `examples` belong to a group that `others` have too."""
    known = set(others.groups or ()) - {""}
    return sum(name in known for name in examples.groups or ())


def _with_every_label(
    held: Bool[np.ndarray, " texts"],
    targets: Targets,
    group: Groups,
    order: Int[np.ndarray, " groups"],
) -> Bool[np.ndarray, " texts"]:
    """Adds a group for each label that has none held out, if it takes at most half of its rows."""
    for has_label in targets.T[~targets[held].any(0)] > 0:
        rows = np.bincount(group, has_label)
        spare = order[(rows[order] > 0) & (rows[order] <= rows.sum() / 2)]
        if len(spare) and rows.sum() >= _FEWEST_TO_SPARE and not has_label[held].any():
            wider = held | (group == spare[0])
            # With several labels to a text, that group may hold the last row of another.
            if (targets[~wider].any(0) == targets[~held].any(0)).all():
                held = wider
    return held


def _candidates(
    texts: Sequence[str], strata: Int[np.ndarray, " texts"], size: int, seed: int
) -> tuple[Int[np.ndarray, " groups"], Groups]:
    """The groups that may be held out, in the order in which to take them, and each text's."""
    group = copies.near(texts)
    order = _spare_groups(group, strata, seed)
    if _are_too_few(group, strata) or not len(order):
        repeats = copies.exact(texts)
        if (repeats != group).any():
            logger.warning(
                "The texts are near copies of only %d, too few to keep them apart, so the "
                "validation scores are optimistic.",
                group.max() + 1,
            )
        group, order = repeats, _spare_groups(repeats, strata, seed)
    rows = np.bincount(group)[order]
    # A text with very many copies would rule the score, so it stays in training.
    most = max(size / 10, 2 * np.median(rows)) if len(rows) else 0
    return order[rows <= most], group


def _spare_groups(
    group: Groups, strata: Int[np.ndarray, " texts"], seed: int
) -> Int[np.ndarray, " groups"]:
    """The groups, shuffled, but for the first with each label: training must see every label."""
    order = _stratified_order(strata[np.unique(group, return_index=True)[1]], seed)
    rows = np.argsort(np.argsort(order)[group], kind="stable")
    needed = group[rows[np.unique(strata[rows], return_index=True)[1]]]
    return order[~np.isin(order, needed)]


def _are_too_few(group: Groups, strata: Int[np.ndarray, " texts"]) -> bool:
    """Whether the texts follow a handful of templates, or one for each label."""
    return len(np.unique(group)) < max(_FEWEST_GROUPS, len(np.unique(strata)) + 1)


def _strata(targets: Targets) -> Int[np.ndarray, " examples"]:
    """Each example's rarest label. Regression has a single stratum."""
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
