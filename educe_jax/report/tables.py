"""The numbers behind the page's tables."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.report import samples
from educe_jax.tasks import Labelling

MAX_SIDE = 100  # A larger matrix would be neither legible nor light enough to send.
SHADES = 6


class HeatMap(NamedTuple):
    """Each cell is a value with its shade, from -SHADES to SHADES."""

    columns: list[int]
    rows: dict[int, list[tuple[float, int]]]
    is_partial: bool


def label_scores(assessment: Assessment) -> list[dict[str, Any]]:
    """Per label or column. A ratio of nothing to nothing is None."""
    predictor, targets = assessment.predictor, assessment.examples.targets
    columns: dict[str, Any] = {"label": predictor.labels}
    if isinstance(predictor.task, Labelling):
        predicted = _predicted(assessment)
        hits, made, support = (predicted & (targets > 0)).sum(0), predicted.sum(0), targets.sum(0)
        columns["precision"], columns["recall"] = _ratios(hits, made), _ratios(hits, support)
        columns["f1"], columns["support"] = _ratios(2 * hits, made + support), support.tolist()
    else:
        errors = predictor.task.link(assessment.decision.logits) - targets
        columns["mse"], columns["mae"] = (errors**2).mean(0), np.abs(errors).mean(0)
        columns["bias"], columns["variance"] = errors.mean(0), targets.var(0)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def heat_maps(assessment: Assessment) -> dict[str, HeatMap]:
    """Whichever apply of `confusion`, `frequency` and `weights`."""
    predictor, found = assessment.predictor, assessment.decision.concepts
    targets, maps = assessment.label_targets, {}
    support = np.ones(len(predictor.labels)) if targets is None else targets.sum(0, float)
    labels = _commonest(support)
    if predictor.task.is_exclusive:
        counts = _confusion(assessment)
        # The root lets rare confusions show beside the diagonal.
        strength = np.sqrt(counts / np.maximum(support, 1)[:, None])
        maps["confusion"] = _heat_map(counts, strength, labels, labels)
    if found is None:
        return maps
    concepts, weights = _commonest(found.present.sum(0)), predictor.weights / predictor.scale
    strength = weights / (np.abs(weights).max() or 1)
    maps["weights"] = _heat_map(predictor.weights, strength, concepts, labels)
    if targets is not None:
        shares = found.present.T.astype(float) @ targets / np.maximum(support, 1)
        maps["frequency"] = _heat_map(shares, shares, concepts, labels)
    return maps


def commonest_confusions(assessment: Assessment, count: int) -> list[tuple[int, int, int]]:
    """The true class, the predicted class, and how often: hard to spot in a large matrix."""
    if not assessment.predictor.task.is_exclusive:
        return []
    counts = _confusion(assessment)
    pairs = [(i, j, counts[i, j]) for i, j in np.argwhere(counts).tolist() if i != j]
    return sorted(pairs, key=lambda pair: -pair[2])[:count]


def patterns(assessment: Assessment) -> list[dict[str, Any]]:
    """Each set of concepts met, commonest first, with its prediction and share of mistakes."""
    decision, rows_with = assessment.decision, collections.defaultdict(list)
    assert decision.concepts is not None
    for row, present in enumerate(decision.concepts.present):
        rows_with[present.tobytes()].append(row)
    groups = sorted(rows_with.values(), key=len, reverse=True)
    wrong = samples.mistakes(assessment, decision.logits, assessment.examples.targets)
    predicted = assessment.predictor.predictions(decision.logits[[rows[0] for rows in groups]])
    return [
        {
            "concepts": np.flatnonzero(decision.concepts.present[rows[0]]).tolist(),
            "prediction": prediction,
            "support": len(rows),
            "mistakes": wrong[rows].mean(),
        }
        for rows, prediction in zip(groups, predicted, strict=True)
    ]


def _predicted(assessment: Assessment) -> np.ndarray:
    predictor = assessment.predictor
    assert isinstance(predictor.task, Labelling)
    return predictor.task.decide(assessment.decision.logits, predictor.thresholds)


def _confusion(assessment: Assessment) -> np.ndarray:
    return (assessment.examples.targets.T.astype(float) @ _predicted(assessment)).astype(int)


def _ratios(parts: np.ndarray, wholes: np.ndarray) -> Sequence[float | None]:
    return [part / whole if whole else None for part, whole in zip(parts, wholes, strict=True)]


def _commonest(counts: np.ndarray) -> list[int]:
    return sorted(np.argsort(-counts, kind="stable")[:MAX_SIDE].tolist())


def _heat_map(
    values: np.ndarray, strength: np.ndarray, rows: list[int], columns: list[int]
) -> HeatMap:
    shades = np.rint(strength * SHADES).astype(int)
    cells = {
        row: list(zip(values[row, columns].tolist(), shades[row, columns].tolist(), strict=True))
        for row in rows
    }
    return HeatMap(columns, cells, is_partial=max(values.shape) > MAX_SIDE)
