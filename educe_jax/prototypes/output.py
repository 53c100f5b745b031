"""Fits the output layer to the amounts of the concepts."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy import sparse

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.models.losses import task_losses
from educe_jax.prototypes import solver
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.prototypes import maths
from educe_jax.runtime.prototypes.sides import Sides

_FEWEST_COLUMNS = 64


class Problem(NamedTuple):
    """Attributes:
    mixture: The share of each side in a concept. Only a merged one has several.
    targets: In the network's units.
    tuned_on: The texts that tuned layers learnt from.
    """

    amounts: Float[Any, "texts concepts"]
    mixture: Float[Any, "concepts sides"]
    targets: Float[Any, "texts labels"]
    weights: Float[Any, " texts"]
    tuned_on: Bool[Any, " texts"]


class _Head(NamedTuple):
    """Attributes:
    gain, gains: The logarithms of a factor that all concepts share, and of each one's own.
    rises: On a scale of classes, the logarithms of how far each side moves from one to the next.
    shift: Of the base, from the labels' prior.
    tuned_gain, tuned_shift: For the texts that tuned layers learnt from. They are thrown away.
    """

    gain: Float[Any, ""]
    gains: Float[Any, " concepts"]
    spill: Float[Any, "concepts labels"]
    rises: Float[Any, "2 labels-1"]
    shift: Float[Any, " labels"]
    tuned_gain: Float[Any, ""]
    tuned_shift: Float[Any, " labels"]


def fit(sides: Sides, problem: Problem) -> Params:
    """`output` and `base`."""
    count, labels = len(problem.mixture), sides.labels
    # Idle concepts fill up to a power of two, so that an edit seldom compiles anything anew.
    concepts = max(2 ** count.bit_length(), _FEWEST_COLUMNS)
    problem = jax.tree.map(lambda part: np.asarray(part, np.float32), problem)
    amounts = sparse.csr_array(problem.amounts)  # A text has few of the concepts.
    amounts.resize(len(problem.targets), concepts)
    mixture = np.pad(problem.mixture, ((0, concepts - count), (0, 0)))
    shapes = (), concepts, (concepts, labels), (2, labels - 1), labels, (), labels
    start = _Head(*(np.zeros(shape, np.float32) for shape in shapes))
    prior = sides.task.prior(problem.targets).astype(np.float32)
    data = problem._replace(amounts=solver.Sparse.of(amounts), mixture=mixture), prior
    head = solver.minimise(_loss, sides, start, data)
    weights = jax.jit(_weights, static_argnums=0)(sides, head, mixture)
    return {"output": np.asarray(weights)[:count], "base": prior + head.shift}


def _loss(sides: Sides, head: _Head, data: tuple[Problem, Array]) -> Array:
    """Rows that tuned layers learnt from look too easy, so they get a gain and a base apart.

    They still show which concepts go with which labels, for which the others are too few.
    """
    (problem, prior), config = data, PrototypeConfig
    tuned_on = problem.tuned_on[:, None]
    pushes = solver.times(problem.amounts, _weights(sides, head, problem.mixture))
    logits = pushes * jnp.exp(tuned_on * head.tuned_gain) + prior + head.shift
    losses = task_losses(sides.task, logits + tuned_on * head.tuned_shift, problem.targets)
    if not sides.task.has_labels:  # Makes a squared error as large as a log-likelihood.
        losses /= problem.targets.var(0).mean().clip(1e-6)
    ridges = _Head(
        gain=config.weak_ridge,
        gains=config.ridge_of_gains,
        spill=config.ridge_of_spill,
        rises=config.weak_ridge,
        shift=config.ridge_of_base if sides.are_subjects else config.weak_ridge,
        tuned_gain=config.weak_ridge,
        tuned_shift=config.weak_ridge,
    )
    penalty = sum(ridge * (part**2).sum() for ridge, part in zip(ridges, head, strict=True))
    return problem.weights @ losses + penalty / 2


def _weights(
    sides: Sides, head: _Head, mixture: Float[Array, "concepts sides"]
) -> Float[Array, "concepts labels"]:
    if sides.positions:
        slopes = maths.slopes(np.argsort(np.argsort(sides.positions)), head.rises)
        return maths.concept_weights(mixture @ slopes, head.gain + head.gains, 0 * head.spill)
    directions = mixture @ sides.directions().astype(np.float32)
    return maths.concept_weights(directions, head.gain + head.gains, head.spill)
