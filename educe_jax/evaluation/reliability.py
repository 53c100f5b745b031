"""Whether probabilities are honest, and what sending doubtful inputs to a person achieves."""

from typing import Any

import numpy as np

from educe_jax.data import splits
from educe_jax.data.examples import Examples
from educe_jax.runtime import review
from educe_jax.runtime.decisions import Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Flags, Logits, PerExample
from educe_jax.training import calibration

BINS = 10
_FOLDS = 5


def measure(
    predictor: Predictor, examples: Examples, encoded: Encoded, decision: Decision
) -> dict[str, Any]:
    """A split's `calibration`, `review` and `unfamiliar_share`, where they apply.

    On the very rows that fitted the calibration and the threshold, these are cross-fitted.
    """
    task, kept, target = predictor.task, predictor.review, predictor.settings.target_accuracy
    figures: dict[str, Any] = {}
    logits = decision.logits
    unfamiliar = np.zeros(len(examples), bool)
    if predictor.reports_doubt:
        unfamiliar = predictor.unfamiliar(examples.inputs, encoded)
        figures["unfamiliar_share"] = float(unfamiliar.mean())
    if not task.has_labels:
        return figures
    is_right = task.is_right(logits, predictor.thresholds, examples.targets)
    confidence = predictor.confidence(logits)
    backing = predictor.backing(decision, encoded) * ~unfamiliar
    automatic = review.is_automatic(confidence * backing, kept.threshold if kept else None)
    are_fitting_rows = kept is not None and kept.rows == review.fingerprint(examples.inputs)
    if are_fitting_rows and (predictor.calibrates or target is not None):
        confidence, automatic = _cross_fitted(predictor, examples, logits, is_right, backing)
    figures["calibration"] = calibration_error(confidence, is_right) | {
        "calibrated": predictor.calibrates,
        "cross_fitted": are_fitting_rows and predictor.calibrates,
    }
    if kept and target is not None:
        figures["review"] = _review(target, kept.threshold, automatic, is_right, are_fitting_rows)
    return figures


def calibration_error(confidence: PerExample, is_right: Flags) -> dict[str, Any]:
    """The expected calibration error: the mean gap between confidence and accuracy, over bins
    of equal width, weighted by their counts (Naeini et al. 2015). Empty bins are left out."""
    bin_of = np.minimum(confidence * BINS, BINS - 1).astype(int)
    bins = [
        {
            "confidence": float(confidence[inside].mean()),
            "accuracy": float(is_right[inside].mean()),
            "count": int(inside.sum()),
        }
        for inside in bin_of == np.unique(bin_of)[:, None]
    ]
    gaps = sum(row["count"] * abs(row["confidence"] - row["accuracy"]) for row in bins)
    return {"error": gaps / len(confidence), "bins": bins}


def expected_review(kept: review.Review, target: float) -> dict[str, Any]:
    """What a target would achieve, from the held-out answers that a model keeps.

    Each row is judged by a threshold found on the other folds.
    """
    fold = np.random.default_rng(0).permutation(len(kept.is_right)) % _FOLDS
    automatic = np.zeros(len(fold), bool)
    for held in fold == np.unique(fold)[:, None]:
        found = review.threshold(kept.confidence[~held], kept.is_right[~held], target)
        automatic[held] = review.is_automatic(kept.confidence[held], found)
    return _review(target, kept.reaching(target).threshold, automatic, kept.is_right, True)


def _cross_fitted(
    predictor: Predictor, examples: Examples, logits: Logits, is_right: Flags, backing: PerExample
) -> tuple[PerExample, Flags]:
    """Each row's confidence and whether it is automatic, as fitted on the other folds."""
    task, target = predictor.task, predictor.settings.target_accuracy
    fold = splits.folds_of_examples(examples, _FOLDS, stratified=False)
    confidence, automatic = predictor.confidence(logits), np.zeros(len(fold), bool)
    for held in fold == np.unique(fold)[:, None]:
        fitted = confidence
        if predictor.calibrates and not held.all():
            scaled = calibration.fit(task, logits[~held], examples.targets[~held])
            fitted = task.confidence(scaled(logits), scaled(predictor.thresholds))
        confidence[held], trusted = fitted[held], fitted * backing
        if target is not None:
            found = review.threshold(trusted[~held], is_right[~held], target)
            automatic[held] = review.is_automatic(trusted[held], found)
    return confidence, automatic


def _review(
    target: float, threshold: float | None, automatic: Flags, is_right: Flags, cross_fitted: bool
) -> dict[str, Any]:
    # Some folds may reach a target that all the rows together do not. The model then takes none.
    automatic = automatic & (threshold is not None)
    return {
        "target_accuracy": target,
        "threshold": threshold,
        "automatic_share": float(automatic.mean()),
        "automatic_accuracy": float(is_right[automatic].mean()) if automatic.any() else None,
        "cross_fitted": cross_fitted,
    }
