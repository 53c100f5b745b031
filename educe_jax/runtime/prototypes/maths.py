"""The prototype model's equations, as pure functions of one clause or one text.

They compute with the library of their arrays: JAX under jit and vmap, and NumPy in an answer.
"""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

Array = Any
Scalar = Float[Array, ""]


def library(*arrays: Array) -> Any:
    """jax.numpy if any of the arrays is JAX's, and otherwise NumPy."""
    found = (array.__array_namespace__() for array in arrays)
    return next((module for module in found if module is not np), np)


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
