"""What each excerpt adds to the output: its concept, if it has one, and its amount."""

import numpy as np

from educe_jax.runtime.decisions import Concepts, Reasons
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.prototypes.parameters import Topics
from educe_jax.runtime.prototypes.placing import Placed

_LEAST_CORRECTED = 0.5  # A corrected clause counts, even if its own leaning is weak or contrary.
_GRID = 2.0**12  # Amounts are multiples of one over this, so that their sums are exact.


def passes_floors(topics: Topics, clauses: Encoded, placed: Placed) -> np.ndarray:
    weakest, farthest = topics.floors
    passes = (placed.strength > weakest) & (placed.cosine > farthest)
    return (clauses.ids > 0) & (passes | placed.is_corrected)


def reasons_of(topics: Topics, clauses: Encoded, placed: Placed) -> Reasons:
    """A strength is in units of the typical training excerpt's. With no unit, each counts 1."""
    may_count = passes_floors(topics, clauses, placed) & ~topics.ignored[placed.topic]
    concept = np.where(may_count, topics.owners[placed.topic, placed.side], -1)
    (typical,), counts = topics.typical, concept >= 0
    strength = placed.strength.astype(float) / typical if typical else np.ones(len(counts))
    strength = counts * np.where(placed.is_corrected, strength.clip(_LEAST_CORRECTED), strength)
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
