"""Linear SVMs and ridge regression on features that are known only through their products.

With a cost of 1, these are scikit-learn's LinearSVC and LinearSVR with squared losses, which would
need the features as one matrix.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from educe_jax.evaluation.ngrams import Ngrams
from educe_jax.tasks import Logits, Targets

_RIDGE = 0.5  # 1 / (2 x cost).
_ROUNDS, _STEPS, _TOLERANCE = 12, 60, 0.01
_LABELS_AT_ONCE = 16

Columns = Float[np.ndarray, "examples labels"]


def predict(
    features: Ngrams, targets: Targets, weights: Float[np.ndarray, " known"], are_labels: bool
) -> Logits:
    """Learns from the first rows, which have the targets, and gives the outputs for the rest."""
    known, rest = features[: len(targets)], features[len(targets) :]
    centre = 0.5 if are_labels else targets.mean(0)
    scale = 0.5 if are_labels else np.where(targets.std(0) > 0, targets.std(0), 1)
    outputs, roots = [], np.sqrt(weights, dtype=np.float32)[:, None]

    def outputs_of(rows: Ngrams, amounts: Columns) -> Columns:
        return rows.similarities(known, amounts) + amounts.sum(0)  # The sum is the bias.

    goals = ((targets - centre) / scale).astype(np.float32)
    for start in range(0, targets.shape[1], _LABELS_AT_ONCE):
        own = np.ascontiguousarray(goals[:, start : start + _LABELS_AT_ONCE])
        amounts = _fit(lambda amounts: outputs_of(known, amounts), own, roots, are_labels)
        outputs.append(outputs_of(rest, amounts))
    return np.hstack(outputs) if are_labels else np.hstack(outputs) * scale + centre


def probe(
    vectors: Float[np.ndarray, "examples dimension"],
    targets: Targets,
    weights: Float[np.ndarray, " known"],
    are_labels: bool,
) -> Logits:
    """As `predict`, on dense vectors, where scikit-learn's own solvers are quick."""
    from sklearn.linear_model import Ridge  # Slow to import.
    from sklearn.svm import LinearSVC

    known, rest = np.split(vectors.astype(float), [len(targets)])
    if not are_labels:
        return Ridge(_RIDGE).fit(known, targets, weights).predict(rest).reshape(len(rest), -1)
    logits = np.tile(2.0 * targets[0] - 1, (len(rest), 1))
    for label in np.flatnonzero((targets != targets[0]).any(0)):
        svm = LinearSVC(dual=True, tol=0.1, random_state=0).fit(known, targets[:, label], weights)
        logits[:, label] = svm.decision_function(rest)
    return logits


def _fit(
    outputs_of: Callable[[Columns], Columns], goals: Columns, roots: Columns, has_margin: bool
) -> Columns:
    """Each example's share in the weights: ridge regression on those in the margin, repeated."""
    amounts, outputs, inside = np.zeros_like(goals), np.zeros_like(goals), np.ones_like(goals, bool)
    for _ in range(_ROUNDS):
        gate = roots * inside

        def system(x: Columns, gate: Columns = gate) -> Columns:
            return gate * outputs_of(gate * x) + _RIDGE * x

        start = gate * (goals - outputs) / _RIDGE if amounts.any() else amounts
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
