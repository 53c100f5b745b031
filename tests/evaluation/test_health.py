import dataclasses

import numpy as np
import pytest

from educe_jax.evaluation import health
from tests import planted
from tests.report.conftest import assess, cue_predictor, news


def test_dead_and_constant_concepts_get_remedies_that_apply():
    assessment, _ = news(suffix=" bank")
    resolved = planted.with_settings(assessment.predictor, min_frequency=0.1, concept_weight=0.1)
    dead, constant = health.warn(dataclasses.replace(assessment, predictor=resolved))
    assert dead.startswith("1 of 3 concepts is almost never") and "--min_frequency" in dead
    assert "--concept_weight" in constant and "--intercept" not in constant


@pytest.mark.parametrize(("text", "share"), [("nothing here", "0.0%"), ("cue word", "100.0%")])
def test_a_rationale_of_no_words_or_of_all_gets_a_warning(text, share):
    predictor = cue_predictor(["cue"], ["a", "b"], [[1, 0]], model="rationale")
    (warning,) = health.warn(assess(predictor, [text], np.uint8([[1, 0]]))[0])
    assert f"hold {share} of the words" in warning
