"""The verdict and its interval, on models whose every answer is known."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from educe_jax.data.examples import Corpus, Examples
from educe_jax.evaluation import baselines, uncertainty
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import verdict
from educe_jax.tasks import TASKS

LABELS = ("a", "b", "c")


def judged(build, counts, task="classes"):
    """`counts` gives the rows of each pair of a label and an answer, such as "ab"."""
    pairs = [pair for pair, count in counts.items() for _ in range(count)]
    predictor = build.predictor(LABELS, LABELS, 10 * np.eye(3), task)
    targets = np.eye(3, dtype=np.uint8)[[LABELS.index(label) for label, _ in pairs]]
    assessment, metrics = build.assess(predictor, [answer for _, answer in pairs], targets)
    return Breakdown(assessment), metrics


def wilson(right, count):
    return list(stats.binomtest(right, count).proportion_ci(method="wilson"))


def test_a_model_under_the_commonest_test_label_is_not_to_be_relied_on(build):
    breakdown, metrics = judged(build, {"aa": 20, "bb": 60, "ba": 140, "cc": 40, "ca": 140})
    test = breakdown.assessment.examples
    corpus = Corpus("classes", LABELS, test.take(np.arange(20)), test)  # It learnt only "a".
    metrics["baselines"]["constant"] = baselines.constant(corpus, test)
    found = verdict.of(breakdown, metrics)
    assert found.tone == "bad" and "commonest label is right on 50.0%" in found.comparison[0]


def test_guessing_several_labels_is_guessing_them_all(build):
    _, metrics = judged(build, {"aa": 5, "bb": 3, "cc": 2}, "multilabel")
    expected = np.mean([2 * count / (count + 10) for count in (5, 3, 2)])
    assert metrics["baselines"]["constant"]["macro_f1"] == pytest.approx(expected)


@pytest.mark.parametrize("task", ["classes", "multilabel"])
def test_a_flawless_run_may_yet_make_mistakes(build, task):
    found = verdict.of(*judged(build, {"aa": 20, "bb": 20, "cc": 20}, task))
    assert f"between {wilson(60, 60)[0]:.1%} and 100.0%" in found.certainty
    assert verdict.figure(TASKS[task], wilson(20_000, 20_000)[0]) == "99.9%"


@pytest.mark.parametrize(
    ("counts", "tone", "judgement", "warning"),
    [
        ({"aa": 37}, "warn", "Unproven", "none of these texts has the label: “b”, “c”"),
        ({"aa": 37, "bb": 1, "cc": 1}, "warn", "Unproven", "fewer than 5 texts each: “b”, “c”"),
        ({"aa": 37, "ba": 1, "ca": 1}, "bad", "Do not rely", "Hardly tested"),
        ({"aa": 150, "bb": 150}, "warn", "some labels are unproven", "Not tested"),
        ({"aa": 150, "bb": 150, "ca": 6}, "warn", "never finds some labels", ""),
        ({"aa": 150, "bb": 150, "cc": 6}, "good", "Clearly better", ""),
    ],
)
def test_the_verdict_says_what_it_knows_of_rare_labels(build, counts, tone, judgement, warning):
    found = verdict.of(*judged(build, counts))
    assert found.tone == tone and judgement in found.judgement
    assert warning in " ".join(found.warnings) and bool(warning) == bool(found.warnings)


def test_a_whole_class_is_never_suspect(build):
    breakdown, _ = judged(build, {"ab": 1, "aa": 20, "bb": 20, "ca": 8})
    assert breakdown.suspects == [0]


def test_rows_that_are_right_or_wrong_by_group_count_once_for_each():
    targets = np.eye(2, dtype=np.uint8)[np.arange(80) // 56]
    margins, rows = np.tile([1.0, 0.0], (80, 1)), Examples([""] * 80, targets)
    grouped = dataclasses.replace(rows, groups=[str(row // 8) for row in range(80)])
    for examples, expected in ((rows, wilson(56, 80)), (grouped, wilson(7, 10))):
        found = uncertainty.interval(TASKS["classes"], margins, examples)
        assert found == pytest.approx(expected, abs=1e-4)
