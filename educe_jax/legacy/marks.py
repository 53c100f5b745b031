"""Marks the few words of an excerpt that matter most.

They are those whose spelling leans most the concept's way, and those of its key phrases. What the
sentence encoder makes of the whole sentence is not divided among its words.
"""

from collections.abc import Sequence

import numpy as np

from educe_jax.legacy.reader import SentenceReader
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.reader import Place

_MOST_WORDS = 4
_LEAST_SHARE = 0.4  # Of the heaviest word's weight.
_KEYWORD = 0.35  # What standing in a key phrase adds, as a share of the heaviest leaning.


def marked_words(
    predictor: Predictor, reader: SentenceReader, places: Sequence[Place], concepts: Sequence[int]
) -> list[list[Place]]:
    """For each excerpt of the concept beside it, its marked words in order, with their places."""
    words = [reader.tokenizer.words(place["excerpt"]) for place in places]
    row_of = {word: row for row, word in enumerate({word for excerpt in words for word in excerpt})}
    leanings = reader.scorer.of_words(list(row_of))
    effects = predictor.weights / predictor.scale
    effects = effects - effects.mean(1, keepdims=True) * predictor.task.is_exclusive
    if predictor.task.has_labels:  # Words for the labels that it favours, not against the others.
        effects = np.where(effects >= effects.max(1, keepdims=True) / 2, np.abs(effects), 0)
    keywords = {
        concept: set(reader.tokenizer.words(" ".join(predictor.concept_notes[concept]["keywords"])))
        for concept in set(concepts)
    }
    marked = []
    for place, concept, excerpt in zip(places, concepts, words, strict=True):
        weights = (leanings[[row_of[word] for word in excerpt]] @ effects[concept]).clip(0)
        weights *= [word[0].isalnum() or word[0] >= "\u2600" for word in excerpt]  # No punctuation.
        weights = weights / (weights.max(initial=0) or 1)
        weights += [_KEYWORD * (word in keywords[concept] and len(word) > 2) for word in excerpt]
        heaviest = np.argsort(-weights.round(6), kind="stable")[
            : min(_MOST_WORDS, len(excerpt) // 3 + 1)
        ]
        chosen = sorted(at for at in heaviest if weights[at] > _LEAST_SHARE * weights.max())
        spans = reader.tokenizer.spans(place["excerpt"])
        marked.append([_word(place, *spans[at]) for at in chosen])
    return marked


def _word(place: Place, start: int, end: int) -> Place:
    offset = place["start"]
    return {"excerpt": place["excerpt"][start:end], "start": offset + start, "end": offset + end}
