"""Gives each clause its concept, which is a topic with a side, or else none."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from educe_jax.features.encoded import Encoded
from educe_jax.models.interface import Concepts, Params, Reasons
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import maths
from educe_jax.prototypes.leanings import Leanings, in_blocks
from educe_jax.prototypes.sides import Sides

_LEAST_CORRECTED = 0.5  # A corrected clause counts, even if its own leaning is weak or contrary.
_GRID = 2.0**12  # Amounts are multiples of one over this, so that their sums are exact.


class Reading(NamedTuple):
    """What is made of each clause, before the floors."""

    topic: Int[np.ndarray, " clauses"]
    side: Int[np.ndarray, " clauses"]
    strength: Float[np.ndarray, " clauses"]
    cosine: Float[np.ndarray, " clauses"]  # With its topic.
    lead: Float[np.ndarray, " clauses"]  # Of that cosine, over the next topic's.
    is_corrected: Bool[np.ndarray, " clauses"]


def read(topics: Params, sides: Sides, clauses: Encoded, leanings: Leanings) -> Reading:
    """`topics` is that part of the model's parameters."""
    used = "view", "centres", "offered", "fixed", "fixed_vectors"
    topics = jax.device_put({name: topics[name] for name in used})
    found = [
        _read_block(sides, topics, clauses.table[ids].astype(np.float32), own)
        for ids, own in zip(in_blocks(clauses.ids), in_blocks(leanings), strict=True)
    ]
    return Reading(*(np.concatenate(part)[: len(leanings)] for part in zip(*found, strict=True)))


def passes_floors(topics: Params, clauses: Encoded, reading: Reading) -> np.ndarray:
    weakest, farthest = topics["floors"]
    passes = (reading.strength > weakest) & (reading.cosine > farthest)
    return (clauses.ids > 0) & (passes | reading.is_corrected)


def reasons(topics: Params, clauses: Encoded, reading: Reading) -> Reasons:
    """A strength is in units of the typical training clause's. With no unit, each counts 1."""
    concept = topics["owners"][reading.topic, reading.side]
    concept = np.where(passes_floors(topics, clauses, reading), concept, -1)
    (typical,), counts = topics["typical"], concept >= 0
    strength = reading.strength.astype(float) / typical if typical else np.ones(len(counts))
    strength = counts * np.where(reading.is_corrected, strength.clip(_LEAST_CORRECTED), strength)
    text = clauses.text_of_word()
    counted = np.bincount(text[counts], minlength=len(clauses)).clip(1)
    return Reasons(concept, strength, np.ceil(strength / np.sqrt(counted[text]) * _GRID) / _GRID)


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


def floor(values: np.ndarray, clauses: Encoded, share: float, silent_texts: float) -> float:
    """What `share` of the clauses lie below, or less if too many texts would be silent."""
    readable = clauses.ids > 0
    best = np.full(len(clauses), -np.inf)
    np.maximum.at(best, clauses.text_of_word()[readable], values[readable])
    of_texts = np.quantile(best[best > -np.inf], silent_texts, method="lower")
    lowest = min(np.quantile(values[readable], min(share, 1)), of_texts)
    return float(lowest) - 1e-4  # Copies of one clause tie, and must not all fall.


@functools.partial(jax.jit, static_argnums=0)
def _read_block(sides: Sides, topics: Params, vectors: Array, leanings: Array) -> tuple[Array, ...]:
    def one(vector: Array, leaning: Array) -> tuple[Array, ...]:
        cosines = maths.topic_cosines(vector, topics["centres"], topics["view"])
        likeness = topics["fixed_vectors"] @ vector
        is_corrected = likeness.max() >= PrototypeConfig.paraphrase_cosine
        topic, side = topics["fixed"][jnp.where(is_corrected, likeness.argmax(), -1)]
        # A correction outweighs any cosine, and leaves its topic only the side that it names.
        favoured = cosines + 2 * (jnp.arange(len(cosines)) == topic)
        offered = jnp.where(
            side < 0, topics["offered"], jnp.arange(topics["offered"].shape[1]) == side
        )
        topic, side, strength = maths.choose_side(favoured, sides.strengths(leaning), offered)
        lead = cosines[topic] - cosines.at[topic].set(-1).max()
        return topic, side, strength, cosines[topic], lead, is_corrected

    with jax.default_matmul_precision("highest"):
        return jax.vmap(one)(vectors, leanings)
