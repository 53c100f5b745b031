"""The prototype model's equations, as pure functions of one clause or one text.

They compute with the library of their arrays: JAX in training, and NumPy in an exported model.
"""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes.parameters import Topics

Array = Any
Scalar = Float[Array, ""]


def library(*arrays: Array) -> Any:
    """jax.numpy if any of the arrays is JAX's, and otherwise NumPy."""
    found = (array.__array_namespace__() for array in arrays)
    return next((own for own in found if own is not np), np)


def leaning(
    vector: Float[Array, " dimension"],
    terms: Int[Array, " terms"],
    term_weights: Float[Array, " terms"],
    of_vector: Float[Array, "dimension axes"],
    of_terms: Float[Array, "vocabulary axes"],
) -> Float[Array, " axes"]:
    """l = x U + sum_t a_t V_t, before the bias.

    It is linear, so a text's sum_c l_c / sqrt(n) is the leaning of its clauses' pooled features.

    Args:
        vector: x, the clause's centred unit vector.
        terms: The ids t of its words, stems and word pairs.
        term_weights: a_t, each term's idf over the root of their number. Zero pads.
        of_vector: U.
        of_terms: V.
    """
    return vector @ of_vector + term_weights @ of_terms[terms]


def squared_hinge(scores: Float[Array, "*rows labels"], target: Float[Array, " labels"]) -> Array:
    """sum_k max(0, 1 - s_k y_k)^2 / 2, with y_k = +1 where label k applies and -1 elsewhere."""
    return ((1 - scores * (2.0 * target - 1)).clip(0) ** 2).sum(-1) / 2


def topic_cosines(
    vector: Float[Array, " dimension"],
    centres: Float[Array, "topics dimension"],
    view: Float[Array, "dimension dimension"],
) -> Float[Array, " topics"]:
    """cos(x M, m_j M), where m_j is the mean vector of topic j's examples.

    The view M is one matrix for all topics, so a topic has no parameter but its examples.
    """
    return direction(centres, view) @ direction(vector, view)


def direction(
    vectors: Float[Array, "*rows dimension"], view: Float[Array, "dimension dimension"]
) -> Float[Array, "*rows dimension"]:
    """x M / |x M|."""
    seen = vectors @ view
    return seen / library(seen).sqrt((seen**2).sum(-1, keepdims=True) + 1e-12)


def choose_side(
    cosines: Float[Array, " topics"],
    strengths: Float[Array, " sides"],
    offered: Bool[Array, "topics sides"],
) -> tuple[Int[Array, ""], Int[Array, ""], Scalar]:
    """A clause's topic j = argmax cosines, its strongest side s among j's, and that strength."""
    topic = cosines.argmax()
    side = library(topic, strengths, offered).where(offered[topic], strengths, -np.inf).argmax()
    return topic, side, strengths[side]


def shortfalls(
    strengths: Float[Array, " sides"], offered: Bool[Array, "topics sides"]
) -> Float[Array, " topics"]:
    """How far each topic's best side falls short of the strongest. 0 if it offers none."""
    is_open = offered | ~offered.any(1, keepdims=True)
    return strengths.max() - library(strengths, offered).where(is_open, strengths, -np.inf).max(1)


def read_clause(
    topics: Topics,
    vector: Float[Array, " dimension"],
    cosines: Float[Array, " topics"],
    rivals: Float[Array, " clusters"],
    strengths: Float[Array, " sides"],
) -> tuple[Array, ...]:
    """`choose_side` with Other and the owner's corrections, as the fields of `concepts.Reading`.

    Other fits as well as the nearest of the `rivals`, and never worse than the least fit.
    """
    xp, likeness = library(vector), topics.fixed_vectors @ vector
    topic_ids, side_ids = xp.arange(len(cosines)), xp.arange(len(strengths))
    is_corrected = likeness.max() >= PrototypeConfig.paraphrase_cosine
    topic, side = topics.fixed[xp.where(is_corrected, likeness.argmax(), -1)]
    of_other = xp.maximum(cosines, xp.maximum(rivals.max(), topics.least_fit))
    fits = xp.where(topic_ids == topics.other, of_other, cosines - topics.handicaps)
    fits -= topics.leaning_weight * shortfalls(strengths, topics.offered)
    # A correction outweighs any fit, and leaves its topic only the side that it names.
    offered = xp.where(side < 0, topics.offered, side_ids == side)
    topic, side, strength = choose_side(xp.where(topic_ids == topic, 2, fits), strengths, offered)
    strength -= (
        topics.rival_weight[0] * xp.where(side_ids == side, strengths.min(), strengths).max()
    )
    lead = fits[topic] - xp.where(topic_ids == topic, -1, fits).max()
    return topic, side, strength, cosines.max(), lead, is_corrected


def slopes(
    ranks: Int[Array, " labels"], log_rises: Float[Array, "2 steps"]
) -> Float[Array, "2 labels"]:
    """The directions of "against" and "for" over ordered classes. One only falls, and one rises.

    Whatever the amounts, praise therefore never lowers a rating.
    """
    xp = library(log_rises)
    rises = xp.exp(log_rises) * 2 / log_rises.shape[1]
    heights = xp.pad(rises.cumsum(1), ((0, 0), (1, 0)))[:, ranks]
    return (heights - heights.mean(1, keepdims=True)) * xp.array([[-1], [1]])


def concept_weights(
    directions: Float[Array, "concepts labels"],
    log_gains: Float[Array, " concepts"],
    spill: Float[Array, "concepts labels"],
) -> Float[Array, "concepts labels"]:
    """W_c = exp(g_c) (d_c + tanh(e_c) where d_c is 0), so a concept pushes the way it leans.

    Args:
        directions: d_c, the way that concept c leans: 1 for its label, or a slope over a scale.
        log_gains: g_c.
        spill: e_c. It moves the labels of which d_c says nothing, by less than c's own.
    """
    xp = library(directions, log_gains, spill)
    return xp.exp(log_gains)[:, None] * xp.where(directions == 0, xp.tanh(spill), directions)


def text_logits(
    concepts: Int[Array, " clauses"],
    amounts: Float[Array, " clauses"],
    weights: Float[Array, "concepts labels"],
    base: Float[Array, " labels"],
) -> Float[Array, " labels"]:
    """base + sum_c a_c W[concept of c].

    a_c is excerpt c's strength, or 0 if it has no concept.
    """
    return base + amounts @ weights[concepts]
