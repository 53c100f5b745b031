"""EDUCE's concepts that the validation rows do not need."""

import numpy as np
import pytest

from educe_jax.runtime import saved
from educe_jax.tasks import TASKS
from educe_jax.workflows.concept_steps import needed_concepts
from tests import planted

pytestmark = pytest.mark.usefixtures("no_checkpoints")


@pytest.mark.parametrize(("seeded", "expected"), [(0, [1, 3]), (1, [0, 1, 3])])
def test_a_concept_stays_if_its_weight_helps_or_it_was_seeded(seeded, expected):
    rng = np.random.default_rng(0)
    present = rng.random((2000, 4)) < [0.9, 0.5, 0.3, 0.1]
    targets = present @ np.array([[0], [1], [0], [-1]]) + rng.normal(0, 0.3, (2000, 1))
    # The third has a large weight, but a wrong one.
    head = {"output": np.array([[0.01], [1], [0.4], [-1]]), "base": np.array([-0.129])}
    kept = needed_concepts(TASKS["regression"], head, present, present.mean(0), targets, seeded)
    # Dropping the harmful concept gains less than a needed one would cost.
    assert kept == expected


def test_the_pruned_model_is_the_whole_one_with_fewer_concepts(planted_files, tmp_path):
    whole = planted.train(planted_files, tmp_path / "whole", concepts=8)
    pruned = planted.train(planted_files, tmp_path / "pruned", concepts=8, prune=True)
    model = saved.load(tmp_path / "pruned/model")
    assert 2 <= len(model.concept_names) == model.settings.concepts < 8
    assert pruned.metrics["accuracy"] > whole.metrics["accuracy"] - 0.03
    weights = whole.predictor.params["head"]["output"]
    kept = [np.flatnonzero((weights == own).all(1))[0] for own in model.params["head"]["output"]]
    expected = whole.decision.concepts.present[:, kept]
    np.testing.assert_array_equal(model.presence(pruned.encoded), expected)
