"""The first prototypes: sentences sorted by their leaning, and then clustered by topic.

A side is a label, or for values the high or the low end of one. A cell is a side at one strength.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from educe_jax.models.interface import Params

Vectors = Float[np.ndarray, "_rows dimension"]
Leanings = Float[np.ndarray, "sentences labels"]  # After the link.

_ROUNDS = 12
_TOPIC_LENGTH = 4  # Only its direction counts. A longer one turns more slowly, and overfits less.
_SEED_GAIN, _SEED_RADII = 200, (0.25, 0.6)
_SINK_GAIN, _SINK_RADIUS, _SMALLEST_SINK, _MOST_SINKS = 6, 0.45, 3, 24
_SMALLEST_CELL = 10  # Of all but a side's largest.
_TRUSTED_MEMBERS = 100  # With so many sentences, a prototype's own mean leaning counts half.


class Plan(NamedTuple):
    prototypes: int
    strengths: int
    silent_share: float  # Of the sentences, which go to no prototype.
    leaning_weight: float  # Against the cosine, with the leanings scaled to a variance of 1.
    has_sinks: bool = True


def cluster(
    vectors: Vectors, leanings: Leanings, is_signed: bool, plan: Plan, rng: np.random.Generator
) -> Params:
    """The gate's topic, leaning and bias, by k-means on the topics and the leanings at once."""
    cell, anchors = _cells(leanings, is_signed, plan)
    counts = _allot(np.bincount(cell[cell >= 0], minlength=len(anchors)), plan.prototypes)
    topics = np.concatenate(
        [_spread(vectors[cell == at], counts[at], rng) for at in np.flatnonzero(counts)]
    )
    centres = anchors = np.repeat(anchors, counts, axis=0)
    weight = np.float32(plan.leaning_weight / max(leanings.var(0).sum(), 1e-6))
    for _ in range(_ROUNDS):
        gate = {"topic": topics, "leaning": weight * centres}
        gate["bias"] = -weight / 2 * (centres**2).sum(1)
        scores = vectors @ topics.T + leanings @ gate["leaning"].T + gate["bias"]
        # Where the scores are low, a sentence has neither a clear leaning nor a clear topic.
        middle = leanings.mean(0)
        clarity = scores.max(1) - weight * (leanings @ middle - middle @ middle / 2)
        floor = np.quantile(clarity, plan.silent_share)
        members = members_of(np.where(clarity >= floor, scores.argmax(1), -1), len(topics))
        topics = unit(members @ vectors + topics / 100)
        sizes = members.sum(1)[:, None]
        centres = (members @ leanings + _TRUSTED_MEMBERS * anchors) / (sizes + _TRUSTED_MEMBERS)
    gate["leaning"] = gate["leaning"] - weight * middle
    gate["bias"] = gate["bias"] + weight * middle @ middle / 2 - floor
    gate["topic"], gate["gain"] = _TOPIC_LENGTH * gate["topic"], np.ones(len(topics))
    return {name: value.astype(np.float32) for name, value in gate.items()}


def scores_of(gate: Params, vectors: Vectors, leanings: Leanings) -> np.ndarray:
    """`gate.Gate` on the host, which needs no compiling."""
    topics = gate["gain"][:, None] * unit(gate["topic"])
    return vectors @ topics.T + leanings @ gate["leaning"].T + gate["bias"]


def assign(gate: Params, vectors: Vectors, leanings: Leanings) -> Int[np.ndarray, " sentences"]:
    """Each sentence's prototype, or -1."""
    scores = scores_of(gate, vectors, leanings)
    return np.where(scores.max(1) > 0, scores.argmax(1), -1)


def with_seed(gate: Params, phrases: Vectors, vectors: Vectors) -> Params:
    """Puts first a prototype that takes every sentence near the phrases, whatever its leaning.

    Near is two thirds of the cosine of the nearest training sentences, and includes the phrases.
    """
    topic = unit(phrases.mean(0, keepdims=True))
    nearest = np.sort(vectors @ topic[0])[-5:].mean()
    radius = min(np.clip(2 / 3 * nearest, *_SEED_RADII), (phrases @ topic[0]).min() - 0.05)
    return _joined(_by_topic_alone(topic, radius, _SEED_GAIN, gate), gate)


