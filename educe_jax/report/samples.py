"""Picks the inputs and excerpts that stand for a whole split. The choice is repeatable."""

import collections
import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.reader import TextReader
from educe_jax.features.tokens import split_words
from educe_jax.prediction import explanations
from educe_jax.tasks import Labelling, Logits, Targets

_CANDIDATE_EXCERPTS = 40


class Sample(NamedTuple):
    row: int
    text: str
    record: explanations.Record
    truth: list[str] | dict[str, float]
    mistake: bool


def shuffled_rows(assessment: Assessment) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(assessment.examples))


def covering_rows(assessment: Assessment, count: int) -> list[int]:
    """Some mistakes and a row for each concept and label come first, so that filters find some."""
    order, decision = shuffled_rows(assessment), assessment.decision
    wrong = mistakes(assessment, decision.logits, assessment.examples.targets)
    rows = order[wrong[order]][: count // 10].tolist()
    for flags in (decision.concepts and decision.concepts.present, assessment.label_targets):
        if flags is not None:
            rows += order[flags[order].argmax(0)].tolist()
    return list(dict.fromkeys(rows + order[:count].tolist()))[:count]


def explained(assessment: Assessment, rows: list[int]) -> list[Sample]:
    predictor, examples = assessment.predictor, assessment.examples.take(np.array(rows))
    records = explanations.explain(predictor, examples.inputs)
    # From the records, since a model that samples may decide otherwise than it did before.
    logits = np.array([list(record["logits"].values()) for record in records])
    wrong = mistakes(assessment, logits, examples.targets).tolist()
    values = [dict(zip(predictor.labels, row, strict=True)) for row in examples.targets.tolist()]
    are_labels = assessment.label_targets is not None
    truths = [[name for name in row if row[name]] if are_labels else row for row in values]
    return list(map(Sample, rows, examples.inputs, records, truths, wrong))


def mistakes(assessment: Assessment, logits: Logits, targets: Targets) -> Bool[np.ndarray, " rows"]:
    """Any wrong label; for regression, an error among the split's largest tenth."""
    task, all_targets = assessment.predictor.task, assessment.examples.targets
    if isinstance(task, Labelling):
        return (task.decide(logits, assessment.predictor.thresholds) != targets).any(1)

    def errors(logits: Logits, targets: Targets) -> np.ndarray:
        return (((task.link(logits) - targets) / assessment.predictor.scale) ** 2).mean(1)

    usual = np.quantile(errors(assessment.decision.logits, all_targets), 0.9)
    return errors(logits, targets) > usual


def rows_by_concept(assessment: Assessment, count: int) -> list[list[int]]:
    """For each concept, random rows in which it is present."""
    order, found = shuffled_rows(assessment), assessment.decision.concepts
    assert found is not None
    return [order[present][:count].tolist() for present in found.present[order].T]


def concept_excerpts(assessment: Assessment, count: int) -> list[list[str]]:
    """For each concept, varied excerpts. Photos have none."""
    reader, found = assessment.predictor.reader, assessment.decision.concepts
    texts = assessment.examples.inputs
    assert found is not None
    if not isinstance(reader, TextReader):
        return [[] for _ in found.present.T]
    spans = functools.cache(lambda row: np.array(reader.spans([texts[row]])[0], np.int32))

    def excerpt(row: int, concept: int) -> str:
        words = spans(row)[found.start[row, concept] : found.stop[row, concept]]
        return " ".join(texts[row][words[0, 0] : words[-1, 1]].split())

    return [
        varied((excerpt(row, concept) for row in rows), count)
        for concept, rows in enumerate(rows_by_concept(assessment, _CANDIDATE_EXCERPTS))
    ]


def varied(excerpts: Iterable[str], count: int) -> list[str]:
    """Repeated ones first, as they betray shortcuts; none is mostly the words of an earlier one."""
    kept: dict[str, set[str]] = {}
    for excerpt, _ in collections.Counter(excerpts).most_common():
        words = set(split_words(excerpt))
        if all(2 * len(words & other) <= len(words) for other in kept.values()):
            kept[excerpt] = words
    return list(kept)[:count]
