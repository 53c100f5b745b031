"""Calibration, review, compact records and audits, against values worked out by hand."""

import json

import numpy as np
import pytest
from scipy import special

from educe_jax.data.examples import Examples
from educe_jax.evaluation import reliability, swaps, uncertainty
from educe_jax.evaluation.gold import Gold
from educe_jax.runtime import compact, explanations, review
from educe_jax.tasks import TASKS
from educe_jax.training import calibration
from educe_jax.workflows import deployment
from tests import planted
from tests.report.conftest import crowd, cue_predictor


def test_calibration_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3))
    classes = rng.multinomial(1, special.softmax(logits, 1))
    assert calibration.fit(TASKS["classes"], 4 * logits, classes).factor == pytest.approx(
        0.25, 0.05
    )
    labels = rng.random(logits.shape) < special.expit(logits)
    fitted = calibration.fit(TASKS["multilabel"], 2 * logits + [2, 0, -2], labels)
    assert [fitted.factor, *fitted.shift] == pytest.approx([0.5, -1, 0, 1], abs=0.05)


def test_calibrating_keeps_the_predictions_and_the_sum(predictor):
    texts, labels = planted.corpus(90, seed=3)
    targets = (np.array(labels)[:, None] == predictor.labels).astype(np.uint8)
    targets[:27] = np.roll(targets[:27], 1, axis=1)
    calibrated = deployment.calibrate(predictor, Examples(texts, targets))
    before, after = (explanations.explain(one, texts) for one in (predictor, calibrated))
    assert [r["prediction"] for r in before] == [r["prediction"] for r in after]
    assert np.mean([max(r["probabilities"].values()) for r in after]) == pytest.approx(
        0.7, abs=0.05
    )
    for label, logit in after[0]["logits"].items():
        assert (
            after[0]["base"][label] + sum(c["contribution"][label] for c in after[0]["concepts"])
            == logit
        )
    assert "needs_review" not in after[0]
    assert explanations.explain(calibrated.with_target(0.999), texts)[0]["needs_review"]


def test_calibration_error():
    confidence, is_right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1], bool)
    assert reliability.calibration_error(confidence, is_right)["error"] == pytest.approx(0.45)


def test_the_threshold_is_the_lowest_that_reaches_the_accuracy_with_a_margin():
    confidence = np.repeat([0.9, 0.8, 0.7], 100)
    is_right = np.r_[np.arange(100) < 99, np.arange(100) < 90, np.arange(100) < 50]
    found = [review.threshold(confidence, is_right, target) for target in (0.7, 0.9, 0.94, 0.995)]
    assert found == pytest.approx([0.7, 0.8, 0.9, None], abs=1e-5)


def test_thresholds_are_not_scored_on_the_rows_that_chose_them():
    rng, task = np.random.default_rng(0), TASKS["multilabel"]
    logits, targets = rng.normal(size=(40, 200)), (rng.random((40, 200)) < 0.1).astype(np.uint8)
    margins = uncertainty.cross_fitted_margins(
        task, logits, Examples(planted.corpus(40)[0], targets)
    )
    honest = task.scores(margins, targets, np.zeros(200))["macro_f1"]
    assert honest < 0.18 and task.criterion(logits, targets) > 0.25  # The labels are random.


def test_a_compact_record_is_small_and_names_every_present_concept():
    assessment, _ = crowd(rows=20)
    for record in explanations.explain(assessment.predictor, assessment.examples.inputs):
        short = compact.compact(record)
        assert len(explanations.to_json(short)) < 2_000 < len(explanations.to_json(record))
        ids = [concept["id"] for concept in short["concepts"]] + short["more_concepts"]
        assert sorted(ids) == [c["id"] for c in record["concepts"] if c["present"]]
        assert json.loads(explanations.to_json(record)) == record


def test_excerpts_against_marks_and_against_chance():
    gold = Gold(["a b c d", "e f"], [{"why": [(0, 3)]}, {"why": []}])
    assert gold.agreement([[(2, 3)], [(0, 1)]]) == {
        "precision": 1,
        "recall": 0.5,
        "f1": pytest.approx(2 / 3),
        "random": {"precision": 0.5, "recall": 0.25, "f1": pytest.approx(1 / 3)},
    }


def test_a_swap_that_changes_the_answer_is_shown_with_its_concepts():
    predictor = cue_predictor(["she", "late"], ["ok", "bad"], [[0, 1], [3, 0]])
    texts = ["He called", "he was late", "the shed"]
    (group,) = swaps.check(predictor, texts, swaps.parse_groups("he, she;"))
    assert (group["texts_tried"], group["changed_share"]) == (2, 0.5)
    (change,) = group["changes"]
    assert (change["swapped_text"], change["before"], change["after"]) == (
        "She called",
        "ok",
        "bad",
    )
    assert (change["concepts_gained"], change["concepts_lost"]) == (["she"], [])
