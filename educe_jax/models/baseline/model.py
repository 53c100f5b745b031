"""The black box that the interpretable models are compared with: it reads the full text."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.config.models.baseline import BaselineConfig
from educe_jax.models.encoders import text
from educe_jax.models.interface import Batch, Metrics, Scalar, Schedule, State, Words
from educe_jax.models.losses import task_losses
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.tasks import Task


class FullText(nn.Module):
    config: BaselineConfig
    labels: int

    @nn.compact
    def __call__(
        self, words: Words, keys: PRNGKeyArray | None = None
    ) -> Float[Array, "batch labels"]:
        states = text.encoder(self.config.encoder, self.config.hidden_size)(words)
        pooled = text.drop_features(keys, text.max_pool(states, words.mask), self.config.dropout)
        return text.output_layer(self.labels)(pooled)


@dataclasses.dataclass(frozen=True)
class Baseline:
    """Implements `interface.Model`, for any network that maps words straight to logits."""

    config: BaselineConfig
    task: Task
    labels: int
    schedule: Schedule = Schedule()
    settled_after = 0.0

    @property
    def network(self) -> nn.Module:
        return FullText(self.config, self.labels)

    def init(
        self, key: PRNGKeyArray, words: Words, base: Float[Array, " labels"]
    ) -> tuple[Params, State]:
        params = dict(self.network.init(key, words)["params"])
        params["output"]["bias"] = base
        return params, {}

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Int[Array, ""]
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        logits: Any = self.network.apply({"params": params}, batch.words, keys)
        return batch.mean(task_losses(self.task, logits, batch.targets)), (state, {})

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        return Decision(jnp.asarray(self.network.apply({"params": params}, words)))

    def validation_score(self, task_score: float, decision: Decision) -> float:
        return task_score
