"""The attention baseline: it reads every word, and shows those that it weighs most."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.config.models.rationales import AttentionConfig
from educe_jax.models.baseline.model import Baseline
from educe_jax.models.encoders import text
from educe_jax.models.interface import Words
from educe_jax.models.rationales import masks
from educe_jax.runtime.decisions import Decision, Params


class Attending(nn.Module):
    """Context sets the weights, but what is weighed is each word alone."""

    config: AttentionConfig
    labels: int

    @nn.compact
    def __call__(
        self, words: Words, keys: PRNGKeyArray | None = None
    ) -> Float[Array, "batch labels"]:
        config = self.config
        states = text.drop_features(
            keys, text.encoder(config.encoder, config.hidden_size)(words), config.dropout
        )
        scores = text.dense(1, "scorer")(states)[..., 0]
        self.sow("intermediates", "scores", scores)
        attention = nn.softmax(jnp.where(words.mask, scores, -1e9)) * words.mask
        weights = self.param("values", text.glorot, (words.table.shape[1], config.hidden_size))
        values = text.embed(text.without_context(words, config.encoder), weights)
        return text.output_layer(self.labels)(jnp.einsum("bt,btf->bf", attention, jnp.tanh(values)))


class Attention(Baseline):
    config: AttentionConfig

    @property
    def network(self) -> nn.Module:
        return Attending(self.config, self.labels)

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        logits, kept = self.network.apply({"params": params}, words, mutable="intermediates")
        (scores,) = kept["intermediates"]["scores"]
        return Decision(
            logits,
            jax.vmap(masks.top_fraction, (0, 0, None))(
                scores, words.mask, self.config.selection_rate
            ),
        )
