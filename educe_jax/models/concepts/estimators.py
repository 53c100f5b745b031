"""Two estimators of one objective, for one text:

    E over excerpts s and presences z of  output_loss(z) + sum_c z_c cost_c(s_c)

With cost = lambda * concept_loss this is Equation 5, and with a constant cost Equation 6.
Each returns a number whose value estimates the objective and whose gradient is the estimator's.
"""

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.models import sampling
from educe_jax.models.concepts import losses
from educe_jax.models.concepts.excerpts import Excerpts, PerExcerpt, by_concept, expectation
from educe_jax.models.interface import Scalar

MAX_ENUMERATED = 12

Uniform = Float[Array, "concepts samples"]


def exact(
    key: PRNGKeyArray,
    excerpts: Excerpts,
    cost: PerExcerpt,
    output_loss: losses.OutputLoss,
    samples: int,
) -> Scalar:
    """Sums over all excerpts, and over all presences up to 12 concepts. Beyond, it draws them.

        sum_z P(z) output_loss(z) + sum_c sum_s p(s | c) sigmoid(alpha_c . s) cost(s, c)

    Given the text, each z_c is independent, and 1 with the probability q_c. `key` and `samples`
    serve only the draws.

    >>> exact(key, found, cost, lambda z: -jax.nn.log_softmax(z @ delta)[..., label], samples=4)
    """
    chex.assert_equal_shape([excerpts.log_prob, cost])
    q = losses.presence_probability(excerpts)
    expected_cost = expectation(excerpts, jax.nn.sigmoid(excerpts.presence_logit) * cost).sum()
    if len(q) <= MAX_ENUMERATED:
        return losses.enumerated_output_loss(output_loss, q) + expected_cost
    return losses.sampled_output_loss(key, output_loss, q, samples) + expected_cost


def score_function(
    key: PRNGKeyArray,
    excerpts: Excerpts,
    cost: PerExcerpt,
    output_loss: losses.OutputLoss,
    samples: int,
    reinforce_weight: float,
    running_mean: Scalar,
) -> Scalar:
    """Equation 7: (1 - r) grad L + r (L - b) grad log p(s), straight through the presences.

    L is the objective for one draw of the excerpts s and presences, and r is `reinforce_weight`.
    The baseline b is the other samples' mean L, or `running_mean` if there is only one.

    >>> score_function(key, found, cost, output_loss, 16, reinforce_weight=0.1, running_mean=0.0)
    """
    chex.assert_equal_shape([excerpts.log_prob, cost])
    noise = sampling.uniform(key, 3, cost.shape[1], samples)
    drawn = draw_excerpts(excerpts, noise[0], noise[1])
    has_words = excerpts.width[0, 0, 0] > 0

    def of_drawn(values: PerExcerpt) -> Float[Array, "samples concepts"]:
        return jnp.take_along_axis(by_concept(values), drawn, axis=1).T

    presence = jax.nn.sigmoid(of_drawn(excerpts.presence_logit)) * has_words
    z = (presence > noise[2].T) + sampling.gradient_only(presence)
    loss = output_loss(z) + jnp.sum(z * of_drawn(cost), axis=1)
    baseline = sampling.leave_one_out(loss, running_mean)
    reinforce = sampling.reinforce(loss, of_drawn(excerpts.log_prob).sum(axis=1), baseline)
    direct = jax.lax.stop_gradient(loss) + (1 - reinforce_weight) * sampling.gradient_only(loss)
    return direct.mean() + reinforce_weight * reinforce


def draw_excerpts(
    excerpts: Excerpts, for_start: Uniform, for_stop: Uniform
) -> Int[Array, "concepts samples"]:
    """Draws a start and then a stop. Returns indices into `by_concept`."""
    prob = jax.lax.stop_gradient(excerpts.prob)
    start = _invert_cdf(prob.sum(axis=0)[:, None], for_start)
    given_start = jnp.take_along_axis(prob, start[None], axis=2).transpose(1, 2, 0)
    return _invert_cdf(given_start, for_stop) * prob.shape[2] + start


def _invert_cdf(weights: Float[Array, "... choices"], uniform: Float[Array, "..."]) -> Array:
    """Unlike Gumbel noise, takes one random number a draw, however much padding there is."""
    cumulative = jnp.cumsum(weights, axis=-1)
    index = jnp.sum(cumulative <= uniform[..., None] * cumulative[..., -1:], axis=-1)
    # Rounding must not carry a draw into the padding.
    last_possible = jnp.max(jnp.arange(weights.shape[-1]) * (weights > 0), axis=-1)
    return jnp.minimum(index, last_possible)
