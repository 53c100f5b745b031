"""Every kind of model that a shipped sweep trains, on tiny data."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

from educe_jax.data.examples import Corpus, Examples
from educe_jax.training import loop
from educe_jax.workflows import fitting, preparing
from experiments.sweeping import planning, spec
from tests import planted, tiny_encoder


def kind(settings):
    """What picks a path through the code, as sizes and weights do not."""
    if settings.model == "educe":
        many, printed = (settings.concepts or 0) > 12, settings.sample_at_test
        return settings.ablation, settings.estimator, "many" * many, "as printed" * printed
    if settings.model == "prototypes":
        return settings.model, "tuned" * bool(settings.tune_layers)
    reads_all, shared = settings.selection_rate == 1, settings.share_encoder
    path = "full text" if reads_all else "shared" if shared else settings.generator
    return settings.model, settings.encoder or "", path


def one_of_each_kind():
    plan, found = planning.Plan(Path("unused"), [0]), {}
    for name in spec.shipped():
        for run in (run for row in spec.load(name).rows for run in plan.runs(row)):
            if run.settings.model != "svm":
                found.setdefault(tuple(filter(None, kind(run.settings))), run.settings)
    return found


def cases(kinds):
    """`make test` trains a few kinds that between them make every choice, and `test-all` all."""
    unmade, few = set().union(*kinds), []
    while unmade:
        few.append(max(kinds, key=lambda choices: len(unmade.intersection(choices))))
        unmade -= set(few[-1])
    return [
        pytest.param(
            choices, id=" ".join(choices), marks=[] if choices in few else pytest.mark.slow
        )
        for choices in kinds
    ]


KINDS = one_of_each_kind()


@pytest.mark.parametrize("choices", cases(KINDS))
def test_it_learns_ratings_better_than_their_mean(choices, planted_files, tmp_path):
    texts, labels = planted.corpus(48)
    ratings = np.where(np.array(labels) == "bird", 0.9, 0.1)[:, None]
    examples = Examples(texts, ratings)
    vectors = planted_files / "vectors.txt"
    if KINDS[choices].model == "prototypes":
        vectors = tiny_encoder.write(tmp_path, texts, layers=2)
    # Beer's window of scores is as long as one of these texts.
    small = {"vectors": str(vectors), "hidden_size": 4, "batch_size": 4, "score_window": 1}
    quick = {"epochs": 30, "learning_rate": 0.02, "head_learning_rate": 0.05, "vector_scale": 1}
    settings = dataclasses.replace(KINDS[choices], **small, **quick, patience=0)
    prepared = preparing.prepare(Corpus("ratings", ("rating",), examples, examples), settings)
    predictor, _ = fitting.fit(prepared, loop.Hooks())
    predicted = predictor.predictions(predictor.decide(predictor.reader.encode(texts)).logits)
    errors = [values["rating"] for values in predicted] - ratings[:, 0]
    # Sampling one excerpt, with no warm-up and no bias, learns slowly.
    allowed = 0.95 if settings.sample_at_test else 0.7
    assert np.mean(errors**2) < ratings.var() * allowed
