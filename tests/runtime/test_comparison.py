import itertools
import types

import numpy as np
import pytest
from scipy import stats

from educe_jax.runtime import comparison
from educe_jax.tasks import TASKS


def model(task, labels, scale=1.0):
    return types.SimpleNamespace(task=TASKS[task], labels=labels, scale=np.array(scale))


@pytest.mark.parametrize(("fixed", "broken"), [(9, 1), (3, 3), (0, 6), (5_100, 4_900)])
def test_classes_get_the_exact_test_of_mcnemar(fixed, broken):
    rows = ["baa"] * fixed + ["aba"] * broken + ["bca", "aaa", "bba"]
    found = comparison.compare(model("classes", "abc"), *zip(*rows, strict=True)).summary()
    assert (found["changed"], found["fixed"], found["broken"]) == (len(rows) - 2, fixed, broken)
    expected = stats.binomtest(fixed, fixed + broken).pvalue
    assert found["p_value"] == pytest.approx(expected)
    assert found["may_be_chance"] == (expected >= 0.05)


def test_a_list_of_labels_is_right_when_all_are_in_any_order():
    labelled = model("multilabel", "ab")
    true = comparison.true_answers(labelled, np.array([[1, 1], [1, 1], [0, 0], [1, 1]]))
    old, new = [["a", "b"], ["a"], [], []], [["b", "a"], ["b", "a"], ["a"], ["a"]]
    found = comparison.compare(labelled, old, new, true)
    assert found.changed.tolist() == [False, True, True, True]
    assert found.fixed.tolist() == [False, True, False, False]
    assert found.broken.tolist() == [False, False, True, False]


def test_a_value_must_move_by_a_tenth_of_its_spread_and_the_test_flips_signs():
    measured = model("regression", ("stars",), scale=2.0)
    old = np.linspace(-1, 2, 14)
    new = old + np.resize([0.19, -0.21, -0.5], 14)
    answers = [comparison.true_answers(measured, part[:, None]) for part in (old, new, 0 * old)]
    found = comparison.compare(measured, *answers)
    assert found.changed.tolist() == [row % 3 > 0 for row in range(14)]
    assert (found.fixed == (found.changed & (abs(new) < abs(old)))).all()
    gains, signs = old**2 - new**2, np.array(list(itertools.product([-1, 1], repeat=14)))
    assert found.p_value == pytest.approx(np.mean(abs(signs @ gains) >= abs(gains.sum())), abs=0.03)


@pytest.mark.parametrize("task", ["classes", "multilabel", "regression"])
def test_no_texts_show_no_difference(task):
    found = comparison.compare(model(task, ("a",)), [], [], [])
    assert (found.summary()["changed"], found.p_value) == (0, 1)
