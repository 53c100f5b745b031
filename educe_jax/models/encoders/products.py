"""Matrix products at the precision that the training step asks for."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

ALGORITHMS = {"float32": "highest", "bfloat16": "BF16_BF16_F32"}


def operand(matrix: Array) -> Array:
    """Rounded if the precision is bfloat16. XLA's CPU kernels go by type and ignore the setting."""
    is_reduced = jax.config.jax_default_matmul_precision == ALGORITHMS["bfloat16"]  # type: ignore[attr-defined]
    return matrix.astype(jnp.bfloat16) if is_reduced else matrix


def product(left: Array, right: Array, dtype: jnp.dtype) -> Array:
    """left @ right, summed in `dtype`."""
    left, right = operand(left), operand(right)
    precision = "default" if left.dtype == jnp.bfloat16 else None
    return jnp.matmul(left, right, precision=precision, preferred_element_type=dtype)


def outer_sum(inputs: Float[Array, "rows a"], gradient: Float[Array, "rows b"]) -> Array:
    """inputs.T @ gradient: the gradient of a layer's weights."""
    transposed = operand(inputs).T
    if transposed.dtype == jnp.bfloat16 and jax.default_backend() == "cpu":
        # The bfloat16 kernel takes no transposed operand, so force a copy in the other order.
        transposed = jax.lax.optimization_barrier(transposed.ravel()).reshape(transposed.shape)
    return product(transposed, gradient, gradient.dtype)


def has_bfloat16(device: Any) -> bool:
    """NVIDIA's have it from compute capability 8. The V100 has 7.0, and the T4 7.5."""
    generation = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return not (generation.isdigit() and int(generation) < 8)
