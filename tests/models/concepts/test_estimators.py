"""The estimators against the objective written out as a sum over every outcome."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from educe_jax import core
from educe_jax.models.concepts import losses

CONCEPTS, WORDS, LENGTH, SHORTEST, LONGEST, WEIGHT = 2, 5, 4, 2, 3, 0.3
SPANS = [(a, a + n) for a in range(LENGTH) for n in (2, 3) if a + n <= LENGTH]
RNG = np.random.default_rng(0)
# Presence differs much between excerpts, so that their choice has a gradient well above the noise.
SCORES = core.WordScores(*RNG.normal(size=(4, CONCEPTS, WORDS)).astype("f"))._replace(
    presence=np.array([[3, -6, 9, -6, 0], [-3, 6, -9, 6, 0]], "f")
)
DELTA = 3 * RNG.normal(size=(CONCEPTS, 3)).astype("f")


def output_loss(delta):
    return lambda z: -jax.nn.log_softmax(jnp.matmul(z, delta, precision="highest"))[..., 1]


def brute_force(scores, delta):
    """Equations 1 to 5, outcome by outcome."""

    def probability(c, start, stop):
        starts = sorted({a for a, _ in SPANS})
        lasts = [b - 1 for a, b in SPANS if a == start]
        first, last = jnp.exp(scores.start[c]), jnp.exp(scores.stop[c])
        return (
            first[start]
            / sum(first[a] for a in starts)
            * last[stop - 1]
            / sum(last[b] for b in lasts)
        )

    outcomes = []  # For each concept: (probability, presence, cost).
    for c in range(CONCEPTS):
        outcomes.append([])
        for start, stop in SPANS:
            p, on = (
                probability(c, start, stop),
                jax.nn.sigmoid(scores.presence[c, start:stop].mean()),
            )
            cost = -WEIGHT * jax.nn.log_softmax(scores.concept[:, start:stop].mean(1))[c]
            outcomes[c] += [(p * on, 1, cost), (p * (1 - on), 0, 0)]
    loss_of = {
        z: output_loss(delta)(jnp.array(z, float)) for z in itertools.product((0, 1), repeat=2)
    }
    return sum(
        p0 * p1 * (loss_of[z0, z1] + cost0 + cost1)
        for (p0, z0, cost0), (p1, z1, cost1) in itertools.product(*outcomes)
    )


@pytest.fixture(scope="module")
def truth():
    return jax.jit(jax.value_and_grad(brute_force, (0, 1)))(SCORES, DELTA)


def estimate(estimator, *arguments):
    def objective(scores, delta, key):
        found = core.excerpts(scores, LENGTH, SHORTEST, LONGEST)
        return estimator(
            key, found, WEIGHT * core.concept_loss(found), output_loss(delta), *arguments
        )

    return jax.jit(jax.vmap(jax.value_and_grad(objective, (0, 1)), (None, None, 0)))


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def assert_mean(draws, expected):
    """Within five standard errors, and those small enough to tell a wrong answer."""
    error = draws.std(0) / np.sqrt(len(draws))
    assert error.max() < 0.1 * np.abs(expected).max()
    np.testing.assert_array_less(np.abs(draws.mean(0) - expected), 5 * error + 1e-5)


def test_exact_loss_and_gradient_equal_enumeration(truth):
    found = estimate(core.exact, 1)(SCORES, DELTA, keys(1))
    np.testing.assert_allclose(ravel_pytree(found)[0], ravel_pytree(truth)[0], atol=2e-6)


@pytest.mark.parametrize("samples", [1, 4])
def test_score_function_excerpt_gradient_is_r_times_the_true_one(truth, samples):
    r, (value, (gradient, delta)) = 0.25, truth
    values, (drawn, deltas) = estimate(core.score_function, samples, r, 1.0)(
        SCORES, DELTA, keys(40_000)
    )
    assert_mean(values, value)
    assert_mean(drawn.start, r * gradient.start)
    assert_mean(drawn.stop, r * gradient.stop)
    assert_mean(drawn.concept, (1 - r) * gradient.concept)
    assert_mean(deltas, (1 - r) * delta)


def test_one_sample_subtracts_the_running_mean():
    """Equation 7's term (L - b) grad log p vanishes just when b is the drawn loss."""
    (loss,), (gradient, _) = estimate(core.score_function, 1, 0.5, 0.0)(SCORES, DELTA, keys(1))
    for baseline, multiple in ((float(loss), 0), (2 * float(loss), -1)):
        _, (other, _) = estimate(core.score_function, 1, 0.5, baseline)(SCORES, DELTA, keys(1))
        np.testing.assert_allclose(other.start, multiple * gradient.start, atol=1e-6)
    assert np.abs(gradient.start).max() > 0.01


def test_sampled_presence_gradient_is_unbiased():
    q, delta = RNG.uniform(0.1, 0.9, 13).astype("f"), RNG.normal(size=(13, 3)).astype("f")
    patterns = np.array(list(itertools.product((0, 1), repeat=13)), "f")

    def summed(q, delta):
        return jnp.sum(jnp.where(patterns, q, 1 - q).prod(1) * output_loss(delta)(patterns))

    def sampled(q, delta, key):
        return losses.sampled_output_loss(key, output_loss(delta), q, 2)

    expected = jax.jit(jax.value_and_grad(summed, (0, 1)))(q, delta)
    draws = jax.jit(jax.vmap(jax.value_and_grad(sampled, (0, 1)), (None, None, 0)))(
        q, delta, keys(20_000)
    )
    jax.tree.map(assert_mean, draws, expected)


def test_64_concepts_match_the_closed_form_of_a_linear_loss():
    scores, slope = (
        core.WordScores(*RNG.normal(size=(4, 64, WORDS)).astype("f")),
        RNG.normal(size=64),
    )

    def exact(scores):
        found = core.excerpts(scores, LENGTH, SHORTEST, LONGEST)
        return core.exact(keys(1)[0], found, 0 * found.prob, lambda z: (z * slope).sum(-1), 2)

    def closed(scores):
        return (
            core.presence_probability(core.excerpts(scores, LENGTH, SHORTEST, LONGEST)) * slope
        ).sum()

    found, expected = (ravel_pytree(jax.jit(jax.grad(f))(scores))[0] for f in (exact, closed))
    np.testing.assert_allclose(found, expected, atol=1e-5)
