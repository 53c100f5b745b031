import warnings

import pandas
import pytest

from educe_jax.data import in_memory

LABELS = ["post"] * 5 + ["bill"] * 4 + ["bil"]


@pytest.mark.parametrize("form", [list, pandas.get_dummies, lambda own: [[one] for one in own]])
def test_rare_labels_get_a_warning_with_their_counts(form):
    with pytest.warns(UserWarning, match=r"fewer than 5 .*: 'bil' \(1\), 'bill' \(4\)\.$"):
        in_memory.find_classes(form(LABELS))
    with warnings.catch_warnings(action="error"):
        in_memory.find_classes(form(LABELS * 5))
