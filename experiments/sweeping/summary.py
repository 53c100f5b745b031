"""Gathers finished runs, picks tuned settings on validation, and averages over seeds."""

import dataclasses
import json
import logging
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from educe_jax.errors import UserError
from experiments.sweeping.planning import Run
from experiments.sweeping.spec import Column, Row

logger = logging.getLogger(__name__)

Metrics = dict[str, Any]


class Estimate(NamedTuple):
    mean: float
    standard_error: float | None
    runs: int


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One configuration, with the metrics of its finished seeds by run folder."""

    name: str
    finished: dict[str, Metrics]
    is_outdated: bool = False  # Whether any of them had other code or data than there is now.

    @property
    def metrics(self) -> list[Metrics]:
        return list(self.finished.values())

    @property
    def score(self) -> Estimate | None:
        return estimate(map(validation_score, self.metrics))


@dataclasses.dataclass(frozen=True)
class Result:
    row: Row
    candidates: list[Candidate]

    @property
    def picked(self) -> Candidate:
        """The best on validation among those with most seeds, so that one lucky seed cannot win."""
        return max(self.candidates, key=lambda c: (c.score.runs, c.score.mean) if c.score else ())

    @property
    def best_run(self) -> Metrics | None:
        return max(self.picked.metrics, key=validation_score, default=None)


def collect(row: Row, runs: Sequence[Run]) -> Result:
    finished = [run for run in runs if run.metrics_file.exists()]
    candidates = []
    for name in row.candidates:
        seeds = [run for run in finished if run.candidate == name]
        # Files that are not at hand now cannot be compared, and need not be.
        is_outdated = any(run.stamp.items() - run.read_stamp().items() for run in seeds)
        candidates.append(
            Candidate(name, {run.folder.name: _read(run) for run in seeds}, is_outdated)
        )
    if any(candidate.is_outdated for candidate in candidates):
        logger.warning("%s was trained with other code or data, and is marked outdated.", row.label)
    return Result(row, candidates)


def validation_score(metrics: Metrics) -> float:
    return metrics["history"][metrics["best_epoch"] - 1]["score"]


def estimate(values: Iterable[float | None]) -> Estimate | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    error = statistics.stdev(known) / len(known) ** 0.5 if len(known) > 1 else None
    return Estimate(statistics.fmean(known), error, len(known))


def measure(column: Column, candidate: Candidate, results: Sequence[Result]) -> Estimate | None:
    """The column's figure in the units of metrics.json, or as a multiple of another row's mean."""
    values = [_value(column, metrics) for metrics in candidate.metrics]
    if not column.relative_to:
        return estimate(values)
    reference = next(result for result in results if result.row.label == column.relative_to)
    unit = estimate(_value(column, metrics) for metrics in reference.picked.metrics)
    if unit is None or unit.mean == 0:
        return None
    return estimate(value / unit.mean for value in values if value is not None)


def lookup(tree: Any, path: str) -> Any:
    """Follows keys and list positions separated by dots. None where the path ends early."""
    for key in path.split("."):
        if isinstance(tree, list):
            tree = {str(position): item for position, item in enumerate(tree)}
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def concepts_of(metrics: Metrics | None) -> list[Metrics]:
    return lookup(metrics, "test.concepts") or []


def _value(column: Column, metrics: Metrics) -> float | None:
    trees = [metrics]
    if column.best_concept_above is not None:
        trees = [c for c in concepts_of(metrics) if c["frequency"] >= column.best_concept_above]
    values = [value for tree in trees if (value := lookup(tree, column.path)) is not None]
    if not all(isinstance(value, int | float) for value in values):
        raise UserError(f"The column {column.title!r} needs a number, but {column.path} is not.")
    return max(values, default=None)


def _read(run: Run) -> Metrics:
    try:
        metrics = json.loads(run.metrics_file.read_bytes())
        validation_score(metrics)
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{run.metrics_file} is damaged. Delete its folder to retrain.") from error
    return metrics
