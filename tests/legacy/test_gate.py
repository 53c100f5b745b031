import itertools

import jax
import jax.numpy as jnp
import numpy as np

from educe_jax.legacy import gate
from educe_jax.tasks import TASKS


def test_scores_follow_the_equation():
    rng = np.random.default_rng(0)
    shapes = {"topic": (3, 4), "leaning": (3, 2), "bias": (3,), "gain": (3,), "shift": (2,)}
    params = {name: rng.normal(size=shape).astype("f") for name, shape in shapes.items()}
    row = rng.normal(size=(1, 6)).astype("f")
    odds = np.exp(row[0, 4:] + params["shift"])
    expected = [
        gain * (topic @ row[0, :4]) / np.linalg.norm(topic) + leaning @ odds / odds.sum() + bias
        for topic, leaning, bias, gain in zip(*[*params.values()][:4], strict=True)
    ]
    scores, _ = gate.Gate(TASKS["classes"], 3, 2).apply({"params": params}, jnp.array(row))
    np.testing.assert_allclose(scores[0], expected, rtol=1e-5)


def test_a_sentence_goes_to_its_best_prototypes_owner_or_nowhere():
    scores = jnp.array([[1.0, 0, 0], [0, 2, 0], [-1, -2, -3], [0.5, 0, 3], [9, 0, 0]])
    owners = jnp.array([[1.0, 0], [1, 0], [0, 0]])
    found, went = gate.choose(scores, scores, jnp.arange(5) < 4, owners)
    assert went.tolist() == [True, True, False, False, False]
    assert (found.present.tolist(), found.start[0], found.stop.tolist()) == (
        [True, False],
        1,
        [2, 0],
    )


def test_the_noisy_or_is_the_chance_of_a_draw():
    shares = gate.shares(jnp.array([[0.1, 0.2], [0.0, -0.1]]), jnp.ones(2, bool), jnp.array(0.1))
    np.testing.assert_allclose(shares[0], np.exp([1, 2]) / (np.e + np.e**2 + 1), rtol=1e-5)
    grid = itertools.product((np.arange(30) + 0.5) / 30, repeat=2)
    draws = jax.vmap(gate.draw, (None, 0))(shares, jnp.array(list(grid)))
    np.testing.assert_allclose(gate.noisy_or(shares), np.mean(draws, axis=0), atol=0.02)
