"""Every excerpt of one text, with its probability, presence logit and concept loss.

Excerpts lie on a grid of width (shortest first) by start. An excerpt's vector is a mean, so words
are projected first and the few resulting numbers averaged: no array has an axis of excerpts and
one of vector dimensions. Words are the last axis because the CPU vectorises along it.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

PerWord = Float[Array, "concepts words"]
PerExcerpt = Float[Array, "widths concepts words"]

# Finite, so that a text without words gives no NaN.
_IMPOSSIBLE = -1e9
_SHARPNESS = 20.0


class WordScores(NamedTuple):
    """All that EDUCE knows of a text's words (or a photo's regions).

    h is the encoder's state at a word, w the word's fixed vector, and the Greek letters are each
    concept's weights.

    >>> scores = WordScores(*jax.random.normal(key, (4, concepts, words)))
    """

    start: PerWord  # gamma_start . h
    stop: PerWord  # gamma_stop . h
    presence: PerWord  # alpha . w
    concept: PerWord  # theta . w


class Excerpts(NamedTuple):
    """Each excerpt s of the text x, for each concept c. As a vector, s is the mean of its words'.

    >>> found.prob.sum(axis=(0, 2))  # 1 for each concept.
    """

    log_prob: PerExcerpt  # log p(s | x, c)
    presence_logit: PerExcerpt  # alpha_c . s
    concept_logit: PerExcerpt  # theta_c . s
    width: Int[Array, "widths 1 words"]  # 0 where the grid has no excerpt.

    @property
    def prob(self) -> PerExcerpt:
        return jnp.exp(self.log_prob)


def excerpts(scores: WordScores, length: Int[Array, ""], shortest: int, longest: int) -> Excerpts:
    """Scores all excerpts of `shortest` to `longest` words. A shorter text is its own excerpt.

    For the excerpt s of l words from word k, and a concept c (Equation 1 and the next):

        p(s | x, c) = softmax_k(gamma_start . h_k) softmax_l(gamma_stop . h_(k + l - 1))
        s = (w_k + ... + w_(k + l - 1)) / l

    `length` is the number of words before the padding.

    >>> found = excerpts(scores, length, shortest=3, longest=10)
    """
    chex.assert_rank(list(scores), 2)
    chex.assert_equal_shape(list(scores))
    width = _widths(length, scores.start.shape[1], shortest, longest)
    in_text = jnp.arange(scores.start.shape[1]) < length

    def mean(values: PerWord) -> PerExcerpt:
        return _window_sums(values * in_text, shortest, longest) / jnp.maximum(width, 1)

    stops = jnp.stack(_shifts(scores.stop, longest)[shortest - 1 :])
    log_prob = excerpt_log_prob(scores.start, stops, width > 0)
    return Excerpts(log_prob, mean(scores.presence), mean(scores.concept), width)


def excerpt_log_prob(
    start: PerWord, stop: PerExcerpt, allowed: Bool[Array, "widths 1 words"]
) -> PerExcerpt:
    """Equation 1 and the one after it: log p_start(k) + log p_stop(k + l | k)."""
    log_start = jax.nn.log_softmax(jnp.where(allowed[0], start, _IMPOSSIBLE), axis=-1)
    log_stop = jax.nn.log_softmax(jnp.where(allowed, stop, _IMPOSSIBLE), axis=0)
    return jnp.where(allowed, log_start + log_stop, _IMPOSSIBLE)


def follow_presence(excerpts: Excerpts, concepts: int) -> Excerpts:
    """The first `concepts` ignore the encoder, and take the excerpt where they are most present."""
    allowed = excerpts.width > 0
    scores = jnp.where(allowed, _SHARPNESS * excerpts.presence_logit[:, :concepts], _IMPOSSIBLE)
    log_prob = jnp.where(allowed, jax.nn.log_softmax(scores, axis=(0, 2)), _IMPOSSIBLE)
    return excerpts._replace(log_prob=excerpts.log_prob.at[:, :concepts].set(log_prob))


def expectation(excerpts: Excerpts, values: PerExcerpt) -> Float[Array, " concepts"]:
    """sum_s p(s | x, c) values(s, c), for each concept c."""
    return (excerpts.prob * values).sum(axis=(0, 2))


def by_concept(values: PerExcerpt) -> Float[Array, "concepts excerpts"]:
    """Flattens the grid: excerpt i starts at word i % words."""
    return values.swapaxes(0, 1).reshape(values.shape[1], -1)


def _widths(
    length: Int[Array, ""], words: int, shortest: int, longest: int
) -> Int[Array, "widths 1 words"]:
    width = jnp.arange(shortest, longest + 1)[:, None, None]
    start = jnp.arange(words)
    width = jnp.where((width == shortest) & (start == 0), jnp.minimum(width, length), width)
    return jnp.where(start + width <= length, width, 0)


def _shifts(values: PerWord, count: int) -> list[PerWord]:
    """values[k + shift] for each shift. Slices, as a gather's gradient is a slow scatter."""
    padded = jax.lax.optimization_barrier(jnp.pad(values, ((0, 0), (0, count - 1))))
    return [padded[:, shift : shift + values.shape[1]] for shift in range(count)]


def _window_sums(values: PerWord, shortest: int, longest: int) -> PerExcerpt:
    sums = [jnp.zeros_like(values)]
    for shifted in _shifts(values, longest):
        sums.append(sums[-1] + shifted)
    return jnp.stack(sums[shortest:])
