"""report.html, which needs no other file and no network."""

import functools
from typing import Any

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import legend, payload, samples, scripted, thumbnails, topics, verdict

_EFFECTS, _EXCERPTS, _MOST_PATCHES, _PATCHES_IN_ALL = 3, 4, 6, 200


def render(assessment: Assessment, metrics: dict[str, Any]) -> str:
    """`metrics` is all of metrics.json. The assessment is of its test split, if it has one."""
    breakdown, predictor = Breakdown(assessment), assessment.predictor
    items, scale = payload.items(breakdown), legend.scale(predictor)
    effects = {at: topics.effects(breakdown, at, _EFFECTS) for at in breakdown.ranked_concepts}
    largest = max((abs(effect.size) for listed in effects.values() for effect in listed), default=0)
    are_chances = predictor.task.has_labels and not scale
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
        effects=effects,
        full_bar=1 if are_chances or not largest else largest,
        legend=legend.entries(predictor),
        scale=scale,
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
