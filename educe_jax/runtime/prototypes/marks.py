"""Marks the few words of an excerpt whose terms add most to its leaning, and their sentence.

What the sentence encoder makes of the whole excerpt is not divided among its words. A filler
such as "the" is never marked, and a word that weighs far less is not marked in its place.
"""

from typing import Any

import numpy as np
from jaxtyping import Float

from educe_jax.runtime.prototypes.excerpts import Cutting
from educe_jax.runtime.prototypes.grammar import is_filler
from educe_jax.runtime.prototypes.reader import ClauseReader
from educe_jax.runtime.prototypes.terms import Vocabulary, Words, terms_by_word
from educe_jax.runtime.reader import Place

_MOST_WORDS = 3
_LEAST_SHARE = 0.5  # Of the heaviest word's weight.


def of(reader: ClauseReader, pushes: Float[np.ndarray, " terms"], place: Place) -> dict[str, Any]:
    """`marked`, and for a passage its `sentence`. `pushes` is each term's weight for its side."""
    excerpt, marks = place["excerpt"], dict[str, Any]()
    words, spans = reader.tokenizer.words(excerpt), reader.tokenizer.spans(excerpt)
    weights = _weights(reader.vocabulary, pushes, words)

    def located(start: int, end: int) -> Place:
        offset = place["start"]
        return {"excerpt": excerpt[start:end], "start": offset + start, "end": offset + end}

    if reader.cutting is Cutting.PASSAGES:
        sentences, starts = reader.sentences(excerpt), np.array([start for start, _ in spans])
        inside = [(first <= starts) & (starts < last) for first, last in sentences]
        best = int(np.argmax([weights @ is_inside for is_inside in inside]))
        marks["sentence"], weights = located(*sentences[best]), weights * inside[best]
    least = _LEAST_SHARE * weights.max(initial=0)
    weights *= [not is_filler(word, reader.languages[0]) for word in words]
    heaviest = np.argsort(-weights, kind="stable")[: min(_MOST_WORDS, len(words) // 3 + 1)]
    return {
        "marked": [located(*spans[at]) for at in sorted(heaviest) if weights[at] > least]
    } | marks


def _weights(
    vocabulary: Vocabulary, pushes: Float[np.ndarray, " terms"], words: Words
) -> Float[np.ndarray, " words"]:
    """A pair's weight is shared by its two words. Punctuation has none."""
    weights, columns = [0.0] * (len(words) + 1), vocabulary.columns  # The last is the start.
    for at, terms in enumerate(terms_by_word(words)):
        for term in filter(columns.__contains__, terms):
            push = pushes.item(columns[term])
            if " " in term:
                weights[at - 1] += push / 2
                weights[at] += push / 2
            else:
                weights[at] += push
    return np.array(weights[:-1]) * [word[0].isalnum() or word[0] >= "\u2600" for word in words]
