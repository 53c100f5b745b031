"""Picks the inputs and excerpts that stand for a whole split. The choice is repeatable."""

import collections
import functools
from collections.abc import Iterable

import numpy as np

from educe_jax.evaluation.assessment import Assessment
from educe_jax.runtime.encoded import Encoded, unit
from educe_jax.runtime.text.tokens import split_words

_CANDIDATE_EXCERPTS = 40


def shuffled_rows(assessment: Assessment) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(assessment.examples))


def rows_by_concept(assessment: Assessment, count: int) -> list[list[int]]:
    """For each concept, rows in which it is present: of a random few, the most typical first."""
    order, found = shuffled_rows(assessment), assessment.decision.concepts
    assert found is not None
    encoded, chosen = assessment.predictor.reader.pretrained(assessment.encoded), []
    for concept, present in enumerate(found.present[order].T):
        rows = order[present][:_CANDIDATE_EXCERPTS]
        own = encoded.excerpts(rows, found.start[rows, concept], found.stop[rows, concept])
        used, ids = np.unique(own.ids, return_inverse=True)
        vectors = unit(Encoded(own.table[used], ids, own.lengths, own.cut).means())
        chosen.append(rows[np.argsort(-vectors @ vectors.sum(0), kind="stable")][:count].tolist())
    return chosen


def concept_excerpts(assessment: Assessment, count: int, typical: bool = True) -> list[list[str]]:
    """For each concept, typical but varied excerpts, or else random ones. Photos have none."""
    reader, found = assessment.predictor.reader, assessment.decision.concepts
    texts = assessment.examples.inputs
    assert found is not None
    if assessment.predictor.settings.reads_photos:
        return [[] for _ in found.present.T]
    spans = functools.cache(lambda row: np.array(reader.spans([texts[row]])[0], np.int32))

    def excerpt(row: int, concept: int) -> str:
        words = spans(row)[found.start[row, concept] : found.stop[row, concept]]
        return " ".join(reader.tokenizer.clean(texts[row][words[0, 0] : words[-1, 1]]).text.split())

    if not typical:
        order = shuffled_rows(assessment)
        drawn = (order[present][:_CANDIDATE_EXCERPTS] for present in found.present[order].T)
        return [
            list(dict.fromkeys(excerpt(row, concept) for row in rows))[:count]
            for concept, rows in enumerate(drawn)
        ]
    return [
        varied((excerpt(row, concept) for row in rows), count)
        for concept, rows in enumerate(rows_by_concept(assessment, _CANDIDATE_EXCERPTS))
    ]


def varied(excerpts: Iterable[str], count: int) -> list[str]:
    """Repeated ones first, as they betray shortcuts; none is mostly the words of an earlier one."""
    kept: dict[str, set[str]] = {}
    for excerpt, _ in collections.Counter(excerpts).most_common():
        words = set(split_words(excerpt))
        if all(3 * len(words & other) <= 2 * len(words) for other in kept.values()):
            kept[excerpt] = words
    return list(kept)[:count]
