"""A prototype model's topics on one split: how often each comes up, and whether its clauses fit."""

import collections
from typing import NamedTuple

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.report import legend
from educe_jax.runtime.prototypes.predictor import PrototypePredictor

# The cosine of centred vectors above which two clauses are plainly about the same thing.
_ALIKE = 0.45
_FEW_CLAUSES = 8


class Topic(NamedTuple):
    name: str
    frequency: float  # The share of texts that mention it.
    shares: dict[int, float]  # By concept: its share of the topic's mentions.


def commonest_first(assessment: Assessment) -> list[Topic]:
    """A mention is a text that has one of the topic's concepts."""
    entries, found = legend.entries(assessment.predictor), assessment.decision.concepts
    members = collections.defaultdict(list)
    for concept, entry in sorted(enumerate(entries), key=lambda pair: pair[1].colour):
        if entry.topic is not None and found and found.present[:, concept].any():
            members[entry.topic].append(concept)
    topics = []
    for name, concepts in members.items():
        assert found is not None
        present = found.present[:, concepts]
        shares = dict(zip(concepts, (present.sum(0) / present.sum()).tolist(), strict=True))
        # A topic named "Will be back" needs its other side's name, or its bar would mislead.
        names = [assessment.predictor.concept_names[concept] for concept in concepts]
        title = name if all(own.startswith(name) for own in names) else " / ".join(names)
        topics.append(Topic(title, float(present.any(1).mean()), shares))
    return sorted(topics, key=lambda topic: -topic.frequency)


def misfits(assessment: Assessment) -> dict[int, float]:
    """The concepts most of whose clauses are like none of their examples, with that share."""
    model, encoded, reasons = assessment.predictor, assessment.encoded, assessment.decision.reasons
    if not isinstance(model, PrototypePredictor) or reasons is None:
        return {}
    shares = {}
    for concept, note in enumerate(model.notes):
        clauses = encoded.table[encoded.ids[reasons.concept == concept]].astype(np.float32)
        if len(clauses) >= _FEW_CLAUSES and note["examples"] and not model.are_unnamed[concept]:
            cosines = clauses @ model.reader.vectors(note["examples"]).T
            shares[concept] = float(np.mean(cosines.max(1) < _ALIKE))
    return {concept: share for concept, share in shares.items() if share > 0.5}
