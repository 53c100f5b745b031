"""The words that set each concept apart, and how well they hang together."""

import collections
import itertools
import math
from collections.abc import Sequence

import numpy as np

from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.predictor import Predictor

Texts = Sequence[Sequence[str]]


def concept_keywords(texts: Texts, concepts: Concepts, count: int = 10) -> list[list[str]]:
    """For each concept, the words that add most to its excerpts' divergence from all the text."""
    everywhere = collections.Counter(itertools.chain.from_iterable(texts))
    keywords = []
    for concept, present in enumerate(concepts.present.T):
        start, stop = concepts.start[:, concept], concepts.stop[:, concept]
        excerpts = (texts[row][start[row] : stop[row]] for row in np.flatnonzero(present).tolist())
        inside = collections.Counter(itertools.chain.from_iterable(excerpts))
        share = inside.total() / max(everywhere.total(), 1)
        # Discounting by the base rate keeps out common words that are only a little commoner here.
        gain = {
            word: times * (math.log(times / everywhere[word] / share) - _discount(share))
            for word, times in inside.items()
            if any(map(str.isalnum, word)) or not word.isascii()
        }
        keywords.append(sorted(gain, key=lambda word: (-gain[word], word))[:count])
    return keywords


def automatic_names(
    predictor: Predictor, inputs: Sequence[str], concepts: Concepts
) -> tuple[str, ...]:
    """Three keywords each. A concept of photos is named after the label that it favours."""
    if not predictor.settings.reads_photos:
        texts = [predictor.reader.tokenizer.words(text) for text in inputs]
        names = [" / ".join(words) for words in concept_keywords(texts, concepts, 3)]
    else:
        names = [f"sign of {predictor.labels[label]}" for label in predictor.weights.argmax(1)]
    for concept in np.flatnonzero(~concepts.present.any(0)):
        names[concept] = "unused"
    return tuple(
        name if name and names.count(name) == 1 else f"{name} #{i}".strip()
        for i, name in enumerate(names)
    )


def coherence(keywords: Sequence[Sequence[str]], texts: Texts) -> list[float | None]:
    """Mean NPMI over each concept's pairs of keywords: above 0 if they meet more than by chance.

    One is added to the counts, as otherwise rare words that never meet in a small sample score -1.
    """
    rows_with: dict[str, set[int]] = {word: set() for words in keywords for word in words}
    for row, words in enumerate(texts):
        for word in rows_with.keys() & words:
            rows_with[word].add(row)

    def npmi(first: str, second: str) -> float:
        both = len(rows_with[first] & rows_with[second]) + 1
        by_chance = len(rows_with[first]) * len(rows_with[second]) / len(texts) + 1
        return math.log(both / by_chance) / -math.log(both / (len(texts) + 2))

    scores = ([npmi(*pair) for pair in itertools.combinations(words, 2)] for words in keywords)
    return [float(np.mean(pairs)) if pairs else None for pairs in scores]


def _discount(share: float) -> float:
    """A third of the largest log ratio possible, which a word found only in excerpts has."""
    return -math.log(share) / 3
