"""report.html, which needs no other file and no network."""

import functools
from typing import Any

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import legend, payload, samples, scripted, thumbnails, topics, verdict

_EXCERPTS, _MOST_PATCHES, _PATCHES_IN_ALL = 4, 6, 200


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
        exhibits=functools.partial(_exhibits, assessment),
        full_bar=_full_bar(breakdown),
        legend=legend.entries(predictor),
        scale=legend.scale(predictor),
        topics=topics.commonest_first(assessment),
        misfits=topics.misfits(assessment),
    )


def _exhibits(assessment: Assessment, concept: int) -> list[str]:
    """Some of its excerpts, or pictures of its regions."""
    predictor = assessment.predictor
    if not predictor.settings.reads_photos:
        return samples.typical_excerpts(assessment, concept, _EXCERPTS)
    count = np.clip(_PATCHES_IN_ALL // len(predictor.concept_names), 1, _MOST_PATCHES)
    places = samples.typical_places(assessment, concept)[:count]
    return [thumbnails.patch(path, place["box"]) for path, place in places]


def _full_bar(breakdown: Breakdown) -> float:
    """The effect that fills a bar: certainty, or on a scale the largest effect there is."""
    predictor = breakdown.assessment.predictor
    if scale := legend.scale(predictor):
        return float(np.abs(breakdown.effects @ scale.values).max()) or 1.0
    if predictor.task.has_labels or not predictor.has_concepts:
        return 1.0
    return float(np.abs(breakdown.effects).max()) or 1.0
