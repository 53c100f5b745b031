"""Sets the floors, and chooses and numbers the pairs of a topic and a side that are concepts."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from educe_jax.config.definitions import Entry, Topic
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.features.encoded import Encoded
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import concepts

Pair = tuple[int, int]  # A topic and a side.
Owners = Int[np.ndarray, "topics sides"]  # Each pair's concept, or -1.


class Choice(NamedTuple):
    """Attributes:
    required: The pairs that the file or a correction asks for.
    proposed: Those that the training clauses suggest.
    """

    required: dict[Pair, Entry]
    proposed: list[Pair]


def floors(clauses: Encoded, reading: concepts.Reading, config: PrototypeConfig) -> np.ndarray:
    """The strength, and the cosine with its topic, that a clause must exceed to count."""
    if not config.has("floors"):
        return np.array([0, -1], np.float32)
    silent, weight = config.silent_texts, config.topic_weight
    weakest = concepts.floor(reading.strength, clauses, config.weak_share, silent)
    farthest = concepts.floor(
        reading.cosine, clauses, weight * config.far_share, min(weight * silent, 0.5)
    )
    return np.array([max(weakest, 0), farthest if weight else -1], np.float32)


def propose(
    counts: Int[np.ndarray, "topics sides"],
    own_sides: Sequence[int],
    are_scales: bool,
    closed: Collection[int],
) -> list[Pair]:
    """The commonest first. A topic has the side of its examples, and others that are met enough."""
    least = np.maximum(PrototypeConfig.least_side_share * counts.sum(1, keepdims=True), 3)
    wanted = counts >= (2 if are_scales else least)
    wanted[np.arange(len(counts)), own_sides] = True
    pairs = [(topic, side) for topic, side in np.argwhere(wanted).tolist() if topic not in closed]
    return sorted(pairs, key=lambda pair: -counts[pair])


def number(
    choice: Choice, topics: Sequence[Topic], sides: int, most: int | None
) -> tuple[Owners, Bool[np.ndarray, "topics sides"]]:
    """The owners, and the sides that each topic offers, which include its ignored ones.

    Concepts keep the order of their ids, and an approved topic's keep the ids themselves.
    """
    groups: dict[tuple[int, ...], list[Pair]] = {}
    for pair, entry in choice.required.items():
        if not (entry.ignore or topics[pair[0]].ignore):
            groups.setdefault(
                (1, pair[0], len(groups)) if entry.id is None else (0, entry.id), []
            ).append(pair)
    new = [p for p in choice.proposed if p not in choice.required and not topics[p[0]].ignore]
    for pair in new[: max((most or MAX_CONCEPTS) - len(groups), 0)]:
        groups[1, pair[0], len(groups)] = [pair]
    pinned = {
        key: key[1]
        for key, pairs in groups.items()
        if key[0] == 0 and key[1] < len(groups) and any(topics[t].approved for t, _ in pairs)
    }
    free = itertools.filterfalse(set(pinned.values()).__contains__, itertools.count())
    owners = np.full((len(topics), sides), -1, np.int32)
    for key in sorted(groups):
        owners[tuple(np.transpose(groups[key]))] = pinned[key] if key in pinned else next(free)
    offered = owners >= 0
    for pair in choice.required:
        offered[pair] = True
    return owners, offered
