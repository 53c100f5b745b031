"""Topics and concepts on one split: how often each is a reason, its effect, and its fit."""

import collections
from typing import NamedTuple

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import legend, wording
from educe_jax.runtime.encoded import unit

_FEW_EXCERPTS, _OTHERS_TO_BEAT = 8, 0.9


class Topic(NamedTuple):
    name: str
    frequency: float  # The share of texts in which it is a reason.
    shares: dict[int, float]  # By concept: its share of those reasons.
    is_unnamed: bool


class Effect(NamedTuple):
    label: str | None  # None for the rating, on a scale.
    size: float
    shown: str


def effects(breakdown: Breakdown, concept: int, most: int) -> list[Effect]:
    """What a concept moves most: the rating, some labels' chances, or some values."""
    predictor = breakdown.assessment.predictor
    if scale := legend.scale(predictor):
        size = float(breakdown.effects[concept] @ scale.values)
        return [Effect(None, size, wording.effect(size, is_chance=False))]
    return [
        Effect(predictor.labels[label], size, wording.effect(size, predictor.task.has_labels))
        for label, size in breakdown.main_effects(concept, most)
    ]


def commonest_first(assessment: Assessment) -> list[Topic]:
    """A topic is a reason in a text that has one of its concepts."""
    predictor, entries = assessment.predictor, legend.entries(assessment.predictor)
    members = collections.defaultdict(list)
    for concept, entry in sorted(enumerate(entries), key=lambda pair: pair[1].colour):
        if entry.topic is not None and assessment.decision.amounts[:, concept].any():
            members[entry.topic].append(concept)
    topics = []
    for topic, concepts in members.items():
        present = assessment.decision.amounts[:, concepts] > 0
        shares = dict(zip(concepts, present.sum(0) / present.sum(), strict=True))
        # A topic named "Will be back" needs its other side's name, or its bar would mislead.
        names = [predictor.concept_names[concept] for concept in concepts]
        title = topic if all(name.startswith(topic) for name in names) else " / ".join(names)
        topics.append(Topic(title, present.any(1).mean(), shares, entries[concepts[0]].is_unnamed))
    return sorted(topics, key=lambda topic: -topic.frequency)


def misfits(assessment: Assessment) -> dict[int, float]:
    """The concepts most of whose excerpts are unlike their examples, with that share.

    The bar is set by the other excerpts, since passages have far lower cosines than clauses.
    """
    model, encoded, reasons = assessment.predictor, assessment.encoded, assessment.decision.reasons
    if reasons is None:
        return {}
    vectors, shares = encoded.table[encoded.ids].astype(np.float32), {}
    for concept, note in enumerate(model.notes):
        is_member = reasons.concept == concept
        has_enough = min(is_member.sum(), (~is_member).sum()) >= _FEW_EXCERPTS
        if has_enough and note["examples"] and not model.are_unnamed[concept]:
            examples = unit(model.reader.encode(note["examples"]).means())
            cosines = (vectors @ examples.T).max(1)
            bar = np.quantile(cosines[~is_member], _OTHERS_TO_BEAT)
            shares[concept] = float(np.mean(cosines[is_member] < bar))
    return {concept: share for concept, share in shares.items() if share > 0.5}
