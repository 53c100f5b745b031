"""Word vectors times a matrix: the first layer of every model."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from educe_jax.models.encoders.products import operand, outer_sum, product

Table = Float[Array, "vocabulary dimension"]
Weights = Float[Array, "dimension features"]

_CHUNK = 128
# Finding the distinct words costs more than it saves for fewer features than this.
_MIN_FEATURES = 96


def project(table: Table, ids: Int[Array, "..."], weights: Weights) -> Float[Array, "... features"]:
    """`table[ids] @ weights`, with no gradient for the table."""
    if jax.default_backend() == "cpu" and weights.shape[1] >= _MIN_FEATURES:
        return project_distinct(jax.lax.stop_gradient(table), ids, weights)
    return jax.lax.stop_gradient(table)[ids].astype(weights.dtype) @ weights


def project_distinct(table: Table, ids: Int[Array, "..."], weights: Weights) -> Array:
    """The same, multiplying each distinct word once: under half the work on natural text."""
    capacity = -(-ids.size // _CHUNK) * _CHUNK
    distinct, slots = jnp.unique(ids.ravel(), return_inverse=True, size=capacity, fill_value=0)
    rows = _project_rows(table, distinct, slots.max() // _CHUNK + 1, weights)
    return rows.at[slots.reshape(ids.shape)].get(mode="promise_in_bounds")


def _chunk(array: Array, index: Array) -> Array:
    return jax.lax.dynamic_slice_in_dim(array, index * _CHUNK, _CHUNK)


# A loop whose length depends on the data has no automatic transpose.
@jax.custom_vjp
def _project_rows(table: Table, ids: Int[Array, " rows"], chunks: Array, weights: Weights) -> Array:
    def fill(index: Array, rows: Array) -> Array:
        vectors = table[_chunk(ids, index)].astype(weights.dtype)
        projected = product(vectors, rounded, weights.dtype)
        return jax.lax.dynamic_update_slice_in_dim(rows, projected, index * _CHUNK, 0)

    rounded = operand(weights)
    return jax.lax.fori_loop(
        0, chunks, fill, jax.lax.empty((len(ids), weights.shape[1]), weights.dtype)
    )


def _forward(table: Table, ids: Array, chunks: Array, weights: Weights) -> tuple[Array, tuple]:
    return _project_rows(table, ids, chunks, weights), (table, ids, chunks)


def _backward(saved: tuple, gradient: Float[Array, "rows features"]) -> tuple:
    table, ids, chunks = saved

    def add(index: Array, total: Weights) -> Weights:
        vectors = table[_chunk(ids, index)].astype(total.dtype)
        return total + outer_sum(vectors, _chunk(gradient, index))

    zeros = jnp.zeros((table.shape[1], gradient.shape[1]), gradient.dtype)
    return None, None, None, jax.lax.fori_loop(0, chunks, add, zeros)


_project_rows.defvjp(_forward, _backward)
