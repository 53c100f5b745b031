import numpy as np
import pytest
from scipy import stats

from educe_jax.evaluation import shares


def shifts(counts, sizes, are_periods):
    return shares.find_shifts(np.array(counts), np.array(sizes), are_periods, 0.05)


@pytest.mark.parametrize(("hits", "size"), [(60, 200), (5, 5), (1, 300), (400, 3000)])
def test_a_p_value_is_just_above_fishers_times_the_number_of_tests(hits, size):
    found = shifts([[hits, 500], [0, 0]], [size, 5000], False)[0]
    table = [[hits, size - hits], [500, 4500]]
    tail = min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert 0.999999 <= found.p_value / (2 * tail * 4) < 1.06


@pytest.mark.parametrize("are_periods", [False, True])
@pytest.mark.parametrize("sizes", [[300, 300], [1, 2, 3, 40, 554], [50] * 12, [2] * 300])
def test_shuffled_groups_raise_an_alarm_in_at_most_one_run_of_twenty(sizes, are_periods):
    rng = np.random.default_rng(0)
    has_topic = rng.random((4, 600)) < np.array([0.5, 0.3, 0.1, 0.02])[:, None]
    is_in = np.repeat(np.eye(len(sizes)), sizes, 0)
    tallies = (rng.permutation(has_topic, axis=1) @ is_in for _ in range(300))
    assert np.mean([bool(shifts(one.astype(int), sizes, are_periods)) for one in tallies]) <= 0.05


def test_a_step_and_two_peaks_are_each_told_once():
    step, peaks = [10] * 5 + [30] * 7, [10, 10, 60, *[10] * 5, 50, 50, 10, 10]
    found = shifts([step, peaks, [20] * 12], [100] * 12, True)
    assert sorted(shift[:3] for shift in found) == [(0, 5, 12), (1, 2, 3), (1, 8, 10)]
    assert found[0][3:5] == (0.3, 0.1)
