"""From the training clauses and their leanings, to topics and the pairs that are concepts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.config.settings import MAX_CONCEPTS, Settings
from educe_jax.features.encoded import Encoded, unit
from educe_jax.models.interface import Params
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import concepts, topics, view
from educe_jax.prototypes.leanings import Leanings
from educe_jax.prototypes.reader import Clauses
from educe_jax.prototypes.sides import Sides

Pairs = Bool[np.ndarray, "topics sides"]


class Given(NamedTuple):
    """The owner's topics: the mean vector of each one's examples, and the side that they take."""

    centres: Float[np.ndarray, "topics dimension"]
    sides: Int[np.ndarray, " topics"]


class Found(NamedTuple):
    """The given topics come first, and have no `examples` here."""

    view: view.View
    centres: Float[np.ndarray, "topics dimension"]
    own_sides: Pairs  # Those of a topic's examples.
    examples: dict[tuple[int, int], list[str]]  # By topic and side.


def find_topics(
    clauses: Clauses, leanings: Leanings, sides: Sides, given: Given, settings: Settings
) -> Found:
    """On a scale, both sides share their topics. Labels are subjects, and each has its own."""
    config, strengths = PrototypeConfig.of(settings), np.asarray(sides.strengths(leanings))
    rows = _strong_rows(clauses, strengths.max(1), config, settings.seed)
    vectors, side = clauses.table[clauses.ids[rows]].astype(np.float32), strengths[rows].argmax(1)
    group, matrix = side, np.eye(vectors.shape[1], dtype=np.float32)
    if sides.are_scales:
        group = 0 * side
        matrix = view.without_tone(vectors, leanings[rows]) if config.has("view") else matrix
    most = config.concepts and max(
        (config.concepts - len(given.sides)) // (1 + sides.are_scales), 1
    )
    count = topics.how_many(len(rows), len(set(group)), most)
    cluster = topics.cluster(unit(vectors @ matrix), group, count, settings.seed)
    if config.has("view") and sides.are_scales:
        matrix = view.whitened(matrix, vectors, cluster)
    seen = unit(vectors @ matrix)
    if config.has("merging"):
        alike = config.twin_cosine if sides.are_scales else config.twin_cosine_of_a_label
        cluster = topics.merge_twins(seen, cluster, group, alike)
    cluster = _beside_given(seen, cluster, given.centres @ matrix)
    texts = [clauses.texts[row] for row in clauses.ids[rows]]
    chosen = _examples(seen, texts, cluster, side, len(given.sides))
    found = _assembled(matrix, vectors, texts, chosen, given, strengths.shape[1])
    if sides.are_scales or not config.has("view"):
        return found
    is_right = found.own_sides[:, side].T | (cluster[:, None] == np.arange(len(found.centres)))
    return found._replace(view=view.trained(matrix, vectors, found.centres, is_right, settings))


def pair_up(
    found: Found, clauses: Clauses, leanings: Leanings, sides: Sides, settings: Settings, given: int
) -> Params:
    """Sets the floors, and chooses the pairs of a topic and a side that are concepts."""
    config, everything = PrototypeConfig.of(settings), np.ones_like(found.own_sides)
    params = {"view": found.view, "centres": found.centres, "offered": everything}
    reading = concepts.read(params, sides, clauses, leanings)
    params["floors"] = _floors(clauses, reading, config)
    counted = concepts.passes_floors(params, clauses, reading)
    pairs = reading.topic[counted], reading.side[counted]
    counts, totals = np.zeros((2, *everything.shape))
    np.add.at(counts, pairs, 1)
    np.add.at(totals, pairs, reading.strength[counted])
    typical = totals.sum() / max(counts.sum(), 1)
    least = np.maximum(config.least_side_share * counts.sum(1, keepdims=True), 3)
    wanted = (counts >= (2 if sides.are_scales else least)) | found.own_sides
    wanted &= totals >= config.min_effect * _strongest(counts, totals) * counts
    params["owners"] = _numbered(wanted, counts, found.own_sides[:given], config.concepts)
    params["offered"] = params["owners"] >= 0
    params["typical"] = np.array([typical * config.has("strength")], np.float32)
    return params


def _strong_rows(
    clauses: Encoded, strength: np.ndarray, config: PrototypeConfig, seed: int
) -> Int[np.ndarray, " rows"]:
    least = concepts.floor(strength, clauses, config.weak_share, 10 * config.silent_texts)
    rows = np.flatnonzero((clauses.ids > 0) & (strength > least))
    return np.random.default_rng(seed).permutation(rows)[: config.clustered_clauses]


def _beside_given(
    seen: view.Vectors, cluster: topics.PerClause, given: view.Vectors
) -> topics.PerClause:
    """Numbers the clusters after the given topics. One that is like such a topic joins it."""
    if not len(given):
        return cluster
    cosines = unit(topics.means(seen, cluster)) @ unit(given).T
    stays = cosines.max(1) < PrototypeConfig.given_cosine
    return np.where(stays, len(given) + np.cumsum(stays) - 1, cosines.argmax(1))[cluster]


def _examples(
    seen: view.Vectors, texts: Sequence[str], cluster: np.ndarray, side: np.ndarray, given: int
) -> dict[tuple[int, int], np.ndarray]:
    """Rows by topic and side. A side that is rare in its topic gets fewer, lest it shift it."""
    chosen = {}
    for topic, own_side in np.unique(np.c_[cluster, side][cluster >= given], axis=0).tolist():
        rows = np.flatnonzero((cluster == topic) & (side == own_side))
        share = len(rows) / np.bincount(side[cluster == topic]).max()
        count = int(np.ceil(PrototypeConfig.examples * min(2 * share, 1)))
        picked = topics.pick_examples(seen[rows], [texts[row] for row in rows.tolist()], count)
        chosen[topic, own_side] = rows[picked]
    return chosen


def _assembled(
    matrix: view.View,
    vectors: view.Vectors,
    texts: Sequence[str],
    chosen: dict[tuple[int, int], np.ndarray],
    given: Given,
    sides: int,
) -> Found:
    rows_of: dict[int, list[int]] = {}
    for (topic, _), rows in chosen.items():
        rows_of.setdefault(topic, []).extend(rows)
    centres = np.vstack([given.centres, *(vectors[rows].mean(0) for rows in rows_of.values())])
    own_sides = np.zeros((len(centres), sides), bool)
    for pair in (*enumerate(given.sides), *chosen):
        own_sides[pair] = True
    examples = {pair: [texts[row] for row in rows] for pair, rows in chosen.items()}
    return Found(matrix, centres, own_sides, examples)


def _floors(clauses: Encoded, reading: concepts.Reading, config: PrototypeConfig) -> np.ndarray:
    if not config.has("floors"):
        return np.array([0, -1], np.float32)
    silent, weight = config.silent_texts, config.topic_weight
    weakest = concepts.floor(reading.strength, clauses, config.weak_share, silent)
    farthest = concepts.floor(
        reading.cosine, clauses, weight * config.far_share, min(weight * silent, 0.5)
    )
    return np.array([max(weakest, 0), farthest if weight else -1], np.float32)


def _strongest(counts: np.ndarray, totals: np.ndarray) -> float:
    """The mean strength of a pair that only a tenth of the clauses' pairs exceed."""
    means = np.repeat((totals / counts.clip(1)).ravel(), counts.astype(int).ravel())
    return float(np.quantile(means, 0.9)) if len(means) else 0.0


def _numbered(wanted: Pairs, counts: np.ndarray, given: Pairs, most: int | None) -> np.ndarray:
    """Each pair's concept, or -1. Those of the given topics come first, and always stay."""
    first = [tuple(pair) for pair in np.argwhere(given).tolist()]
    others = [pair for pair in map(tuple, np.argwhere(wanted).tolist()) if pair not in first]
    others = sorted(others, key=lambda pair: -counts[pair])[: (most or MAX_CONCEPTS) - len(first)]
    others.sort(key=lambda pair: (-counts[pair[0]].sum(), pair[0], -counts[pair]))
    owners = np.full(wanted.shape, -1, np.int32)
    for concept, pair in enumerate(first + others):
        owners[pair] = concept
    return owners
