"""Finds each excerpt's leaning, topic and side with JAX, in blocks of one shape."""

import functools
from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from educe_jax.features.encoded import Encoded
from educe_jax.prototypes import maths
from educe_jax.prototypes.concepts import Reading
from educe_jax.prototypes.parameters import Topics, Weights
from educe_jax.prototypes.reader import Clauses
from educe_jax.prototypes.sides import Leanings, Sides

BLOCK = 64  # Excerpts. Rounding depends on the shape, so one shape serves any number.


def leanings(weights: Weights, clauses: Clauses, ids: Int[np.ndarray, " clauses"]) -> Leanings:
    weights = jax.device_put(weights)
    found = [np.asarray(_lean_block(weights, *block)) for block in _features(clauses, ids)]
    return np.concatenate(found)[: len(ids)]


def read(
    view: Float[np.ndarray, "dimension dimension"],
    topics: Topics,
    sides: Sides,
    clauses: Encoded,
    leanings: Leanings,
) -> Reading:
    view, topics = jax.device_put((view, topics))
    found = [
        _read_block(sides, view, topics, clauses.table[ids].astype(np.float32), own)
        for ids, own in zip(_in_blocks(clauses.ids), _in_blocks(leanings), strict=True)
    ]
    return Reading(*(np.concatenate(part)[: len(leanings)] for part in zip(*found, strict=True)))


@jax.jit
def _lean_block(weights: Weights, vectors: Array, terms: Array, term_weights: Array) -> Array:
    with jax.default_matmul_precision("highest"):
        return weights.bias + jax.vmap(maths.leaning, (0, 0, 0, None, None))(
            vectors, terms, term_weights, weights.vector, weights.terms
        )


@functools.partial(jax.jit, static_argnums=0)
def _read_block(
    sides: Sides, view: Array, topics: Topics, vectors: Array, leanings: Array
) -> tuple[Array, ...]:
    def one(vector: Array, leaning: Array) -> tuple[Array, ...]:
        cosines = maths.topic_cosines(vector, topics.centres, view)
        rivals = maths.topic_cosines(vector, topics.rivals, view)
        return maths.read_clause(topics, vector, cosines, rivals, sides.strengths(leaning))

    with jax.default_matmul_precision("highest"):
        return jax.vmap(one)(vectors, leanings)


def _features(
    clauses: Clauses, ids: Int[np.ndarray, " clauses"]
) -> Iterator[tuple[np.ndarray, ...]]:
    """Vectors, terms and term weights, padded to one shape."""
    starts, places = clauses.terms.starts, np.arange(clauses.terms.most)
    for block in _in_blocks(ids):
        inside = places < (starts[block + 1] - starts[block])[:, None]
        at = (starts[block, None] + places)[inside]
        terms, weights = np.zeros(inside.shape, np.int32), np.zeros(inside.shape, np.float32)
        terms[inside], weights[inside] = clauses.terms.ids[at], clauses.terms.weights[at]
        yield clauses.leaning_table[block].astype(np.float32), terms, weights


def _in_blocks(rows: np.ndarray) -> np.ndarray:
    """At least one block, of which the last is filled with zeros."""
    filling = [(0, -len(rows) % BLOCK if len(rows) else BLOCK)] + [(0, 0)] * (rows.ndim - 1)
    return np.pad(rows, filling).reshape(-1, BLOCK, *rows.shape[1:])
