"""Each figure against a value worked out another way."""

import math

import numpy as np
import pytest
from sklearn import metrics

from educe_jax.data.published.askubuntu import Query
from educe_jax.evaluation import concepts, keywords, svm
from educe_jax.evaluation.gold import Gold
from educe_jax.evaluation.ranking import ranking_scores
from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import Encoded
from educe_jax.tasks import TASKS

RNG = np.random.default_rng(0)


def test_label_scores_match_scikit_learn():
    logits, true = RNG.normal(size=(60, 4)), RNG.integers(4, size=60)
    found = TASKS["classes"].scores(logits, np.eye(4)[true], np.zeros(4))
    assert found["accuracy"] == metrics.accuracy_score(true, logits.argmax(1))
    assert found["macro_f1"] == pytest.approx(
        metrics.f1_score(true, logits.argmax(1), average="macro")
    )


def test_thresholds_give_the_best_f1_despite_ties():
    logits = RNG.integers(-3, 3, (80, 3)).astype(float)
    targets = logits + RNG.normal(0, 2, (80, 3)) > 1
    thresholds = TASKS["multilabel"].thresholds(logits, targets)
    for own, true, threshold in zip(logits.T, targets.T, thresholds, strict=True):
        best = max(metrics.f1_score(true, own >= cut) for cut in set(own))
        assert metrics.f1_score(true, own > threshold) == best


def test_dead_and_constant_concepts_are_not_live():
    present = np.arange(1000)[:, None] < [5, 10, 950, 951]
    assert concepts.live(present).tolist() == [False, True, True, False]
    rare_class = np.eye(2)[(np.arange(1000) < 4).astype(int)]
    assert concepts.live(present, rare_class)[0]


def test_concept_accuracy_is_full_for_distinct_excerpts_and_chance_for_shared_ones():
    table = np.vstack([np.zeros(2), np.eye(2)])
    encoded = Encoded(table, np.tile([1, 2], 200), np.full(200, 2), np.zeros(200, bool))

    def accuracy(starts):
        start, present = np.tile(starts, (200, 1)), np.ones((200, 2), bool)
        return concepts.a_posteriori_accuracy(encoded, Concepts(present, start, start + 1, present))

    assert (accuracy([0, 1]), accuracy([0, 0])) == (1, 0.5)


def test_overlap_and_stability():
    present = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]], bool)
    assert concepts.overlap(present) == pytest.approx((0.5 + 0.5 + 0) / 3)
    assert concepts.stability(present, present[:, ::-1]) == 1
    assert concepts.stability(present, present[:, [2, 0]]) == pytest.approx(2 / 3)


def test_coherence_is_smoothed_npmi():
    texts = [["a", "b"]] * 10 + [["c"]] * 30
    together, apart, lone = keywords.coherence([["a", "b"], ["a", "c"], ["a"]], texts)
    assert together == pytest.approx(math.log(11 / 3.5) / math.log(42 / 11))
    assert apart == pytest.approx(math.log(1 / 8.5) / math.log(42)) and lone is None


def test_gold_scores_count_words_under_both_protocols():
    gold = Gold(["aa bb cc dd", "ee ff"], [{"look": [(0, 8)]}, {"look": []}])
    found = gold.rationale_scores([[(4, 5), (9, 11)], [(0, 2)]])
    assert found["rationale_precision"] == found["rationale_recall"] == pytest.approx(1 / 3)
    assert found["rationale_precision_annotated_only"] == found["selected_fraction"] == 0.5


def test_the_svm_selects_both_words_of_a_heavy_pair():
    text = "Not good, but very cheap"
    ranges = svm.heaviest_words(text, {"not good": 3, "cheap": 2, "very": 1}, rate=0.5)
    assert [text[start:end] for start, end in ranges] == ["Not", "good", "cheap"]


def test_ranking_scores_leave_out_queries_without_a_similar_question():
    queries = [Query("q", ["b", "d"], list("abcdef"), []), Query("r", [], ["a"], [])]
    found = ranking_scores(queries, [[6, 5, 4, 3, 2, 1], [1]])
    assert found == {
        "queries": 1,
        "map": (1 / 2 + 2 / 4) / 2,
        "mrr": 0.5,
        "p_at_1": 0,
        "p_at_5": 0.4,
    }


def test_tied_scores_do_not_inherit_the_order_of_bm25():
    queries = [Query("q", ["0"], list(map(str, range(20))), [])] * 2000
    by_chance = np.mean(1 / np.arange(1, 21))
    assert ranking_scores(queries, np.zeros((2000, 20)))["map"] == pytest.approx(
        by_chance, abs=0.02
    )
