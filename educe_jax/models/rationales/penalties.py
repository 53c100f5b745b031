"""Sparsity and coherence: Lei et al.'s raw penalties, or multipliers that hold both at targets."""

import dataclasses

import jax.numpy as jnp
from jaxtyping import Array, Float

from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.models.interface import Batch, Scalar, State

# The number of words selected, and of transitions between selected and not.
Counts = Float[Array, "... 2"]

_AVERAGING = 0.05
_STEP = 0.05
_TOLERANCE = 0.05
# Multipliers are in units of the running task loss, so that they suit any task.
_FIRST, _LEAST, _MOST = 0.1, 0.01, 10.0


@dataclasses.dataclass(frozen=True)
class Penalties:
    config: RationaleConfig

    def init(self) -> State:
        return {
            "task_loss": jnp.zeros(()),
            "cost": jnp.zeros(()),
            "excess": jnp.zeros(2),
            "multipliers": jnp.full(2, _FIRST),
        }

    def raw(self, counts: Counts) -> Float[Array, "..."]:
        """l1 * sum z_t + l2 * sum |z_t - z_(t-1)|, unless there is a selection rate."""
        weights = self.config.sparsity_weight or 0, self.config.coherence_weight
        return jnp.sum(counts * jnp.array(weights), axis=-1) * (self.config.selection_rate is None)

    def __call__(self, state: State, counts: Counts, length: Array) -> Float[Array, "..."]:
        if self.config.selection_rate is None:
            return self.raw(counts)
        excess = self._excess(counts, length)
        weights = state["multipliers"] * state["task_loss"]
        off_rate = jnp.abs(excess[..., 0]) * (self.config.rate_over == "text")
        return weights[0] * off_rate + weights[1] * excess[..., 1]

    def update(
        self,
        state: State,
        batch: Batch,
        task_loss: Array,
        cost: Array,
        counts: Float[Array, "batch 2"],
        lengths: Array,
        strength: Scalar,
    ) -> State:
        """Multipliers follow the earlier averages, which keeps the update linear in the batch."""
        latest = {"task_loss": task_loss, "cost": cost}
        multipliers = state["multipliers"]
        if self.config.selection_rate is not None:
            latest["excess"] = self._excess(counts, lengths) * (lengths > 0)[:, None]
            off_rate, too_broken = state["excess"] / self._targets()
            push = jnp.stack([jnp.abs(off_rate) - _TOLERANCE, too_broken * strength])
            multipliers = jnp.clip(
                multipliers * jnp.exp(_STEP * jnp.clip(push, -1, 1)), _LEAST, _MOST
            )
        averages = {
            name: state[name] + _AVERAGING * batch.mean(value - state[name])
            for name, value in latest.items()
        }
        return {**state, **averages, "multipliers": multipliers}

    def _targets(self) -> Float[Array, " 2"]:
        rate = self.config.selection_rate
        assert rate is not None
        return jnp.array([rate, 2 * rate / self.config.span_length])

    def _excess(self, counts: Counts, length: Array) -> Counts:
        return counts / jnp.maximum(length, 1)[..., None] - self._targets()
