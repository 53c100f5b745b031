"""A rounded layer, against rounding each weight and input to its nearest step."""

import numpy as np

from educe_jax.features.sentences import quantising


def nearest(values, steps, axis):
    step = np.abs(values).max(axis, keepdims=True) / steps
    return np.round(values / step) * step


def test_inputs_with_outliers_lose_far_less_than_by_plain_rounding():
    rng = np.random.default_rng(0)
    kernel, bias = rng.normal(size=(150, 40)).astype("f"), rng.normal(size=40).astype("f")
    mixed = rng.normal(size=(2_000, 20)) @ rng.normal(size=(20, 150))
    inputs = (mixed * np.r_[[30] * 3, [1] * 147] + rng.normal(5, 1, size=150)).astype("f")
    examples, new = inputs[:1_000], inputs[1_000:]
    layer = quantising.rounded(kernel, bias, examples)
    assert np.abs(layer.weights).max() == 64
    even = (new - layer.centre) * layer.factors

    def error(found):
        return np.abs(found - new @ kernel).mean()

    ours = nearest(even, 127, 1) @ layer.weights * layer.steps + layer.bias - bias
    assert error(ours) < error(nearest(new, 127, 1) @ nearest(kernel, 64, 0)) / 3
    # The weights alone: the rows that make up for each other, against those that do not.
    each_alone = even @ nearest(kernel / layer.factors[:, None], 64, 0) + layer.centre @ kernel
    assert error(even @ layer.weights * layer.steps + layer.bias - bias) < error(each_alone) / 2
