"""Picks the inputs and excerpts that stand for a whole split. The choice is repeatable."""

import collections
from collections.abc import Iterable

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.runtime.encoded import Encoded, unit
from educe_jax.runtime.reader import Place
from educe_jax.runtime.text.tokens import split_words

_CANDIDATES = 40


def shuffled_rows(assessment: Assessment) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(assessment.examples))


def typical_places(assessment: Assessment, concept: int) -> list[tuple[str, Place]]:
    """A random few inputs with the concept, and its place in each: the most typical first."""
    reader, found = assessment.predictor.reader, assessment.decision.concepts
    assert found is not None
    order = shuffled_rows(assessment)
    rows = order[found.present[order, concept]][:_CANDIDATES]
    start, stop = found.start[rows, concept], found.stop[rows, concept]
    excerpts = assessment.encoded.excerpts(rows, start, stop)
    # A table of only their words, since the whole would be copied for each concept.
    used, ids = np.unique(excerpts.ids, return_inverse=True)
    excerpts = Encoded(excerpts.table[used], ids, excerpts.lengths, excerpts.cut)
    vectors = unit(reader.pretrained(excerpts).means())
    rows = rows[np.argsort(-vectors @ vectors.sum(0), kind="stable")]
    inputs = [assessment.examples.inputs[row] for row in rows]
    places = reader.places(inputs, found.take(rows))
    return [(one, by_concept[concept]) for one, by_concept in zip(inputs, places, strict=True)]


def typical_excerpts(assessment: Assessment, concept: int, count: int) -> list[str]:
    """Varied ones, without markup. Photos have none."""
    reader = assessment.predictor.reader
    places = [place for _, place in typical_places(assessment, concept) if "excerpt" in place]
    cleaned = [reader.tokenizer.clean(place["excerpt"]).text for place in places]
    return varied([" ".join(excerpt.split()) for excerpt in cleaned], count)


def varied(excerpts: Iterable[str], count: int) -> list[str]:
    """Repeated ones first, as they betray shortcuts; none is mostly the words of an earlier one."""
    kept: dict[str, set[str]] = {}
    for excerpt, _ in collections.Counter(excerpts).most_common():
        words = set(split_words(excerpt))
        if all(3 * len(words & other) <= 2 * len(words) for other in kept.values()):
            kept[excerpt] = words
    return list(kept)[:count]
