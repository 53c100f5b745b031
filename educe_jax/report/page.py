"""report.html, which needs no other file and no network."""

import functools
from typing import Any

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.features.photos.reader import PhotoReader
from educe_jax.report import (
    legend,
    payload,
    samples,
    scripted,
    thumbnails,
    topics,
    verdict,
)

_EXCERPTS, _PATCHES_IN_ALL = 4, 200


def render(assessment: Assessment, metrics: dict[str, Any]) -> str:
    """`metrics` is all of metrics.json. The assessment is of its test split, if it has one."""
    breakdown, predictor = Breakdown(assessment), assessment.predictor
    items = payload.items(breakdown)
    return scripted.fill(
        "page.html",
        "report.js",
        predictor,
        {"items": items},
        metrics=metrics,
        scores=metrics["test" if "test" in metrics else "validation"],
        verdict=verdict.of(breakdown, metrics),
        figure=functools.partial(verdict.figure, predictor.task),
        breakdown=breakdown,
        items=items,
        exhibits=_exhibits(assessment),
        full_bar=_full_bar(breakdown),
        legend=legend.entries(predictor),
        scale=legend.scale(predictor),
        topics=topics.commonest_first(assessment),
        misfits=topics.misfits(assessment),
    )


def _exhibits(assessment: Assessment) -> list[list[str]]:
    """For each concept, some of its excerpts, or pictures of its regions."""
    reader, found = assessment.predictor.reader, assessment.decision.concepts
    if found is None:
        return []
    if not isinstance(reader, PhotoReader):
        # Beside a topic's examples, typical clauses would only repeat them.
        has_examples = assessment.decision.reasons is not None
        return samples.concept_excerpts(assessment, _EXCERPTS, typical=not has_examples)
    paths, opened = assessment.examples.inputs, functools.cache(thumbnails.reduced)
    count = min(max(_PATCHES_IN_ALL // found.present.shape[1], 1), 6)
    return [
        [
            thumbnails.patch(opened(paths[r]), found.start[r, concept], reader.backbone.grid)
            for r in rows
        ]
        for concept, rows in enumerate(samples.rows_by_concept(assessment, count))
    ]


def _full_bar(breakdown: Breakdown) -> float:
    """The effect that fills a bar: certainty, or on a scale the largest effect there is."""
    predictor = breakdown.assessment.predictor
    if scale := legend.scale(predictor):
        return float(np.abs(breakdown.effects @ scale.values).max()) or 1.0
    if predictor.task.has_labels or not predictor.has_concepts:
        return 1.0
    return float(np.abs(breakdown.effects).max()) or 1.0
