"""Random draws, and gradients through them."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.models.interface import Scalar


def uniform(key: PRNGKeyArray, *shape: int) -> Array:
    """Drawn flat: XLA unrolls short inner axes, which makes a step compile twice as slowly."""
    return jax.random.uniform(key, (math.prod(shape),)).reshape(shape)


def gradient_only(x: Array) -> Array:
    """Zero, with the gradient of x."""
    return x - jax.lax.stop_gradient(x)


def reinforce(
    loss: Float[Array, " samples"],
    log_prob: Float[Array, " samples"],
    baseline: Float[Array, "..."],
) -> Scalar:
    """Zero, with the score-function gradient: the mean of (loss - baseline) grad log p."""
    return jnp.mean(jax.lax.stop_gradient(loss - baseline) * gradient_only(log_prob))


def leave_one_out(loss: Float[Array, " samples"], running_mean: Scalar) -> Float[Array, "..."]:
    """For each sample the mean loss of the others; for a lone one, the running mean."""
    return (loss.sum() - loss) / (len(loss) - 1) if len(loss) > 1 else running_mean
