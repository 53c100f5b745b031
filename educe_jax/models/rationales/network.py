"""The Flax modules of the rationale models: a generator, and a predictor that reads selections."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.models.encoders import text
from educe_jax.models.interface import Words
from educe_jax.models.rationales import masks
from educe_jax.models.rationales.generators import DEPENDENT_SIZE, Dependence


class Stacked(nn.Module):
    """One-way layers, each one's last state joined: Lei et al.'s predictor, less its output."""

    cell: str
    size: int
    depth: int

    @nn.compact
    def __call__(self, words: Words) -> Float[Array, "batch features"]:
        is_last = (jnp.arange(words.ids.shape[1])[:, None] == words.lengths - 1)[..., None]
        states, last_states = None, []
        for depth in range(self.depth):
            inputs = self.size if depth else words.table.shape[1]
            layer = text.Recurrent(self.cell, self.size, inputs, name=f"layer_{depth}")
            drive = (
                text.embed_by_time(words, layer.input) if states is None else states @ layer.input
            )
            states = text.recur(self.cell, drive, words.mask.T, *layer.weights())
            last_states.append(jnp.sum(states * is_last, axis=0))
        return jnp.concatenate(last_states, axis=-1)


class Network(nn.Module):
    """With no `labels`, the predictor gives a text's unit vector for retrieval."""

    config: RationaleConfig
    labels: int

    def setup(self) -> None:
        config = self.config
        self.encoder = text.encoder(config.encoder, config.hidden_size)
        self.scorer = text.dense(2 if config.soft_gates else 1, "scorer")
        cell = "lstm" if config.encoder == "lstm" else "rcnn"
        self.predictor = Stacked(cell, config.hidden_size, 2 if self.labels else 1)
        self.output = text.output_layer(self.labels)

    def __call__(self, words: Words) -> Array:
        """Touches every parameter, for `init`."""
        if self.config.selection_rate != 1:
            self.generate(words)
        return self.read(words)

    @nn.compact
    def generate(
        self, words: Words, keys: PRNGKeyArray | None = None
    ) -> tuple[Float[Array, "batch words scores"], Dependence | None]:
        states = text.drop_features(keys, self.encoder(words), self.config.dropout)
        scores = jax.vmap(masks.moving_average, (0, 0, None))(
            self.scorer(states), words.mask, self.config.score_window
        )
        if self.config.generator == "independent" or self.config.soft_gates:
            return scores, None
        layer = text.Recurrent("rcnn", DEPENDENT_SIZE, states.shape[-1] + 1, name="dependence")
        output = self.param("dependence_output", text.uniform(0.05), (DEPENDENT_SIZE,))
        return scores, Dependence(
            states @ layer.input[:-1], layer.input[-1], *layer.weights(), output
        )

    def predict(
        self,
        words: Words,
        gates: Float[Array, "batch samples words"],
        keys: PRNGKeyArray | None = None,
    ) -> Float[Array, "batch samples outputs"]:
        """Reads each selection's words alone, scaled by their gates."""
        batch, samples, width = gates.shape
        room = self._room(width, is_training=keys is not None)
        gates = gates.reshape(-1, width)
        positions, lengths = jax.vmap(masks.gather_selected, (0, None))(gates > 0, room)
        ids = jnp.take_along_axis(words.ids.repeat(samples, axis=0), positions, axis=1)
        scales = jnp.take_along_axis(gates, positions, axis=1) if self.config.soft_gates else None
        keys = None if keys is None else keys.repeat(samples)
        return self.read(Words(words.table, ids, lengths, scales), keys).reshape(batch, samples, -1)

    def _room(self, width: int, is_training: bool) -> int:
        """The most selected words to read, which only a stray sample in training can exceed."""
        rate, is_per_text = self.config.selection_rate, self.config.rate_over == "text"
        if rate is None or not (is_per_text or is_training):
            return width
        return min(width, math.ceil((2 if is_per_text else 3) * rate * width) + 4)

    def read(self, words: Words, keys: PRNGKeyArray | None = None) -> Float[Array, "batch outputs"]:
        words = text.without_context(words, self.config.encoder)
        if self.config.share_encoder:
            features = text.max_pool(self.encoder(words), words.mask)
        else:
            features = self.predictor(words)
        features = text.drop_features(keys, features, self.config.dropout)
        if self.labels:
            return self.output(features)
        return features * jax.lax.rsqrt(jnp.sum(features**2, axis=-1, keepdims=True) + 1e-8)
