"""Lei et al.'s two distributions over one text's selections."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from educe_jax.models.encoders.lstm import unroll
from educe_jax.models.encoders.rcnn import Memory, rcnn_step
from educe_jax.models.interface import Scalar
from educe_jax.models.rationales.masks import PerWord

DEPENDENT_SIZE = 30
# Logits fall by this much for each word selected ahead of the budget, and rise when behind it.
BUDGET_PULL = 0.3


class Dependence(NamedTuple):
    """The small RCNN s_t = RCNN([u_t; z_t], s_(t-1)) that remembers the choices so far."""

    drive: Float[Array, "*batch words drives"]  # u_t's share of its input.
    choice: Float[Array, " drives"]  # z_t's.
    recurrent: Float[Array, "size size"]
    bias: Float[Array, "2 size"]
    output: Float[Array, " size"]


def choice_logits(
    logits: PerWord, dependence: Dependence | None, noise: PerWord, pull: float = 0.0
) -> PerWord:
    """The logit of each word given the earlier choices, where z_t = (logit_t > noise_t).

    Logistic noise draws a selection, zeros give the greedy one, and infinities force one.
    """
    if dependence is None:
        return logits

    def step(carry: tuple, inputs: tuple) -> tuple[tuple, Scalar]:
        (memory, ahead), (alone, drive, threshold) = carry, inputs
        logit = alone + jnp.sum(memory.hidden * dependence.output) - pull * ahead
        z = logit > threshold
        memory = rcnn_step(
            memory, drive + z * dependence.choice, dependence.recurrent, dependence.bias
        )
        return (memory, ahead + z - jax.nn.sigmoid(alone)), logit

    zeros = jnp.zeros_like(dependence.output)
    start = Memory(zeros, zeros, zeros), jnp.zeros(())
    return jax.lax.scan(step, start, (logits, dependence.drive, noise), unroll=unroll())[1]


def log_prob(
    logits: Float[Array, "... words"],
    selected: Bool[Array, "... words"],
    mask: Bool[Array, "... words"],
) -> Float[Array, "..."]:
    """log p(z) = sum_t z_t log sigmoid(l_t) + (1 - z_t) log sigmoid(-l_t), for logits l."""
    return jnp.sum(mask * jax.nn.log_sigmoid(jnp.where(selected, logits, -logits)), axis=-1)
