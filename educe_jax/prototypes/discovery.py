"""From the training clauses and their leanings, to a view and the examples of new topics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from educe_jax.config.definitions import Topic
from educe_jax.config.settings import Settings
from educe_jax.features.encoded import Encoded, unit
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import concepts, topics, view
from educe_jax.prototypes.reader import Clauses
from educe_jax.prototypes.sides import Leanings, Sides


class Given(NamedTuple):
    """The owner's topics: the mean vector of each one's examples, and the side that they take."""

    centres: Float[np.ndarray, "topics dimension"]
    sides: Int[np.ndarray, " topics"]
    are_all: bool = False  # No others are wanted.


def find_topics(
    clauses: Clauses, leanings: Leanings, sides: Sides, given: Given, settings: Settings
) -> tuple[view.View, list[Topic]]:
    """On a scale, both sides share their topics. Labels are subjects, and each has its own."""
    config, strengths = PrototypeConfig.of(settings), np.asarray(sides.strengths(leanings))
    rows = _strong_rows(clauses, strengths.max(1), config, settings.seed)
    vectors, side = clauses.table[clauses.ids[rows]].astype(np.float32), strengths[rows].argmax(1)
    group, matrix = side * (not sides.are_scales), np.eye(vectors.shape[1], dtype=np.float32)
    if config.has("view") and sides.are_scales:
        matrix = view.without_tone(vectors, leanings[rows])
    room = config.concepts and max(config.concepts // (1 + sides.are_scales) - len(given.sides), 1)
    count = room or topics.how_many(len(rows), len(set(group)))
    cluster = topics.cluster(unit(vectors @ matrix), group, count, settings.seed)
    if config.has("view") and sides.are_scales:
        matrix = view.whitened(matrix, vectors, cluster)
    seen = unit(vectors @ matrix)
    if config.has("merging"):
        alike = config.twin_cosine if sides.are_scales else config.twin_cosine_of_a_label
        cluster = topics.merge_twins(seen, cluster, group, alike)
    cluster = _beside_given(
        seen, cluster, side, given._replace(centres=given.centres @ matrix), sides
    )
    texts = [clauses.texts[row] for row in clauses.ids[rows]]
    new = range(len(given.sides), cluster.max() + 1)
    chosen = [_examples(seen, texts, np.flatnonzero(cluster == own), side) for own in new]
    if config.has("view") and not sides.are_scales:
        centres = np.vstack([given.centres, *(vectors[own].mean(0) for own in chosen)])
        taken = np.r_[given.sides, [side[own[0]] for own in chosen]]
        is_right = (side[:, None] == taken) | (cluster[:, None] == np.arange(len(taken)))
        matrix = view.trained(matrix, vectors, centres, is_right, settings)
    return matrix, [Topic("", tuple(texts[row] for row in own), approved=False) for own in chosen]


def _strong_rows(
    clauses: Encoded, strength: np.ndarray, config: PrototypeConfig, seed: int
) -> Int[np.ndarray, " rows"]:
    least = concepts.floor(strength, clauses, config.weak_share, 10 * config.silent_texts)
    rows = np.flatnonzero((clauses.ids > 0) & (strength > least))
    return np.random.default_rng(seed).permutation(rows)[: config.clustered_clauses]


def _beside_given(
    seen: view.Vectors, cluster: topics.PerClause, side: np.ndarray, given: Given, sides: Sides
) -> topics.PerClause:
    """Numbers the clusters after the given topics, largest first. One that they cover joins them.

    A label that no given topic takes is never covered.
    """
    sizes = np.bincount(cluster)
    stays, nearest = np.ones(len(sizes), bool), np.zeros(len(sizes), int)
    if len(given.centres):
        cosines = unit(topics.means(seen, cluster)) @ unit(given.centres).T
        stays, nearest = cosines.max(1) < PrototypeConfig.given_cosine, cosines.argmax(1)
        stays[cluster[~np.isin(side, given.sides) & (not sides.are_scales)]] = True
        stays &= not given.are_all
    rank = np.argsort(np.argsort(-sizes * stays, kind="stable"))
    return np.where(stays, len(given.centres) + rank, nearest)[cluster]


def _examples(
    seen: view.Vectors, texts: Sequence[str], members: np.ndarray, side: np.ndarray
) -> list[int]:
    """Some for each side. One that is rare in the topic gets fewer, lest it shift the topic."""
    counts, chosen = np.bincount(side[members]), []
    for own in np.flatnonzero(counts):
        rows = members[side[members] == own].tolist()
        count = int(np.ceil(PrototypeConfig.examples * min(2 * counts[own] / counts.max(), 1)))
        chosen += [
            rows[at] for at in topics.pick_examples(seen[rows], [texts[r] for r in rows], count)
        ]
    return chosen
