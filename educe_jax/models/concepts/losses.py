"""The terms of EDUCE's objective, for one text."""

import math
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.models.concepts.excerpts import Excerpts, PerExcerpt, expectation
from educe_jax.models.interface import Scalar
from educe_jax.models.sampling import gradient_only, uniform

PerConcept = Float[Array, " concepts"]
# The output loss of Equation 3, for any number of binary concept vectors z.
OutputLoss = Callable[[Float[Array, "... concepts"]], Float[Array, "..."]]


def presence_probability(excerpts: Excerpts) -> PerConcept:
    """q_c = sum_s p(s | c) sigmoid(alpha_c . s): Equation 2 with the excerpt summed out.

    s is an excerpt's mean vector, and alpha_c the presence weights of concept c.

    >>> presence_probability(found) > 0.5
    """
    return expectation(excerpts, jax.nn.sigmoid(excerpts.presence_logit))


def concept_loss(excerpts: Excerpts) -> PerExcerpt:
    """-log p_theta(c | s), which Equation 4 charges where excerpt s makes concept c present.

    p_theta(c | s) = softmax_c(theta_c . s) is the classifier that tells an excerpt's concept.

    >>> cost = 0.1 * concept_loss(found)
    """
    return -jax.nn.log_softmax(excerpts.concept_logit, axis=1)


def excerpt_entropy(excerpts: Excerpts) -> Scalar:
    """-sum_s p(s | c) log p(s | c), averaged over the concepts c.

    >>> loss -= 0.1 * excerpt_entropy(found)
    """
    return -expectation(excerpts, excerpts.log_prob).mean()


def presence_entropy(excerpts: Excerpts) -> Scalar:
    """sum_s p(s | c) H(sigmoid(alpha_c . s)) for the binary entropy H, averaged over concepts."""
    logit = excerpts.presence_logit
    return expectation(excerpts, jax.nn.softplus(logit) - logit * jax.nn.sigmoid(logit)).mean()


def enumerated_output_loss(output_loss: OutputLoss, q: PerConcept) -> Scalar:
    """E[loss(z)] for independent z_c ~ Bernoulli(q_c), summed over all 2^C vectors."""
    chex.assert_rank(q, 1)
    half = len(q) // 2
    losses = output_loss(jnp.asarray(_patterns(len(q)), q.dtype)).reshape(2**half, -1)
    # The halves of z are independent, so only 2 * 2^(C/2) probabilities are needed.
    return jnp.einsum(
        "a,ab,b", _pattern_probs(q[:half]), losses, _pattern_probs(q[half:]), precision="highest"
    )


def sampled_output_loss(
    key: PRNGKeyArray, output_loss: OutputLoss, q: PerConcept, samples: int
) -> Scalar:
    """Unbiased in value and gradient, through d/dq_c = E[loss(z_c = 1) - loss(z_c = 0)]."""
    chex.assert_rank(q, 1)
    z = (uniform(key, samples, len(q)) < q).astype(q.dtype)
    losses = output_loss(z)
    flipped = output_loss(jnp.abs(z[:, None] - jnp.eye(len(q))))
    slope = jnp.mean((flipped - losses[:, None]) * (1 - 2 * z), axis=0)
    return losses.mean() + jnp.sum(gradient_only(q) * jax.lax.stop_gradient(slope))


def _patterns(concepts: int) -> np.ndarray:
    """All binary vectors, in counting order."""
    return np.arange(2**concepts)[:, None] >> np.arange(concepts)[::-1] & 1


def _pattern_probs(q: PerConcept) -> Float[Array, " patterns"]:
    factors = jnp.where(_patterns(len(q)).T, q[:, None], 1 - q[:, None])
    return math.prod(factors, start=jnp.ones(2 ** len(q)))
