"""Sends each excerpt to the nearest topic that has a concept for its leaning, or to Other."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.prototypes import maths
from educe_jax.runtime.prototypes.parameters import Topics
from educe_jax.runtime.prototypes.sides import Leanings, Sides

Vectors = Float[np.ndarray, "excerpts dimension"]
Strengths = Float[np.ndarray, "excerpts sides"]

_EXCERPTS_AT_ONCE = 512


class Placed(NamedTuple):
    """Where each excerpt goes, before the floors."""

    topic: Int[np.ndarray, " excerpts"]
    side: Int[np.ndarray, " excerpts"]
    strength: Float[np.ndarray, " excerpts"]
    cosine: Float[np.ndarray, " excerpts"]  # With the nearest topic.
    lead: Float[np.ndarray, " excerpts"]  # Of its topic's fit, over the next one's.
    is_corrected: Bool[np.ndarray, " excerpts"]


class Placer:
    """It compares in float64, whose rounding is too fine to tie a choice to the other excerpts."""

    def __init__(self, view: Float[np.ndarray, "size size"], topics: Topics, sides: Sides) -> None:
        self._view, self._topics, self._sides = view.astype(float), topics, sides
        self._centres = maths.direction(topics.centres, self._view)
        self._rivals = maths.direction(topics.rivals, self._view)

    def place(self, clauses: Encoded, leanings: Leanings) -> Placed:
        strengths, parts = self._sides.strengths(leanings), []
        for start in range(0, max(len(leanings), 1), _EXCERPTS_AT_ONCE):
            rows = slice(start, start + _EXCERPTS_AT_ONCE)
            vectors = clauses.table[clauses.ids[rows]].astype(float)
            parts.append(self._place(vectors, strengths[rows]))
        return Placed(*map(np.concatenate, zip(*parts, strict=True)))

    def _place(self, vectors: Vectors, strengths: Strengths) -> Placed:
        topics, seen = self._topics, maths.direction(vectors, self._view)
        cosines = seen @ self._centres.T
        fits = self._fits(cosines, seen @ self._rivals.T, strengths)

        # A correction outweighs any fit, and leaves its topic only the side that it names.
        likeness = vectors @ topics.fixed_vectors.T
        is_corrected = likeness.max(1) >= PrototypeConfig.paraphrase_cosine
        given_topic, given_side = topics.fixed[np.where(is_corrected, likeness.argmax(1), -1)].T
        topic = np.where(given_topic < 0, fits.argmax(1), given_topic)
        best_side = np.where(topics.offered[topic], strengths, -np.inf).argmax(1)
        side = np.where(given_side < 0, best_side, given_side)

        strength, runner_up = _chosen_and_next(strengths, side, strengths.min(1, keepdims=True))
        fit, next_fit = _chosen_and_next(fits, topic, -1)
        strength = strength - topics.rival_weight * runner_up
        return Placed(topic, side, strength, cosines.max(1), fit - next_fit, is_corrected)

    def _fits(
        self,
        cosines: Float[np.ndarray, "excerpts topics"],
        rivals: Float[np.ndarray, "excerpts clusters"],
        strengths: Strengths,
    ) -> Float[np.ndarray, "excerpts topics"]:
        """Other fits as well as the nearest of the `rivals`, and never worse than the least fit."""
        topics = self._topics
        of_other = np.maximum(rivals.max(1, keepdims=True), topics.least_fit)
        is_other = np.arange(cosines.shape[1]) == topics.other
        fits = np.where(is_other, np.maximum(cosines, of_other), cosines - topics.handicaps)
        return fits - topics.leaning_weight * _shortfalls(strengths, topics.offered)


def _shortfalls(
    strengths: Strengths, offered: Bool[np.ndarray, "topics sides"]
) -> Float[np.ndarray, "excerpts topics"]:
    """How far each topic's best side falls short of the strongest. 0 if it offers none."""
    is_open = offered | ~offered.any(1, keepdims=True)
    best = np.where(is_open, strengths[:, None], -np.inf).max(2)
    return strengths.max(1, keepdims=True) - best


def _chosen_and_next(
    values: Float[np.ndarray, "rows columns"], chosen: Int[np.ndarray, " rows"], least: object
) -> tuple[Float[np.ndarray, " rows"], Float[np.ndarray, " rows"]]:
    """Each row's chosen value, and the largest of its others, which is at least `least`."""
    is_chosen = np.arange(values.shape[1]) == chosen[:, None]
    return values[is_chosen], np.where(is_chosen, np.asarray(least, values.dtype), values).max(1)
