"""Marks the few words of a clause whose terms add most to its leaning.

What the sentence encoder makes of the whole clause is not divided among its words. A filler
such as "the" is never marked, and a word that weighs far less is not marked in its place.
"""

import numpy as np
from jaxtyping import Float

from educe_jax.features.reader import Place
from educe_jax.prototypes.grammar import is_filler
from educe_jax.prototypes.reader import ClauseReader
from educe_jax.prototypes.terms import terms_by_word

_MOST_WORDS = 3
_LEAST_SHARE = 0.5  # Of the heaviest word's weight.


def marked_words(
    reader: ClauseReader, pushes: Float[np.ndarray, " terms"], place: Place
) -> list[Place]:
    """`pushes` is each term's weight for the clause's side. A pair's is shared by its two words."""
    excerpt, vocabulary = place["excerpt"], reader.vocabulary
    words = reader.tokenizer.words(excerpt)
    weights = np.zeros(len(words) + 1)  # The last stands for the start of the clause.
    for at, terms in enumerate(terms_by_word(words)):
        for term in terms:
            if (column := vocabulary.columns.get(term)) is not None:
                sharing = [at - 1, at] if " " in term else [at]
                weights[sharing] += pushes[column] * vocabulary.idf[column] / len(sharing)
    weights = weights[:-1] * [word[0].isalnum() or word[0] >= "\u2600" for word in words]
    least, spans = _LEAST_SHARE * weights.max(initial=0), reader.tokenizer.spans(excerpt)
    weights *= [not is_filler(word, reader.languages[0]) for word in words]
    heaviest = np.argsort(-weights, kind="stable")[: min(_MOST_WORDS, len(words) // 3 + 1)]
    return [
        {
            "excerpt": excerpt[start:end],
            "start": place["start"] + start,
            "end": place["start"] + end,
        }
        for start, end in (spans[at] for at in sorted(heaviest) if weights[at] > least)
    ]
