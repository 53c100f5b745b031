"""Sends a sentence to a prototype, and a text's sentences to its concepts.

A sentence is a row of the table: its unit vector v, and then its leaning s towards each label.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from educe_jax.runtime.decisions import Concepts
from educe_jax.tasks import Task

PerPrototype = Float[Array, "*sentences prototypes"]
Readable = Bool[Array, " sentences"]
Owners = Float[Array, "prototypes concepts"]


class Gate(nn.Module):
    """score_k = gain_k cos(v, topic_k) + link(s + shift) . leaning_k + bias_k.

    The link is a softmax for classes, a sigmoid for several labels, and nothing for values.
    The shift, which gives rare labels a hearing, and the gain, which is 1 unless a seed must
    prevail, are not learnt. Returns the scores, and the cosines within them.
    """

    task: Task
    prototypes: int
    labels: int

    @nn.compact
    def __call__(self, rows: Float[Array, "*sentences both"]) -> tuple[PerPrototype, PerPrototype]:
        vectors, leanings = rows[..., : -self.labels], rows[..., -self.labels :]
        topic = self.param("topic", nn.initializers.ones, (self.prototypes, vectors.shape[-1]))
        leaning = self.param("leaning", nn.initializers.zeros, (self.prototypes, self.labels))
        bias = self.param("bias", nn.initializers.zeros, (self.prototypes,))
        shift = jax.lax.stop_gradient(self.param("shift", nn.initializers.zeros, (self.labels,)))
        gain = jax.lax.stop_gradient(self.param("gain", nn.initializers.ones, (self.prototypes,)))
        cosines = vectors @ (topic / jnp.linalg.norm(topic, axis=1, keepdims=True)).T
        return gain * cosines + link(self.task, leanings + shift) @ leaning.T + bias, cosines


def link(task: Task, leanings: Float[Array, "*sentences labels"]) -> Array:
    if task.is_exclusive:
        return jax.nn.softmax(leanings)
    return jax.nn.sigmoid(leanings) if task.has_labels else leanings


def choose(
    scores: Float[Array, "sentences prototypes"],
    cosines: Float[Array, "sentences prototypes"],
    readable: Readable,
    owners: Owners,
) -> tuple[Concepts, Bool[Array, " sentences"]]:
    """One text's concepts, and which of its sentences went to one.

    A sentence goes to the prototype of the highest score, if that is above 0, and so to the
    concept that owns that prototype, if one does. A concept is present if a sentence went to it,
    and of those the one with the highest score is its excerpt.
    """
    winner, best = scores.argmax(1), scores.max(1)
    went = (owners[winner] > 0) & (readable & (best > 0))[:, None]
    present, start = went.any(0), jnp.where(went, best[:, None], 0).argmax(0)
    by_topic_alone = owners[cosines.argmax(1)[start], jnp.arange(len(start))] > 0
    return Concepts(present, start, start + present, by_topic_alone), went.any(1)


def shares(
    scores: Float[Array, "sentences prototypes"], readable: Readable, temperature: Array
) -> Float[Array, "sentences prototypes"]:
    """r_k = softmax(score / temperature)_k, beside a score of 0 for no prototype."""
    with_none = jnp.pad(scores, ((0, 0), (0, 1))) / temperature
    return jax.nn.softmax(with_none)[:, :-1] * readable[:, None]


def noisy_or(shares: Float[Array, "sentences prototypes"]) -> Float[Array, " prototypes"]:
    """q_k = 1 - prod over the sentences of (1 - r_k): the chance that one of them goes to k."""
    return -jnp.expm1(jnp.log1p(-shares * (1 - 1e-6)).sum(0))


def draw(
    shares: Float[Array, "sentences prototypes"], uniforms: Float[Array, " sentences"]
) -> Bool[Array, " prototypes"]:
    """Which prototypes get a sentence, when each sentence is sent by its shares."""
    above = shares.cumsum(1)
    return ((above - shares <= uniforms[:, None]) & (uniforms[:, None] < above)).any(0)
