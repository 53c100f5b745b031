"""An LSTM whose backward pass takes the weights' gradient in one product, outside the loop."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from educe_jax.models.encoders.products import operand, outer_sum, product

Drive = Float[Array, "words batch gates"]
Gates = Float[Array, "batch gates"]
Mask = Bool[Array, "words batch"]
Recurrent = Float[Array, "hidden gates"]
States = Float[Array, "words batch hidden"]


def unroll() -> int:
    """Steps per loop iteration. An accelerator pays for each launch; a CPU for each compile."""
    return 1 if jax.default_backend() == "cpu" else 8


@jax.custom_vjp
def lstm(drive: Drive, mask: Mask, recurrent: Recurrent) -> States:
    """Hidden states, zero wherever the mask is off, so padding may come first or last.

    `drive` is the input's share of the four gates (input, forget, candidate, output), with bias.
    """
    return _forward(drive, mask, recurrent)[0]


def _activated(total: Gates) -> Gates:
    """One tanh serves all four gates, as sigmoid(x) = (tanh(x / 2) + 1) / 2."""
    scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], total.dtype), total.shape[-1] // 4)
    # The barrier stops XLA from computing it again for each reader.
    return jax.lax.optimization_barrier(scale * jnp.tanh(scale * total) + (1 - scale))


def _forward(drive: Drive, mask: Mask, recurrent: Recurrent) -> tuple[States, tuple]:
    def step(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        (hidden, cell), (driven, keep) = carry, inputs
        total = driven + product(hidden, weights, drive.dtype)
        # Saved apart, since XLA is slow to slice them in the backward loop.
        entry, forget, candidate, output = gates = jnp.split(_activated(total), 4, axis=-1)
        new_cell = keep * (forget * cell + entry * candidate)
        squashed = jax.lax.optimization_barrier(jnp.tanh(new_cell))
        return (output * squashed, new_cell), (output * squashed, cell, squashed, *gates)

    keep, weights = mask[..., None].astype(drive.dtype), operand(recurrent)
    zeros = jnp.zeros((drive.shape[1], len(recurrent)), drive.dtype)
    _, (states, *saved) = jax.lax.scan(step, (zeros, zeros), (drive, keep), unroll=unroll())
    return states, (states, recurrent, keep, *saved)


def _backward(saved: tuple, d_states: States) -> tuple[Drive, None, Recurrent]:
    states, recurrent, *by_word = saved
    transposed = operand(recurrent.T)

    def step(carry: tuple, inputs: tuple) -> tuple[tuple, Array]:
        d_hidden, d_cell = carry
        d_state, keep, cell, squashed, entry, forget, candidate, output = inputs
        d_hidden += d_state
        d_cell = keep * (d_cell + d_hidden * output * (1 - squashed**2))
        d_total = jnp.concatenate(
            [
                d_cell * candidate * entry * (1 - entry),
                d_cell * cell * forget * (1 - forget),
                d_cell * entry * (1 - candidate**2),
                d_hidden * squashed * output * (1 - output),
            ],
            axis=-1,
        )
        return (product(d_total, transposed, d_total.dtype), d_cell * forget), d_total

    zeros = jnp.zeros_like(states[0])
    inputs = (d_states, *by_word)
    _, d_totals = jax.lax.scan(step, (zeros, zeros), inputs, reverse=True, unroll=unroll())
    previous = jnp.concatenate([zeros[None], states[:-1]]).reshape(-1, len(recurrent))
    return d_totals, None, outer_sum(previous, d_totals.reshape(len(previous), -1))


lstm.defvjp(_forward, _backward)
