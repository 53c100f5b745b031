"""An LSTM whose backward pass takes the weights' gradient in one product, outside the loop."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from educe_jax.models.encoders.products import operand, outer_sum, product

Drive = Float[Array, "words batch gates"]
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


def _gates(total: Float[Array, "batch gates"]) -> tuple[Array, Array, Array, Array]:
    entry, forget, candidate, output = jnp.split(total, 4, axis=-1)
    return _sigmoid(entry), _sigmoid(forget), jnp.tanh(candidate), _sigmoid(output)


def _sigmoid(x: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * x) + 0.5  # XLA's tanh is cheaper than its exp and a division.


def _forward(drive: Drive, mask: Mask, recurrent: Recurrent) -> tuple[States, tuple]:
    def step(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        (hidden, cell), (driven, keep) = carry, inputs
        total = driven + product(hidden, weights, drive.dtype)
        entry, forget, candidate, output = _gates(total)
        new_cell = keep * (forget * cell + entry * candidate)
        new_hidden = output * jnp.tanh(new_cell)
        return (new_hidden, new_cell), (new_hidden, cell, total)

    keep, weights = mask[..., None].astype(drive.dtype), operand(recurrent)
    zeros = jnp.zeros((drive.shape[1], len(recurrent)), drive.dtype)
    _, (states, cells, totals) = jax.lax.scan(step, (zeros, zeros), (drive, keep), unroll=unroll())
    return states, (states, cells, totals, keep, recurrent)


def _backward(saved: tuple, d_states: States) -> tuple[Drive, None, Recurrent]:
    states, cells, totals, keeps, recurrent = saved
    transposed = operand(recurrent.T)

    def step(carry: tuple, inputs: tuple) -> tuple[tuple, Array]:
        (d_hidden, d_cell), (d_state, cell, total, keep) = carry, inputs
        entry, forget, candidate, output = _gates(total)
        squashed = jnp.tanh(keep * (forget * cell + entry * candidate))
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
    inputs = (d_states, cells, totals, keeps)
    _, d_totals = jax.lax.scan(step, (zeros, zeros), inputs, reverse=True, unroll=unroll())
    previous = jnp.concatenate([zeros[None], states[:-1]]).reshape(-1, len(recurrent))
    return d_totals, None, outer_sum(previous, d_totals.reshape(len(previous), -1))


lstm.defvjp(_forward, _backward)
