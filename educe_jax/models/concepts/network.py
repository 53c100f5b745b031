"""EDUCE's parameters, and the step from a text's words to its concepts."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from educe_jax.models.concepts.estimators import draw_excerpts
from educe_jax.models.concepts.excerpts import Excerpts, WordScores, by_concept
from educe_jax.models.encoders import text
from educe_jax.models.interface import Words
from educe_jax.models.sampling import uniform
from educe_jax.runtime.decisions import Concepts, Params


class Head(nn.Module):
    """The linear layers: alpha (`presence`), theta (`concept`), delta (`output`) and `base`."""

    concepts: int
    labels: int

    @nn.compact
    def __call__(self, words: Words) -> Float[Array, "batch words scores"]:
        shape = (words.table.shape[1], self.concepts)
        presence = self.param("presence", text.glorot, shape)
        concept = self.param("concept", text.glorot, shape)
        self.param("output", text.glorot, (self.concepts, self.labels))
        self.param("base", nn.initializers.zeros, (self.labels,))
        return text.embed(words, jnp.concatenate([presence, concept], axis=1))


class Network(nn.Module):
    """Only the choice of excerpts reads the encoder. Presence reads the fixed vectors alone."""

    encoder: str
    hidden_size: int
    concepts: int
    labels: int
    dropout: float

    @nn.compact
    def __call__(self, words: Words, dropout_keys: PRNGKeyArray | None = None) -> WordScores:
        states = text.encoder(self.encoder, self.hidden_size)(words)
        states = text.drop_features(dropout_keys, states, self.dropout)
        pointers = text.dense(2 * self.concepts, "pointers", use_bias=False)(states)
        alone = text.without_context(words, self.encoder)
        evidence = Head(self.concepts, self.labels, name="head")(alone)
        scores = jnp.concatenate([pointers, evidence], axis=-1).swapaxes(1, 2)
        return WordScores(*jnp.split(scores, 4, axis=1))


def output_logits(head: Params, z: Float[Array, "... concepts"]) -> Float[Array, "... labels"]:
    """Equation 3: logits = z delta + base, from the binary concepts z alone."""
    return jnp.matmul(z, head["output"], precision="highest") + head["base"]


def keep_concepts(params: Params, kept: list[int]) -> Params:
    """The parameters of a network with only these concepts."""
    head, pointers = params["head"], params["pointers"]["kernel"]
    stops = [len(head["output"]) + concept for concept in kept]
    head = {
        "presence": head["presence"][:, kept],
        "concept": head["concept"][:, kept],
        "output": head["output"][kept],
        "base": head["base"],
    }
    return {**params, "head": head, "pointers": {"kernel": pointers[:, kept + stops]}}


def choose_concepts(excerpts: Excerpts, key: PRNGKeyArray | None = None) -> Concepts:
    """Steps 1 and 2: the likeliest excerpts and presences, or, given a key, a draw.

    s_c = argmax_s p(s | x, c), and z_c = 1 where sigmoid(alpha_c . s_c) > 1/2 (Equation 2).

    >>> present, start, stop, _ = choose_concepts(found)
    """
    if key is None:
        chosen, noise = by_concept(excerpts.log_prob).argmax(axis=1), jnp.zeros(())
    else:
        draws = uniform(key, 3, excerpts.log_prob.shape[1], 1)
        chosen = draw_excerpts(excerpts, draws[0], draws[1])[:, 0]
        noise = jax.scipy.special.logit(draws[2, :, 0])
    row, start = jnp.divmod(chosen, excerpts.log_prob.shape[2])
    concept, width = jnp.arange(len(chosen)), excerpts.width[row, 0, start]
    present = (excerpts.presence_logit[row, concept, start] > noise) & (width > 0)
    recognised = excerpts.concept_logit[row, :, start].argmax(axis=1) == concept
    return Concepts(present, start, start + width, recognised)


def covered_words(concepts: Concepts, positions: Int[Array, " words"]) -> Bool[Array, " words"]:
    """Which words lie in the excerpt of a present concept."""
    inside = (concepts.start[:, None] <= positions) & (positions < concepts.stop[:, None])
    return jnp.any(inside & concepts.present[:, None], axis=0)