def with_sinks(
    gate: Params, bystanders: Vectors, loners: Vectors, rng: np.random.Generator
) -> Params:
    """Puts last some prototypes for no concept, on the tight clusters among the bystanders.

    Greetings and thanks recur beside any label, and still lean somewhere by chance. Unlike real
    topics, they are hardly ever `loners`, a text's only sentence.
    """
    if len(bystanders) < _SMALLEST_SINK:
        return gate
    topics = _spread(bystanders, int(np.clip(len(bystanders) // 6, 1, _MOST_SINKS)), rng)
    cosines = bystanders @ topics.T
    near = (cosines > _SINK_RADIUS) & (cosines == cosines.max(1, keepdims=True))
    is_tight = near.sum(0) >= np.maximum(
        _SMALLEST_SINK, np.bincount(cosines.argmax(1), None, len(topics)) / 2
    )
    is_tight &= 4 * (loners @ topics.T > _SINK_RADIUS).sum(0) <= near.sum(0)
    return _joined(gate, _by_topic_alone(topics[is_tight], _SINK_RADIUS, _SINK_GAIN, gate))


def _by_topic_alone(topics: Vectors, radius: float, gain: float, like: Params) -> Params:
    return {
        "topic": _TOPIC_LENGTH * topics,
        "leaning": np.zeros((len(topics), like["leaning"].shape[1])),
        "gain": np.full(len(topics), gain),
        "bias": np.full(len(topics), -gain * radius),
    }


def _joined(first: Params, second: Params) -> Params:
    return {name: np.concatenate([first[name], second[name]], dtype="f") for name in first}


def _cells(
    leanings: Leanings, is_signed: bool, plan: Plan
) -> tuple[Int[np.ndarray, " sentences"], Float[np.ndarray, "cells labels"]]:
    """Each sentence's cell, or -1, and the leaning that is typical of each cell."""
    sides = np.eye(leanings.shape[1], dtype=np.float32)
    sides = np.vstack([sides, -sides]) if is_signed else sides
    towards = leanings @ sides.T
    side, strength = towards.argmax(1), towards.max(1)
    heard = strength >= np.quantile(strength, plan.silent_share)
    levels = np.quantile(strength[heard], np.linspace(0, 1, 2 * plan.strengths + 1)[1::2])
    for _ in range(_ROUNDS):
        level = np.abs(strength[:, None] - levels).argmin(1)
        totals = (np.bincount(level[heard], w, len(levels)) for w in (strength[heard], None))
        levels = next(totals) / np.maximum(next(totals), 1)
    cell = np.where(heard, side * len(levels) + level, -1)
    sizes = np.bincount(cell[heard], minlength=len(sides) * len(levels)).reshape(len(sides), -1)
    largest = sizes.argmax(1) + np.arange(len(sides)) * len(levels)
    cell = np.where(heard & (sizes.ravel()[cell] < _SMALLEST_CELL), largest[side], cell)
    rest = 0 if is_signed else (leanings.sum(1).mean() - levels) / max(len(sides) - 1, 1)
    anchors = sides[:, None] * (levels - rest)[:, None] + np.reshape(rest, (-1, 1))
    return cell, anchors.reshape(-1, leanings.shape[1]).astype(np.float32)


def _allot(sizes: Int[np.ndarray, " cells"], total: int) -> Int[np.ndarray, " cells"]:
    """One prototype to each cell, the largest first, and then more to the larger ones."""
    counts = np.zeros_like(sizes)
    for _ in range(min(total, sizes.sum())):
        counts[np.argmax((counts < sizes) * sizes / (counts + 1e-4) ** 1.5)] += 1
    return counts


def _spread(vectors: Vectors, count: int, rng: np.random.Generator) -> Vectors:
    """The topics of one cell: the best of a few runs of k-means on the sphere."""

    def run() -> Vectors:
        topics = vectors[rng.choice(len(vectors), count, replace=False)]
        for _ in range(_ROUNDS if count > 1 else 1):
            topics = unit(
                members_of((vectors @ topics.T).argmax(1), count) @ vectors + topics / 100
            )
        return topics

    runs = (run() for _ in range(1 if count == 1 else 3 if len(vectors) > 1_000 else 10))
    return max(runs, key=lambda topics: (vectors @ topics.T).max(1).sum())


def members_of(chosen: Int[np.ndarray, " sentences"], count: int) -> sparse.csr_array:
    rows = np.flatnonzero(chosen >= 0)
    return sparse.csr_array((np.ones(len(rows), "f"), (chosen[rows], rows)), (count, len(chosen)))


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
