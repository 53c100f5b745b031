"""A transformer of the BERT family, in three stages that are compiled apart.

All layers have one shape, so compiling a single `Layer` serves every one of them. Matrix products
take the type of their weights, float32 or bfloat16; everything else is float32.
"""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from educe_jax.models.encoders import products

States = Float[Array, "batch pieces hidden"]
Mask = Bool[Array, "batch pieces"]
Visible = Bool[Array, "batch *queries pieces"]  # To every piece alike, or to each its own.

_FARTHEST = 128  # MPNet tells no greater distances apart.


class Embeddings(nn.Module):
    """Takes the rows of the token table, which stays on the host because it is large."""

    epsilon: float

    @nn.compact
    def __call__(self, rows: States) -> States:
        positions = self.variables["params"]["positions"][: rows.shape[1]]
        return _norm(self.epsilon, "norm")(rows.astype(jnp.float32) + positions)


class Linear(nn.Module):
    @nn.compact
    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        kernel, bias = (self.variables["params"][name] for name in ("kernel", "bias"))
        kernel = products.operand(kernel)  # Tuning keeps its weights in float32.
        precision = "highest" if kernel.dtype == jnp.float32 else None
        x = x.astype(kernel.dtype)
        return jnp.matmul(x, kernel, precision=precision, preferred_element_type=jnp.float32) + bias


class Layer(nn.Module):
    """x = norm(x + attention(x)), then norm(x + W2 gelu(W1 x)) (Devlin et al., 2019)."""

    heads: int
    epsilon: float

    @nn.compact
    def __call__(
        self, states: States, mask: Visible, bias: Float[Array, "heads pieces pieces"] | None
    ) -> States:
        x = states.reshape(-1, states.shape[-1])
        joined = Linear(name="query_key_value")(x).reshape(*states.shape[:2], 3, self.heads, -1)
        query, key, value = joined.transpose(2, 0, 3, 1, 4)
        attended = attention(query, key, value, mask, bias).swapaxes(1, 2)
        x = _norm(self.epsilon, "first_norm")(x + Linear(name="merge")(attended.reshape(x.shape)))
        inner = _gelu(Linear(name="expand")(x))
        x = _norm(self.epsilon, "second_norm")(x + Linear(name="contract")(inner))
        return x.reshape(states.shape)


def attention(
    query: Float[Array, "batch heads pieces size"],
    key: Float[Array, "batch heads pieces size"],
    value: Float[Array, "batch heads pieces size"],
    mask: Visible,
    bias: Float[Array, "heads pieces pieces"] | None,
) -> Float[Array, "batch heads pieces size"]:
    """softmax(Q K^T / sqrt(size) + bias) V, over the pieces that the mask allows."""
    scores = jnp.matmul(query, key.mT, precision="highest") / math.sqrt(query.shape[-1])
    visible = mask.reshape(len(mask), 1, -1, mask.shape[-1])
    scores = jnp.where(visible, scores if bias is None else scores + bias, -1e9)
    return jnp.matmul(jax.nn.softmax(scores), value, precision="highest")


def pool(states: States, mask: Mask, pooling: str) -> Float[Array, "batch hidden"]:
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return jnp.where(mask[..., None], states, -1e9).max(1)
    return (states * mask[..., None]).sum(1) / jnp.maximum(mask.sum(1, keepdims=True), 1)


def position_bias(
    relative: Float[Array, "buckets heads"] | None, pieces: int
) -> Float[Array, "heads pieces pieces"] | None:
    if relative is None:
        return None
    return relative[relative_buckets(pieces, len(relative))].transpose(2, 0, 1)


def relative_buckets(pieces: int, buckets: int) -> Int[np.ndarray, "pieces pieces"]:
    """MPNet's class of each pair's distance: exact when near, logarithmic when far."""
    ahead = np.arange(pieces) - np.arange(pieces)[:, None]
    half, exact, distance = buckets // 2, buckets // 4, np.abs(ahead)
    far = np.log(np.maximum(distance, 1) / exact) / np.log(_FARTHEST / exact) * (half - exact)
    far = np.minimum(exact + (far + 1e-9).astype(int), half - 1)
    return half * (ahead > 0) + np.where(distance < exact, distance, far)


def _gelu(x: Array) -> Array:
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))  # JAX's own takes the slower erfc.


def _norm(epsilon: float, name: str) -> nn.LayerNorm:
    return nn.LayerNorm(epsilon, name=name)
