"""Minimises a smooth loss over all rows at once, by optax's L-BFGS under jit."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self, TypeVar

import jax
import numpy as np
import optax
from jax.experimental.sparse import BCSR
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float
from scipy import sparse

Tree = TypeVar("Tree")

_MOST_STEPS = 300
_TOLERANCE = 3e-5  # It stops once a step lowers the loss by less than this share.
_ENTRIES_STEP = 4_096


class Sparse(NamedTuple):
    """A matrix beside its transpose, since JAX's own gradient would be a slow scatter."""

    matrix: BCSR
    transposed: BCSR

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        """Its last row is filled with zeros, so that a few more entries compile nothing anew."""
        filling = 0, -matrix.nnz % _ENTRIES_STEP
        starts = np.append(matrix.indptr[:-1], matrix.nnz + filling[1])
        filled = np.pad(matrix.data, filling), np.pad(matrix.indices, filling), starts
        matrix = sparse.csr_array(filled, matrix.shape)
        return cls(BCSR.from_scipy_sparse(matrix), BCSR.from_scipy_sparse(matrix.T.tocsr()))


@jax.custom_vjp
def times(left: Sparse, right: Float[Array, "columns outputs"]) -> Float[Array, "rows outputs"]:
    return left.matrix @ right


times.defvjp(
    lambda left, right: (left.matrix @ right, left.transposed),
    lambda transposed, gradient: (None, transposed @ gradient),
)


def minimise(loss: Callable[..., Array], fixed: Hashable, start: Tree, data: Any) -> Tree:
    """The parameters, on the host, at which a positive `loss(fixed, parameters, data)` is least."""
    with jax.default_matmul_precision("highest"):
        return jax.device_get(_minimise(loss, fixed, start, data))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _minimise(loss: Callable[..., Array], fixed: Hashable, start: Any, data: Any) -> Any:
    start, unflatten = ravel_pytree(start)  # One array compiles sooner than several.

    def objective(params: Array) -> Array:
        return loss(fixed, unflatten(params), data)

    solver = optax.lbfgs(memory_size=6)
    value_and_gradient = optax.value_and_grad_from_state(objective)

    def step(carry: tuple[Any, Any, Array]) -> tuple[Any, Any, Array]:
        params, state, _ = carry
        value, gradient = value_and_gradient(params, state=state)
        updates, state = solver.update(
            gradient, state, params, value=value, grad=gradient, value_fn=objective
        )
        gain = 1 - optax.tree.get(state, "value") / value
        return optax.apply_updates(params, updates), state, gain

    def goes_on(carry: tuple[Any, Any, Array]) -> Array:
        _, state, gain = carry
        return (gain > _TOLERANCE) & (optax.tree.get(state, "count") < _MOST_STEPS)

    return unflatten(
        jax.lax.while_loop(goes_on, step, (start, solver.init(start), jax.numpy.ones(())))[0]
    )
