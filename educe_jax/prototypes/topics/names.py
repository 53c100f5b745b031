"""Names a topic, and lists a concept's keywords. Both are for people, and decide nothing."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from educe_jax.prototypes.topics.nouns import Phrase

_MOST_NOUNS, _KEYWORDS = 3, 10
_WORTH_NAMING = 0.15  # A further noun must add this share to the excerpts that the name covers.
_STEM_LETTERS = 5


def name(
    nouns: Sequence[Phrase], phrases: Sequence[Phrase], is_member: Bool[np.ndarray, " rows"]
) -> tuple[str, Bool[np.ndarray, " rows"]]:
    """The few nouns that between them stand in most of the topic's excerpts, and the rows with one.

    A noun covers all `phrases` of its stem, as "withdrawal" does "withdrew".
    """
    is_covered, chosen, candidates = np.zeros_like(is_member), list[Phrase](), list(nouns)
    while candidates and len(chosen) < _MOST_NOUNS:
        gains = [(is_member & ~is_covered)[noun.rows].sum() for noun in candidates]
        if chosen and max(gains) < max(_WORTH_NAMING * (is_member & is_covered).sum(), 2):
            break
        # A pair says more than one of its words that is a little commoner.
        lengths = np.array([len(noun.words) for noun in candidates])
        chosen.append(candidates[np.argmax(gains * lengths**0.3)])
        stems = _stems(chosen[-1])
        for twin in (phrase for phrase in phrases if stems & _stems(phrase)):
            is_covered[twin.rows] = True
        candidates = [noun for noun in candidates if not stems & _stems(noun)]
    listed = ", ".join(noun.written for noun in chosen)
    return listed if listed[1:2].isupper() else listed[0].upper() + listed[1:], is_covered


def keywords(phrases: Sequence[Phrase], concept_of: np.ndarray, concepts: int) -> list[list[str]]:
    """For each concept, the phrases with the best F1 as a sign of it. -1 stands for no concept."""
    phrases = [phrase for phrase in phrases if not phrase.is_proper]

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows[rows >= 0], minlength=concepts)

    hits = np.reshape([counts(concept_of[phrase.rows]) for phrase in phrases], (-1, concepts))
    scores = (hits - 0.5) / (hits.sum(1, keepdims=True) + counts(concept_of)).clip(1)
    ranked = np.argsort(-scores, axis=0, kind="stable")[:_KEYWORDS].T
    return [
        [phrases[at].written for at in best if hits[at, concept]]
        for concept, best in enumerate(ranked)
    ]


def _stems(phrase: Phrase) -> set[str]:
    return {word.partition("-")[0].removesuffix("s")[:_STEM_LETTERS] for word in phrase.words}
