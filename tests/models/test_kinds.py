"""What every model owes the training loop."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from educe_jax.config import defaults, kinds
from educe_jax.config.settings import Settings
from educe_jax.models.interface import Batch, Schedule, Words
from educe_jax.models.networks import build_model
from educe_jax.tasks import TASKS

RNG = np.random.default_rng(0)
TABLE = np.vstack([np.zeros(6), RNG.normal(size=(19, 6))]).astype("f")
LENGTHS = np.array([7, 0, 1, 2])
MODELS = {
    "exact": {},
    "score function": {"estimator": "score_function", "encoder": "lstm", "samples": 2},
    "baseline": {"model": "baseline"},
    "dependent": {"model": "rationale", "encoder": "rcnn", "generator": "dependent"},
    "hardkuma": {"model": "hardkuma", "share_encoder": True, "score_window": 3},
    "attention": {"model": "attention"},
}


def build(schedule=None, **changes):
    settings = Settings(
        **{"warmup": 0, "hidden_size": 4, "concepts": 3, "min_excerpt": 3} | changes
    )
    return build_model(
        kinds.resolve(settings, defaults.Shape.of(LENGTHS, 2)), TASKS["classes"], 2, schedule
    )


def batch_of(rows, width):
    ids = np.pad(np.arange(1, 8), (0, width - 7)) * (np.arange(width) < LENGTHS[rows, None])
    return Batch(
        Words(TABLE, ids, LENGTHS[rows]), np.eye(2)[np.zeros(len(rows), int)], np.ones(len(rows))
    )


def random_start(model):
    shapes, state = jax.eval_shape(
        model.init, jax.random.key(0), batch_of([0], 8).words, np.zeros(2)
    )
    rng = np.random.default_rng(1)
    params = jax.tree.map(lambda leaf: rng.normal(0, 0.5, leaf.shape).astype("f"), shapes)
    return params, jax.tree.map(lambda leaf: np.full(leaf.shape, 0.2, "f"), state)


@pytest.mark.parametrize("name", MODELS)
def test_short_texts_are_safe_and_padding_and_neighbours_change_nothing(name):
    model = build(**MODELS[name])
    params, state = random_start(model)

    @jax.jit
    def run(params, batch):
        keys = jnp.repeat(jax.random.key(0)[None], len(batch.weights))
        with jax.default_matmul_precision("highest"):
            gradient, _ = jax.grad(model.loss, has_aux=True)(
                params, state, batch, keys, jnp.int32(0)
            )
            return ravel_pytree(gradient)[0], model.explain(params, batch.words, keys)

    gradient_alone, alone = run(params, batch_of([0], 7))
    gradient, crowded = run(params, batch_of([0, 1, 2, 3], 12))
    assert np.isfinite(gradient).all() and np.isfinite(crowded.logits).all()
    np.testing.assert_allclose(crowded.logits[0], alone.logits[0], atol=1e-5)
    if alone.selected is not None:
        np.testing.assert_array_equal(crowded.selected[0], np.pad(alone.selected[0], (0, 5)))
        assert not (crowded.selected & ~batch_of([0, 1, 2, 3], 12).words.mask).any()
    only_first = batch_of([0, 1, 2, 3], 12)._replace(weights=np.array([4.0, 0, 0, 0]))
    np.testing.assert_allclose(run(params, only_first)[0], gradient_alone, atol=1e-4, rtol=1e-3)


def test_lambda_waits_ramps_and_grows_a_tenth_each_epoch():
    schedule = Schedule(steps_per_epoch=10, epochs=8)
    paper = build(schedule, warmup=0, ramp=0, growth_cap=0)
    assert [paper.penalty_scale(step) for step in (0, 9, 10, 79)] == pytest.approx(
        [1, 1, 1.1, 1.1**7]
    )
    stabilised = build(schedule, warmup=0.25, ramp=0.25, growth_cap=1.5)
    found = [stabilised.penalty_scale(step) for step in (19, 29, 39, 79)]
    assert found == pytest.approx([0, 0.5 * 1.1**2, 1.1**3, 1.5])


def test_the_ablations_drop_the_concept_loss_or_charge_for_each_concept():
    def loss(**changes):
        model = build(warmup=0, ramp=0, **changes)
        keys = jax.random.split(jax.random.key(0), 1)
        value, (_, metrics) = jax.jit(model.loss)(*random_start(model), batch_of([0], 7), keys, 0)
        return float(value), float(metrics["concepts_per_text"])

    plain, expected_concepts = loss(ablation="no_concept_loss")
    assert loss(ablation="l1", l1_weight=0.5)[0] == pytest.approx(
        plain + 0.5 * expected_concepts, 1e-5
    )
    assert loss(concept_weight=0.5)[0] > plain


def test_the_table_has_a_row_for_each_choice_of_the_flag():
    (field,) = (field for field in dataclasses.fields(Settings) if field.name == "model")
    assert set(field.metadata["choices"]) == set(kinds.KINDS)


@pytest.mark.parametrize(
    ("given", "warned"),
    [
        (
            {"model": "baseline", "concepts": 5, "dropout": 0.1, "growth": 1},
            "--concepts, --growth.",
        ),
        ({"selection_rate": 0.3, "concepts": 5}, "ignores --selection_rate."),
        ({"reinforce_weight": 0.5}, "ignores --reinforce_weight."),
        ({"model": "hardkuma", "generator": "dependent"}, "ignores --generator."),
        ({"backbone": "any", "max_words": 5}, "ignores --max_words."),
        ({"model": "svm", "epochs": 2, "svm_cost": 2}, "ignores --epochs."),
        ({"reinforce_weight": 0.5, "estimator": "score_function", "epochs": 2}, None),
    ],
)
def test_a_setting_without_effect_gets_a_warning(given, warned, caplog):
    kinds.warn_of_ignored(Settings(**given))
    assert caplog.messages[0].endswith(warned) if warned else not caplog.messages
