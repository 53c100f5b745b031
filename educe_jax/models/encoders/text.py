"""The encoders' Flax modules. Each maps padded words to one state per word."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from educe_jax.config.defaults import CONTEXT_SIZE
from educe_jax.models.encoders.lstm import lstm
from educe_jax.models.encoders.projection import project
from educe_jax.models.encoders.rcnn import rcnn
from educe_jax.models.interface import Words

States = Float[Array, "batch words features"]

# An RCNN whose gates all start at 1/2 forgets within three words, and is slow to learn what a
# sentence is about. With this bias, a unit keeps 98% of its state at each word.
_SENTENCE_MEMORY = 4.0


def uniform(limit: float) -> nn.initializers.Initializer:
    return lambda key, shape, dtype=jnp.float32: jax.random.uniform(
        key, shape, dtype, -limit, limit
    )


# Uniform, because normal draws take several times as long to compile.
glorot = nn.initializers.glorot_uniform()


def dense(features: int, name: str, use_bias: bool = True) -> nn.Dense:
    return nn.Dense(features, use_bias, kernel_init=glorot, name=name)


def output_layer(labels: int) -> nn.Dense:
    """Starts at zero, so that training starts from the labels' prior and no sigmoid saturates."""
    return nn.Dense(labels, kernel_init=nn.initializers.zeros, name="output")


def embed(words: Words, weights: Float[Array, "dimension features"]) -> States:
    projected = project(words.table, words.ids, weights)
    return projected if words.gates is None else projected * words.gates[..., None]


def without_context(words: Words, kind: str) -> Words:
    """What a predictor may read: each word's own vector, with zeros in place of any context."""
    if kind != "context":
        return words
    rows = words.table[words.ids.ravel()].at[:, -CONTEXT_SIZE:].set(0)
    return words._replace(table=rows, ids=jnp.arange(len(rows)).reshape(words.ids.shape))


def embed_by_time(
    words: Words, weights: Array, order: int = 1
) -> Float[Array, "words batch features"]:
    """Time-major, and backwards if `order` is -1. Moving the ids is cheaper than the result."""
    gates = None if words.gates is None else words.gates.T[::order]
    return embed(words._replace(ids=words.ids.T[::order], gates=gates), weights)


def drop_features(
    keys: PRNGKeyArray | None, states: Float[Array, "batch ... features"], rate: float
) -> Array:
    """Dropout with one mask for all of a text's words, so that padding cannot change the draw."""
    if keys is None or not rate:
        return states

    def drop(key: PRNGKeyArray, text: Array) -> Array:
        return text * jax.random.bernoulli(key, 1 - rate, text.shape[-1:]) / (1 - rate)

    return jax.vmap(drop)(keys, states)


def max_pool(states: States, mask: Bool[Array, "batch words"]) -> Float[Array, "batch features"]:
    """Each feature's largest value over the text; zero for an empty one."""
    pooled = jnp.where(mask[..., None], states, -1e9).max(axis=1)
    return jnp.where(mask[:, :1], pooled, 0)


def sum_pool(states: States, mask: Bool[Array, "batch words"]) -> Float[Array, "batch features"]:
    """Each feature's sum over the text, scaled to about the size of its largest value."""
    words = jnp.maximum(mask.sum(axis=1, keepdims=True), 1)
    return (states * mask[..., None]).sum(axis=1) / (3 * jnp.sqrt(words))


class Recurrent(nn.Module):
    """The weights of one LSTM or RCNN layer, running one way over time-major input."""

    cell: str
    size: int
    input_size: int
    longest_memory: float = 0.0  # An RCNN's gates start with biases from 0 up to this logit.

    def setup(self) -> None:
        is_lstm = self.cell == "lstm"
        draw = uniform(self.size**-0.5 if is_lstm else 0.05)
        drives, gates = (4 * self.size,) * 2 if is_lstm else (3 * self.size, self.size)
        self.input = self.param("input", draw, (self.input_size, drives))
        self.recurrent = self.param("recurrent", draw, (self.size, gates))
        if is_lstm:
            self.bias = self.param("bias", draw, (drives,))
        else:
            decays = jnp.linspace(0, self.longest_memory, self.size)
            self.bias = self.param("bias", lambda key: draw(key, (2, self.size)).at[0].add(decays))

    def weights(self) -> tuple[Array, Array]:
        return self.recurrent, self.bias


def recur(
    cell: str, drive: Float[Array, "words batch drives"], mask: Array, recurrent: Array, bias: Array
) -> Float[Array, "words batch hidden"]:
    """Runs a layer over `drive`, its input times its input weights."""
    if cell == "lstm":
        return lstm(drive + bias, mask, recurrent)
    return rcnn(drive, mask, recurrent, bias)


class Bidirectional(nn.Module):
    """A forward and a backward pass, joined word by word."""

    cell: str
    size: int

    @nn.compact
    def __call__(self, words: Words) -> States:
        passes = []
        for name, order in (("forward", 1), ("backward", -1)):
            layer = Recurrent(
                self.cell, self.size, words.table.shape[1], _SENTENCE_MEMORY, name=name
            )
            drive = embed_by_time(words, layer.input, order)
            passes.append((drive, words.mask.T[::order], *layer.weights()))
        if jax.default_backend() == "cpu":
            forward, backward = (recur(self.cell, *inputs) for inputs in passes)
        else:  # Half as many kernel launches.
            stacked = map(jnp.stack, zip(*passes, strict=True))
            forward, backward = jax.vmap(lambda *inputs: recur(self.cell, *inputs))(*stacked)
        return jnp.concatenate([forward, backward[::-1]], axis=-1).swapaxes(0, 1)


class Convolution(nn.Module):
    """A projection, two residual convolutions of width 3, and a view of the whole text."""

    size: int

    @nn.compact
    def __call__(self, words: Words) -> States:
        mask = words.mask[..., None]
        weights = self.param("input", glorot, (words.table.shape[1], self.size))
        states = embed(words, weights)
        for dilation in (1, 3):
            padded = jnp.pad(states * mask, ((0, 0), (dilation, dilation), (0, 0)))
            window = [padded[:, shift * dilation :][:, : mask.shape[1]] for shift in range(3)]
            states += nn.relu(dense(self.size, f"dilation_{dilation}")(jnp.concatenate(window, -1)))
        # A context that was merely added to every word would cancel in the softmax over words.
        pooled = jnp.hstack([max_pool(states, words.mask), sum_pool(states, words.mask)])
        context = dense(self.size, "context")(pooled)
        return (states + nn.relu(dense(self.size, "mix")(states) + context[:, None])) * mask


class Vectors(nn.Module):
    """No encoder: each position's own vector, as for the regions of a photo."""

    def __call__(self, words: Words) -> States:
        return words.table[words.ids].astype(jnp.float32)


def encoder(kind: str, size: int) -> nn.Module:
    if kind == "none":
        return Vectors(name="encoder")
    if kind in ("convolution", "context"):
        return Convolution(size, name="encoder")
    return Bidirectional(kind, size, name="encoder")
