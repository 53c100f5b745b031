"""Gives each clause its concept, which is a topic with a side, or else none."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.features.encoded import Encoded
from educe_jax.models.decisions import Concepts, Reasons
from educe_jax.prototypes.parameters import Topics

_LEAST_CORRECTED = 0.5  # A corrected clause counts, even if its own leaning is weak or contrary.
_GRID = 2.0**12  # Amounts are multiples of one over this, so that their sums are exact.


class Reading(NamedTuple):
    """What is made of each clause, before the floors."""

    topic: Int[np.ndarray, " clauses"]
    side: Int[np.ndarray, " clauses"]
    strength: Float[np.ndarray, " clauses"]
    cosine: Float[np.ndarray, " clauses"]  # With the nearest topic.
    lead: Float[np.ndarray, " clauses"]  # Of its topic's fit, over the next one's.
    is_corrected: Bool[np.ndarray, " clauses"]


def passes_floors(topics: Topics, clauses: Encoded, reading: Reading) -> np.ndarray:
    weakest, farthest = topics.floors
    passes = (reading.strength > weakest) & (reading.cosine > farthest)
    return (clauses.ids > 0) & (passes | reading.is_corrected)


def reasons(topics: Topics, clauses: Encoded, reading: Reading) -> Reasons:
    """A strength is in units of the typical training excerpt's. With no unit, each counts 1."""
    may_count = passes_floors(topics, clauses, reading) & ~topics.ignored[reading.topic]
    concept = np.where(may_count, topics.owners[reading.topic, reading.side], -1)
    (typical,), counts = topics.typical, concept >= 0
    strength = reading.strength.astype(float) / typical if typical else np.ones(len(counts))
    strength = counts * np.where(reading.is_corrected, strength.clip(_LEAST_CORRECTED), strength)
    text = clauses.text_of_word()
    counted = np.bincount(text[counts], minlength=len(clauses)).clip(1)
    amount = strength / counted[text] ** float(topics.dilution[0])
    return Reasons(concept, strength, np.ceil(amount * _GRID) / _GRID)


def by_text(found: Reasons, clauses: Encoded, count: int) -> tuple[Concepts, np.ndarray]:
    """Each concept's strongest clause in each text, and its amount there."""
    rows = np.flatnonzero(found.concept >= 0)
    rows = rows[np.argsort(-found.strength[rows], kind="stable")]
    text, concept = clauses.text_of_word()[rows], found.concept[rows]
    amounts, start = np.zeros((len(clauses), count)), np.zeros((len(clauses), count), np.int32)
    np.add.at(amounts, (text, concept), found.amount[rows])
    first = np.unique(text * count + concept, return_index=True)[1]
    start[text[first], concept[first]] = rows[first] - clauses.offsets[text[first]]
    present = amounts > 0
    return Concepts(present, start, start + present, present), amounts
