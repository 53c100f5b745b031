"""The recurrent convolution of Lei et al., of order 2.

g = sigmoid(Wg x + Ug h' + bg)          c1 = g c1' + (1 - g) W1 x
h = tanh(c2 + b)                        c2 = g c2' + (1 - g) (c1' + W2 x)
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from educe_jax.models.encoders.lstm import unroll


class Memory(NamedTuple):
    first: Float[Array, "*batch hidden"]
    second: Float[Array, "*batch hidden"]
    hidden: Float[Array, "*batch hidden"]


def rcnn_step(
    memory: Memory,
    drive: Float[Array, "*batch drives"],
    recurrent: Float[Array, "hidden hidden"],
    bias: Float[Array, "2 hidden"],
) -> Memory:
    """One word. `drive` joins Wg x, W1 x and W2 x; `bias` stacks bg and b."""
    gate, first, second = jnp.split(drive, 3, axis=-1)
    gate = jax.nn.sigmoid(gate + memory.hidden @ recurrent + bias[0])
    second = gate * memory.second + (1 - gate) * (memory.first + second)
    first = gate * memory.first + (1 - gate) * first
    return Memory(first, second, jnp.tanh(second + bias[1]))


def rcnn(
    drive: Float[Array, "words batch drives"],
    mask: Bool[Array, "words batch"],
    recurrent: Float[Array, "hidden hidden"],
    bias: Float[Array, "2 hidden"],
) -> Float[Array, "words batch hidden"]:
    """Hidden states, zero wherever the mask is off, so padding may come first or last."""

    # Computing a step again in the backward pass is quicker than storing all its parts.
    @jax.checkpoint
    def step(memory: Memory, inputs: tuple) -> tuple[Memory, Array]:
        driven, keep = inputs
        memory = Memory(
            *(keep[:, None] * part for part in rcnn_step(memory, driven, recurrent, bias))
        )
        return memory, memory.hidden

    zeros = jnp.zeros((drive.shape[1], len(recurrent)), drive.dtype)
    return jax.lax.scan(step, Memory(zeros, zeros, zeros), (drive, mask), unroll=unroll())[1]
