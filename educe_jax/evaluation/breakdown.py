"""A split's results taken apart: by label, by confusion, by concept and by row.

An effect is on one scale throughout: the change in a label's probability, or in a predicted value.
"""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from educe_jax.evaluation.assessment import Assessment, as_rows
from educe_jax.runtime.decisions import Decision
from educe_jax.runtime.predictor import Predictor

PerRow = Bool[np.ndarray, " examples"]

LARGE_ERRORS = 0.1  # In a regression, this share of the rows count as mistakes.
_SURE, _RULED_OUT, _FAR_OFF = 0.9, 0.1, 3.0
_ROWS_PER_EFFECT = 2_000


@dataclasses.dataclass(frozen=True, eq=False)
class Breakdown:
    assessment: Assessment

    @functools.cached_property
    def outputs(self) -> Float[np.ndarray, "examples labels"]:
        """Probabilities, or predicted values."""
        return self.assessment.predictor.task.link(self.assessment.decision.logits)

    @functools.cached_property
    def predicted(self) -> Bool[np.ndarray, "examples labels"]:
        """Only where there are labels."""
        predictor, logits = self.assessment.predictor, self.assessment.decision.logits
        return predictor.task.decide(logits, predictor.thresholds)

    @functools.cached_property
    def mistakes(self) -> PerRow:
        """Any wrong label; for regression, an error among the split's largest."""
        if (targets := self.assessment.label_targets) is not None:
            return (self.predicted != targets).any(1)
        return self._errors > np.quantile(self._errors, 1 - LARGE_ERRORS)

    @functools.cached_property
    def confidence(self) -> Float[np.ndarray, " examples"] | None:
        if self.assessment.label_targets is None:
            return None
        return self.assessment.predictor.confidence(self.assessment.decision.logits)

    @functools.cached_property
    def suspects(self) -> list[int]:
        """The rows whose given label the model most firmly contradicts, the firmest first."""
        if (targets := self.assessment.label_targets) is None:
            doubt = self._errors
            is_suspect = doubt > _FAR_OFF**2 * doubt.mean()
        else:
            doubt = np.where(targets, 0, self.outputs).max(1)
            given = np.where(targets, self.outputs, 0).max(1)
            is_suspect = self.mistakes & (doubt >= _SURE) & (given <= _RULED_OUT)
            # Where it doubts a whole label, or more rows than it finds, the fault is the model's.
            doubted, found = targets[is_suspect].sum(0), (self.predicted & (targets > 0)).sum(0)
            is_unlearnt = (doubted == targets.sum(0)) | (doubted > np.maximum(found, 1))
            is_suspect &= ~targets[:, is_unlearnt].any(1)
        return [row for row in np.argsort(-doubt, kind="stable").tolist() if is_suspect[row]]

    @functools.cached_property
    def by_label(self) -> list[dict[str, Any]]:
        """Per label or column. A ratio of nothing to nothing is None."""
        predictor, targets = self.assessment.predictor, self.assessment.examples.targets
        columns: dict[str, Any] = {"index": range(targets.shape[1]), "label": predictor.labels}
        if predictor.task.has_labels:
            said = predictor.task.decide(self.assessment.margins, 0 * predictor.thresholds)
            hits, made, support = (said & (targets > 0)).sum(0), said.sum(0), targets.sum(0)
            columns["precision"], columns["recall"] = _ratios(hits, made), _ratios(hits, support)
            columns |= {"hits": hits.tolist(), "made": made.tolist(), "support": support.tolist()}
        else:
            errors = self.outputs - targets
            columns["error"], columns["bias"] = np.sqrt((errors**2).mean(0)), errors.mean(0)
            columns["spread"] = targets.std(0)
        return as_rows(columns)

    @functools.cached_property
    def confusions(self) -> list[tuple[int, int, int]]:
        """A label that was missed, one that was wrongly given, and how often: commonest first."""
        if (targets := self.assessment.label_targets) is None:
            return []
        missed, extra = (targets > 0) & ~self.predicted, self.predicted & (targets == 0)
        counts = (missed.T.astype(float) @ extra).astype(int)
        pairs = [(i, j, int(counts[i, j])) for i, j in np.argwhere(counts).tolist()]
        return sorted(pairs, key=lambda pair: -pair[2])

    @functools.cached_property
    def effects(self) -> Float[np.ndarray, "concepts labels"]:
        """The mean of output(with the concept) - output(without it), over the rows that have it.

        For a concept that no row has, over all rows.
        """
        predictor, decision = self.assessment.predictor, self.assessment.decision
        link, effects = predictor.task.link, []
        for amounts, weights in zip(decision.amounts.T, predictor.weights, strict=True):
            rows = np.flatnonzero(amounts) if amounts.any() else np.arange(len(amounts))
            rows = rows[:: len(rows) // _ROWS_PER_EFFECT + 1]
            without = decision.logits[rows] - amounts[rows, None] * weights
            logits = decision.logits[rows] if amounts.any() else without + weights
            effects.append((link(logits) - link(without)).mean(0))
        return np.array(effects)

    @functools.cached_property
    def ranked_concepts(self) -> list[int]:
        """By importance: how often a concept occurs, times its largest effect. Other is last."""
        if (found := self.assessment.decision.concepts) is None:
            return []
        size = np.abs(self.effects / self._spread).max(1)
        importance = found.present.mean(0) * size
        return np.lexsort([-importance, self.assessment.predictor.are_unnamed]).tolist()

    def main_effects(self, concept: int, most: int) -> list[tuple[int, float]]:
        """The labels that a concept moves most. Of two classes, only the one that it favours."""
        effects, task = self.effects[concept], self.assessment.predictor.task
        sizes = np.abs(effects / self._spread)
        order = np.argsort(-sizes, kind="stable").tolist()
        if task.is_exclusive:
            order = list(dict.fromkeys([int(effects.argmax()), *order]))
            most = 1 if len(order) == 2 else most
        least = sizes[order[0]] / 12
        return [(label, float(effects[label])) for label in order[:most] if sizes[label] >= least]

    def patterns(self) -> list[dict[str, Any]]:
        return pattern_table(self.assessment.predictor, self.assessment.decision, self.mistakes)

    @functools.cached_property
    def _spread(self) -> np.ndarray:
        """What makes a regression's columns comparable."""
        targets = self.assessment.examples.targets
        if self.assessment.label_targets is not None:
            return np.ones(targets.shape[1])
        return np.where(targets.std(0) > 0, targets.std(0), 1)

    @functools.cached_property
    def _errors(self) -> Float[np.ndarray, " examples"]:
        return (((self.outputs - self.assessment.examples.targets) / self._spread) ** 2).mean(1)


def pattern_table(
    predictor: Predictor, decision: Decision, mistakes: PerRow | None = None
) -> list[dict[str, Any]]:
    """Each set of concepts met, commonest first, with its mean answer and any share of mistakes."""
    rows_with = collections.defaultdict(list)
    for row, amounts in enumerate(decision.amounts):
        rows_with[tuple(np.flatnonzero(amounts).tolist())].append(row)
    table = []
    for pattern, rows in sorted(rows_with.items(), key=lambda item: -len(item[1])):
        (prediction,) = predictor.predictions(decision.logits[rows].mean(0, keepdims=True))
        table.append({"concepts": list(pattern), "prediction": prediction, "support": len(rows)})
        if mistakes is not None:
            table[-1]["mistakes"] = mistakes[rows].mean()
    return table


def _ratios(parts: np.ndarray, wholes: np.ndarray) -> Sequence[float | None]:
    return [part / whole if whole else None for part, whole in zip(parts, wholes, strict=True)]
