import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.flatten_util import ravel_pytree

from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.config.settings import Settings
from educe_jax.models.interface import Batch, Words
from educe_jax.models.rationales import generators, masks
from educe_jax.models.rationales.hardkuma import HardKuma
from educe_jax.models.rationales.model import Rationale
from educe_jax.models.rationales.retrieval import hinge_loss
from educe_jax.tasks import TASKS

TABLE = np.random.default_rng(0).normal(size=(5, 3)).astype("f")
WORDS = Words(TABLE, np.array([[1, 2, 3]]), np.array([3]))
ALL_MASKS = np.array(list(itertools.product((0.0, 1.0), repeat=3)), "f")
L1, L2 = 0.3, 0.2


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


def random_model(**changes):
    penalties = {"sparsity_weight": L1, "coherence_weight": L2, "warmup": 0}
    settings = Settings(model="rationale", encoder="rcnn", hidden_size=2, **penalties, **changes)
    model, rng = (
        Rationale(RationaleConfig.of(settings), TASKS["regression"], 1),
        np.random.default_rng(1),
    )
    shapes = jax.eval_shape(model.init, jax.random.key(0), WORDS, np.zeros(1))
    return model, *jax.tree.map(lambda leaf: rng.normal(0, 0.6, leaf.shape).astype("f"), shapes)


@pytest.mark.parametrize("shared", [False, True])
def test_skipping_equals_encoding_the_selected_words_alone(shared):
    model, params, _ = random_model(share_encoder=shared)
    gates = np.array([[[1.0, 0, 1]]])
    skipped = jax.jit(lambda: model.apply(params, "predict", WORDS, gates))()
    alone = jax.jit(
        lambda: model.apply(params, "read", Words(TABLE, np.array([[1, 3]]), np.array([2])))
    )()
    np.testing.assert_allclose(skipped[0], alone, atol=1e-6)


@pytest.mark.parametrize(
    ("generator", "baseline", "samples"),
    [("independent", "none", 1), ("dependent", "leave_one_out", 3)],
)
def test_the_sampled_gradient_has_the_mean_of_all_masks(generator, baseline, samples):
    model, params, state = random_model(
        generator=generator, cost_baseline=baseline, samples=samples
    )
    batch = Batch(WORDS, np.array([[0.7]]), np.ones(1))

    def expected_cost(params):
        scores, dependence = model.apply(params, "generate", WORDS)
        dependence = dependence and dependence._replace(drive=dependence.drive[0])
        forcing = np.where(ALL_MASKS, -np.inf, np.inf)
        logits = jax.vmap(generators.choice_logits, (None, None, 0))(
            scores[0, :, 0], dependence, forcing
        )
        p = jnp.where(ALL_MASKS, jax.nn.sigmoid(logits), jax.nn.sigmoid(-logits)).prod(1)
        errors = (model.apply(params, "predict", WORDS, ALL_MASKS[None])[0, :, 0] - 0.7) ** 2
        cost = errors + L1 * ALL_MASKS.sum(1) + L2 * np.abs(np.diff(ALL_MASKS)).sum(1)
        return jnp.sum(p * cost), p.sum()

    def sampled(key):
        gradient, _ = jax.grad(model.loss, has_aux=True)(
            params, state, batch, key[None], jnp.int32(0)
        )
        return ravel_pytree(gradient)[0]

    gradient, total = jax.jit(jax.grad(expected_cost, has_aux=True))(params)
    expected = ravel_pytree(gradient)[0]
    draws = np.asarray(jax.jit(jax.vmap(sampled))(jax.random.split(jax.random.key(0), 8_000)))
    error = draws.std(0) / np.sqrt(len(draws))
    assert total == pytest.approx(1, abs=1e-5)
    assert np.abs(gradient["scorer"]["kernel"]).max() > 0.01
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(expected)
    np.testing.assert_array_less(np.abs(draws.mean(0) - expected), 6 * error + 1e-5)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.1, 2), (3, 0.4), (2, 2)])
def test_hardkuma_masses_match_its_samples(a, b):
    gate = HardKuma(jnp.float32(a), jnp.float32(b))
    z = np.asarray(gate.sample((np.arange(20_000) + 0.5) / 20_000))
    assert np.mean(z == 0) == pytest.approx(float(gate.prob_zero()), abs=1e-3)
    assert np.mean(z == 1) == pytest.approx(float(gate.prob_one()), abs=1e-3)
    assert gate.prob_zero() == pytest.approx(1 - (1 - 12.0**-a) ** b, abs=1e-5)
    assert gate.open_median() == pytest.approx(np.median(z[z > 0]), abs=2e-3)
    likeliest = np.argmax([np.mean(z == 0), np.mean(z == 1), np.mean((z > 0) & (z < 1))])
    k = (1 - (1 - np.linspace(0, 1, 100_001)) ** (1 / b)) ** (1 / a)
    assert gate.likeliest() == pytest.approx([0, 1, 1.2 * k.mean() - 0.1][likeliest], abs=1e-3)


def test_hardkuma_opens_with_the_probability_asked_for():
    wanted = np.array([0.002, 0.13, 0.5, 0.99], "f")
    for score in (-20.0, 0.0, 5.0):
        np.testing.assert_allclose(
            1 - HardKuma.opening_with(wanted, score).prob_zero(), wanted, atol=1e-4
        )


@given(st.integers(1, 40), st.floats(0.02, 0.9), st.sampled_from([0, 1, 8]))
def test_any_scores_meet_the_selection_rate(length, rate, scale):
    logits, mask = (
        np.random.default_rng(length).normal(5, scale, 40).astype("f"),
        np.arange(40) < length,
    )
    shifted = jax.jit(masks.shift_to_rate)(logits, mask, rate)
    assert np.asarray(jax.nn.sigmoid(shifted))[mask].mean() == pytest.approx(rate, abs=1e-3)
    chosen = np.asarray(jax.jit(masks.top_fraction)(logits, mask, rate))
    assert abs(chosen.sum() - max(rate * length, 1)) <= 0.501 and not chosen[length:].any()
    assert logits[chosen].min() >= logits[mask & ~chosen].max(initial=-np.inf)


def test_the_moving_average_stops_at_the_texts_ends():
    scores, mask = np.array([[3.0], [6], [0], [9], [99]]), np.arange(5) < 4
    np.testing.assert_allclose(masks.moving_average(scores, mask, 3)[:4, 0], [4.5, 3, 5, 4.5])


def test_the_hinge_loss_takes_the_hardest_random_question():
    angles = np.array([0, 0.3, 2.0, 0.8])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert hinge_loss(vectors) == pytest.approx(1 + np.cos(0.8) - np.cos(0.3))
