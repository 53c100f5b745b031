"""Raises the score that a sentence needs to get a concept, where that costs nothing.

Training only asks that the right prototype wins. If it saw few sentences that are beside the
point, the bar stays so low that "Kind regards" passes it, with whatever leaning it has by chance.
"""

import logging

import numpy as np

from educe_jax.legacy import output
from educe_jax.legacy.split import ConceptOf, Split
from educe_jax.models.decisions import Params

logger = logging.getLogger(__name__)

_BARS = (0.1, 0.2, 0.3, 0.4, 0.5)  # As shares of the median winning score.
_LEAST_KEPT = 0.75  # Of each concept's sentences.


def with_higher_bar(train: Split, validation: Split, params: Params, seeded: int) -> Params:
    """Goes up by steps until either split's score would fall. Seeds keep their own radius."""
    gate, head = params["gate"], params["head"]
    concepts, prototypes = len(head["output"]), len(gate["bias"])
    owner = np.append(np.where(head["owners"].any(1), head["owners"].argmax(1), -1), -1)

    def outcome(gate: Params) -> tuple[ConceptOf, np.ndarray]:
        """The training sentences' concepts, and the score on each split."""
        found, scores = [], []
        for split in (train, validation):
            found.append(owner[split.assign(gate, prototypes)])
            logits = output.logits(head, output.presence(found[-1], split.texts, concepts))
            scores.append(split.task.criterion(logits, split.texts.targets))
        return found[0], np.array(scores)

    def sizes(concept_of: ConceptOf) -> np.ndarray:
        return np.bincount(concept_of + 1, minlength=concepts + 1)[1:]

    before, least = outcome(gate)
    if not len(rows := np.flatnonzero(before >= seeded)):
        return params
    step = np.median(train.best_scores(gate, rows)) * (np.arange(prototypes) >= seeded)
    for bar in _BARS:
        higher = gate | {"bias": (gate["bias"] - bar * step).astype(np.float32)}
        after, scores = outcome(higher)
        if (scores < least).any() or (sizes(after) < _LEAST_KEPT * sizes(before)).any():
            break
        logger.debug("A sentence needs %s of the median score.", bar)
        params = params | {"gate": higher}
    return params
