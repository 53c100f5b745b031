"""Linear SVMs for labels, and ridge regression for values, one column of the targets at a time."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from jaxtyping import Float
from sklearn.exceptions import ConvergenceWarning

from educe_jax.config import machine
from educe_jax.data.examples import Weights
from educe_jax.evaluation.ngrams import Ngrams
from educe_jax.tasks import Logits, PerLabel, Regression, Targets

RIDGE = 0.5  # 1 / (2 x cost).
_ROUNDS, _STEPS, _TOLERANCE = 12, 60, 0.01
_LABELS_AT_ONCE = 16

Columns = Float[np.ndarray, "examples labels"]


def fit_each(
    estimator: Any, features: Any, targets: Targets, weights: Weights | None = None
) -> tuple[Float[np.ndarray, "features labels"], PerLabel]:
    """The slopes and the bias that one of scikit-learn's linear estimators finds."""
    goals, offset, scale = _standardised(targets)
    slopes = np.zeros((features.shape[1], targets.shape[1]), features.dtype)
    bias = goals[0].copy()  # It stays where a column is constant, which an estimator refuses.
    for label in np.flatnonzero((targets != targets[0]).any(0)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(features, goals[:, label], weights)
        slopes[:, label] = estimator.coef_.ravel() * scale[label]
        bias[label] = np.ravel(estimator.intercept_)[0]
    return slopes, offset + bias * scale


def predict(features: Ngrams, targets: Targets, weights: Weights) -> Logits:
    """Learns from the first rows, which have the targets, and gives the outputs for the rest.

    This is LinearSVC or LinearSVR, with squared losses and a cost of 1. Those would need the
    features as one matrix, and this needs only their products.
    """
    known, rest = features[: len(targets)], features[len(targets) :]
    goals, offset, scale = _standardised(targets)
    roots, has_margin = np.sqrt(weights, dtype=np.float32)[:, None], targets.dtype.kind != "f"

    def outputs_of(rows: Ngrams, amounts: Columns) -> Columns:
        return rows.similarities(known, amounts) + amounts.sum(0)  # The sum is the bias.

    def from_label(start: int) -> Columns:
        columns = np.ascontiguousarray(goals[:, start : start + _LABELS_AT_ONCE], np.float32)
        amounts = _fit(lambda amounts: outputs_of(known, amounts), columns, roots, has_margin)
        return outputs_of(rest, amounts)

    with ThreadPoolExecutor(machine.cores()) as pool:
        outputs = list(pool.map(from_label, range(0, targets.shape[1], _LABELS_AT_ONCE)))
    return offset + np.hstack(outputs) * scale


def _standardised(targets: Targets) -> tuple[Columns, PerLabel, PerLabel]:
    """Goals that one cost suits, and the offset and scale that take outputs back to logits."""
    if targets.dtype.kind != "f":
        return 2.0 * targets - 1, np.zeros(targets.shape[1]), np.ones(targets.shape[1])
    offset, scale = Regression().units(targets)
    return (targets - offset) / scale, offset, scale


def _fit(
    outputs_of: Callable[[Columns], Columns], goals: Columns, roots: Columns, has_margin: bool
) -> Columns:
    """Each example's share in the weights: ridge regression on those in the margin, repeated."""
    amounts, outputs, inside = np.zeros_like(goals), np.zeros_like(goals), np.ones_like(goals, bool)
    for _ in range(_ROUNDS):
        gate = roots * inside

        def system(x: Columns, gate: Columns = gate) -> Columns:
            return gate * outputs_of(gate * x) + RIDGE * x

        start = gate * (goals - outputs) / RIDGE if amounts.any() else amounts
        amounts = gate * _solve(system, gate * goals, start * (amounts != 0))
        outputs = outputs_of(amounts)
        before, inside = inside, (goals * outputs < 1) | (not has_margin)
        if (before != inside).sum() <= _TOLERANCE * inside.sum():
            break
    return amounts


def _solve(system: Callable[[Columns], Columns], right: Columns, start: Columns) -> Columns:
    """Conjugate gradients on all columns at once, which SciPy's cannot do."""
    solution, residual = start, right - system(start)
    direction, size = residual, (residual**2).sum(0)
    enough = _TOLERANCE**2 * (right**2).sum(0)
    for _ in range(_STEPS):
        if (size <= enough).all():
            break
        image = system(direction)
        step = size / np.maximum((direction * image).sum(0), 1e-20)
        solution, residual = solution + step * direction, residual - step * image
        before, size = size, (residual**2).sum(0)
        direction = residual + size / np.maximum(before, 1e-20) * direction
    return solution
