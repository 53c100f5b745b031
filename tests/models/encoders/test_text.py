"""The fast paths against plain ones, in values and gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from educe_jax.models.encoders import lstm, products, projection, rcnn
from educe_jax.models.interface import Words
from educe_jax.models.rationales.network import Stacked

RNG = np.random.default_rng(0)
TOLERANCES = {"float32": 1e-5, "bfloat16": 2e-2}


def normal(*shape):
    return RNG.normal(0, 0.5, shape).astype("f")


def assert_same(fast, plain, arguments, precision):
    def outcome(function, precision):
        def with_gradients(*arguments):
            with jax.default_matmul_precision(products.ALGORITHMS[precision]):
                value, pull_back = jax.vjp(function, *arguments)
                return value, *pull_back(jnp.cos(jnp.arange(value.size)).reshape(value.shape))

        return jax.jit(with_gradients)(*arguments)

    for found, expected in zip(outcome(fast, precision), outcome(plain, "float32"), strict=True):
        np.testing.assert_allclose(
            found, expected, atol=TOLERANCES[precision] * np.abs(expected).max()
        )


@pytest.mark.parametrize("precision", TOLERANCES)
def test_the_lstm_equals_a_plain_loop(precision):
    mask = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]], bool).T

    def plain(drive, recurrent):
        hidden = cell = jnp.zeros((4, 3))
        states = []
        for driven, keep in zip(drive, mask[..., None], strict=True):
            i, f, g, o = jnp.split(driven + hidden @ recurrent, 4, axis=1)
            new_cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
            cell = jnp.where(keep, new_cell, cell)
            hidden = jnp.where(keep, jax.nn.sigmoid(o) * jnp.tanh(new_cell), hidden)
            states.append(hidden * keep)
        return jnp.stack(states)

    arguments = normal(4, 4, 12), normal(3, 12)
    assert_same(lambda drive, weights: lstm.lstm(drive, mask, weights), plain, arguments, precision)


@pytest.mark.parametrize("precision", TOLERANCES)
def test_projecting_distinct_words_equals_projecting_all(precision):
    table, ids = jnp.asarray(normal(400, 5)), RNG.integers(400, size=(20, 19))
    assert_same(
        lambda weights: projection.project_distinct(table, ids, weights),
        lambda weights: table[ids] @ weights,
        [normal(5, 7)],
        precision,
    )


def test_the_rcnn_equals_a_numpy_loop():
    x, (wg, w1, w2), ug, bias = normal(6, 5), normal(3, 5, 4), normal(4, 4), normal(2, 4)
    c1 = c2 = h = np.zeros(4)
    expected = []
    for word in x:
        g = 1 / (1 + np.exp(-(word @ wg + h @ ug + bias[0])))
        c1, c2 = g * c1 + (1 - g) * (word @ w1), g * c2 + (1 - g) * (c1 + word @ w2)
        expected.append(h := np.tanh(c2 + bias[1]))
    drive = (x @ np.hstack([wg, w1, w2]))[:, None]
    with jax.default_matmul_precision("highest"):
        found = rcnn.rcnn(drive, np.ones((6, 1), bool), ug, bias)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize(("cell", "published"), [("rcnn", 322_805), ("lstm", 643_605)])
def test_the_predictors_have_their_published_sizes(cell, published):
    words = Words(np.zeros((1, 200)), np.zeros((1, 2), int), np.ones(1, int))
    shapes = jax.eval_shape(Stacked(cell, 200, 2).init, jax.random.key(0), words)
    output_layer = 400 * 5 + 5
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) + output_layer == published
