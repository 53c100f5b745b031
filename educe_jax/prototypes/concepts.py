"""Chooses and numbers the pairs of a topic and a side that are concepts."""

import collections
import logging
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from educe_jax.config.definitions import Entry, Topic
from educe_jax.runtime.prototypes.sides import Sides

logger = logging.getLogger(__name__)

Pair = tuple[int, int]  # A topic and a side.
Entries = dict[Pair, Entry]
Owners = Int[np.ndarray, "topics sides"]  # Each pair's concept, or -1.


def listed(
    topics: Sequence[Topic], sides: Sides, labels: Sequence[str], is_quiet: bool = False
) -> Entries:
    """The concepts that the file lists."""
    entries = {}
    for at, topic in enumerate(topics):
        for entry in topic.concepts:
            if (side := sides.find(entry.leaning, labels)) is not None:
                entries[at, side] = entry
            elif not is_quiet:
                logger.warning("%r: there is no leaning %r, so it goes.", topic.name, entry.leaning)
    return entries


def implied(
    topics: Sequence[Topic], entries: Entries, of_examples: Iterable[Pair], sides: Sides
) -> list[Pair]:
    """The concepts that topics have without listing them.

    Other has every side. On scales, so has a topic that lists none. The rest have their examples'.
    """
    pairs, counts = [], collections.Counter(of_examples)
    every_side, has_list = range(len(sides.directions())), {topic for topic, _ in entries}
    for at, topic in enumerate(topics):
        if topic.is_other or (sides.are_scales and at not in has_list):
            pairs += [(at, side) for side in every_side]
        else:
            commonest = sorted(every_side, key=lambda side: -counts[at, side])
            # One example of many that leans astray is no reason for a concept.
            least = 2 if counts[at, commonest[0]] > 1 else 1
            pairs += [(at, side) for side in commonest if counts[at, side] >= least]
    return [pair for pair in pairs if not topics[pair[0]].ignore]


def number(entries: Entries, topics: Sequence[Topic], sides: int) -> Owners:
    """Concepts keep the order of their ids, and an approved topic's keep the ids themselves.

    An ignored topic keeps its concepts too, so that restoring it changes no id.
    """
    numbered, added = collections.defaultdict(list), []
    for pair, entry in entries.items():
        if entry.ignore:
            continue
        if entry.id is not None:
            numbered[entry.id].append(pair)
        elif not topics[pair[0]].ignore:
            added.append(pair)
    added.sort(key=lambda pair: (topics[pair[0]].is_other, pair[0]))

    count = len(numbered) + len(added)
    pinned = {
        old_id
        for old_id, pairs in numbered.items()
        if old_id < count and any(topics[topic].approved for topic, _ in pairs)
    }
    free_ids = (new_id for new_id in range(count) if new_id not in pinned)

    owners = np.full((len(topics), sides), -1, np.int32)
    for old_id, pairs in sorted(numbered.items()):
        new_id = old_id if old_id in pinned else next(free_ids)
        for pair in pairs:
            owners[pair] = new_id
    for pair in added:
        owners[pair] = next(free_ids)
    return owners
