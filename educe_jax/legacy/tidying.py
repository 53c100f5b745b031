"""Merges the prototypes that are alike, and drops those that are weightless, filler or markup."""

from collections.abc import Sequence

import numpy as np
import regex
from jaxtyping import Bool, Float, Int
from scipy import sparse

from educe_jax.legacy import clustering, output
from educe_jax.legacy.split import ConceptOf, Split, sample_members
from educe_jax.models.decisions import Params

Owners = Int[np.ndarray, " prototypes"]  # Each one's concept, or -1.
PerConcept = Float[np.ndarray, " concepts"]

_LEAST_WORTH = 2.0  # Nats of the training loss. A concept of no use earns about one by chance.
_FILLER_WORTHS, _FILLER_ALONE, _COST_OF_DROPPING = (0.35, 0.15, 0.06), 0.3, 0.05
_SAME_TOPIC, _SAME_EFFECT = 0.8, 0.8  # Cosines.
_SAME_SIZE, _COST_OF_MERGING = 0.75, 0.05  # The smaller effect over the larger; validation errors.
_LEAST_LETTERS = 0.5
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{Extended_Pictographic}]|\S*(?:://|=)\S*")


def owners(
    train: Split,
    validation: Split,
    sentences: Sequence[str],
    params: Params,
    seeded: int,
    min_effect: float,
) -> Owners:
    """After the seeded concepts, the most useful come first."""
    count = len(params["head"]["output"])
    prototype_of, held_out = (split.assign(params["gate"], count) for split in (train, validation))
    members = sample_members(prototype_of, count)

    def errors(owner: Owners) -> float:
        owned = np.append(owner, -1)
        refitted = train.fit_output(owned[prototype_of], owner.max() + 1)
        return validation.errors(refitted, owned[held_out])

    # A sentence that defines a film says more than one that mentions it, and that may be needed.
    merged = _merged(train, prototype_of, members, seeded, same_size=0)
    if errors(merged) > errors(np.arange(count)) + _COST_OF_MERGING:
        merged = _merged(train, prototype_of, members, seeded, _SAME_SIZE)
    concept_of = np.append(merged, -1)[prototype_of]
    head = train.fit_output(concept_of, count)
    present = output.presence(concept_of, train.texts, count)
    worth = output.worth(train.task, head, present, train.texts)
    size = np.abs(train.effects(head)).max(1)
    typical = size @ worth.clip(0) / max(worth.clip(0).sum(), 1e-9)
    # Where the texts are few or the labels hard, no concept can earn much.
    useful = (worth >= min(_LEAST_WORTH, worth.mean() / 8)) & (size >= min_effect * typical)
    useful &= [_is_wording([sentences[row] for row in rows]) for rows in members]

    # Sentences that back each other up each look like filler, so validation must agree.
    fullest = _numbered(useful, worth, seeded)[merged]
    most = errors(fullest) + _COST_OF_DROPPING
    leaner = (useful & ~_is_filler(present, worth, share) for share in _FILLER_WORTHS)
    candidates = (_numbered(kept, worth, seeded)[merged] for kept in leaner)
    return next((owner for owner in candidates if errors(owner) <= most), fullest)


def _merged(
    train: Split, prototype_of: ConceptOf, members: list[np.ndarray], seeded: int, same_size: float
) -> Owners:
    """For each prototype, the first with much the same topic and effect."""
    count = len(members)
    effects = train.effects(train.fit_output(prototype_of, count))
    topics = clustering.unit(np.array([train.vectors(rows).sum(0) for rows in members]))
    directions = clustering.unit(effects)
    alike = (topics @ topics.T > _SAME_TOPIC) & (directions @ directions.T > _SAME_EFFECT)
    sizes = np.linalg.norm(effects, axis=1)
    alike &= np.minimum.outer(sizes, sizes) >= same_size * np.maximum.outer(sizes, sizes)
    if train.task.is_exclusive:
        alike &= effects.argmax(1) == effects.argmax(1)[:, None]
    owner = np.arange(count)
    for later in range(seeded, count):
        earlier = np.flatnonzero(alike[later, :later] & (owner[:later] == np.arange(later)))
        owner[later] = earlier[0] if len(earlier) else later
    return owner


def _numbered(useful: Bool[np.ndarray, " concepts"], worth: PerConcept, seeded: int) -> Owners:
    ranked = [c for c in np.argsort(-worth, kind="stable") if c >= seeded and useful[c]]
    kept = [*range(seeded), *ranked] or [worth.argmax()]
    number = np.full(len(worth), -1)
    number[kept] = np.arange(len(kept))
    return number


def _is_filler(present: sparse.csr_array, worth: PerConcept, share: float) -> np.ndarray:
    """Like "Can you help?": seldom a text's only concept, and worth under `share` of the usual."""
    uses, alone = present.sum(0), present.T @ (present.sum(1) == 1)
    is_slight = worth * uses.sum() < share * worth.sum() * uses
    # In long texts no concept stands alone, and slight ones add up.
    return is_slight & (alone < _FILLER_ALONE * uses) & (alone.sum() > uses.sum() / 4)


def _is_wording(excerpts: Sequence[str]) -> bool:
    """Rather than markup, links, numbers or punctuation."""
    shares = [len(_NOT_A_LETTER.sub("", text)) / max(len(text), 1) for text in excerpts]
    return bool(shares) and bool(np.median(shares) >= _LEAST_LETTERS)
