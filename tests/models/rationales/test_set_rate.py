"""A selection rate that only the whole set of texts must meet."""

import jax
import numpy as np
import pytest
from scipy import optimize, special

from educe_jax.config import kinds
from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.models.interface import AXIS
from educe_jax.models.rationales import masks
from educe_jax.runtime import saved
from educe_jax.workflows import runs
from tests import planted


@pytest.mark.parametrize("devices", [1, 3])
def test_one_shift_gives_the_rate_over_all_devices(devices):
    logits = np.random.default_rng(0).normal(np.arange(6)[:, None], 1, (6, 5)).astype("f")
    mask = np.arange(5) < np.array([5, 0, 3, 4, 5, 1])[:, None]
    shift = optimize.brentq(lambda s: special.expit(logits + s)[mask].mean() - 0.3, -20, 20)
    found = jax.vmap(masks.shift_batch_to_rate, (0, 0, None), axis_name=AXIS)(
        logits.reshape(devices, -1, 5), mask.reshape(devices, -1, 5), 0.3
    )
    np.testing.assert_allclose(found.reshape(6, 5)[mask], logits[mask] + shift, atol=0.01)


@pytest.mark.parametrize(
    "kind",
    [
        {},
        pytest.param({"generator": "dependent"}, marks=pytest.mark.slow),
        pytest.param({"model": "hardkuma"}, marks=pytest.mark.slow),
    ],
)
def test_a_text_with_nothing_to_say_selects_less(kind, no_checkpoints, planted_files, tmp_path):
    rng = np.random.default_rng(0)
    silent = [" ".join(rng.choice(planted.FILLER, 10)) for _ in range(130)]
    rows = [*zip(*planted.corpus(300), strict=True), *((text, "none") for text in silent[30:])]
    data = DataOptions(
        train_file=str(planted.write_table(tmp_path / "a.csv", ["text", "label"], rows))
    )
    changes = {"model": "rationale", "rate_over": "set", "selection_rate": 0.14, "span_length": 1}
    settings = Settings(**planted.settings(planted_files, share_encoder=True, **changes | kind))
    results = runs.train(
        data, settings, runs.RunOptions(workdir=str(tmp_path / "run"), report=False)
    )
    assert results.metrics["validation"]["selected_fraction"] == pytest.approx(0.14, abs=0.01)

    model = saved.load(tmp_path / "run/model")

    def selected(texts):
        return model.decide(model.reader.encode(texts)).selected

    telling = planted.corpus(30, seed=1)[0]
    is_topic = ~np.isin(" ".join(telling).split(), planted.FILLER)
    # Either of a text's two topic words tells its label.
    assert selected(telling)[is_topic].reshape(-1, 2).any(1).mean() > 0.9
    assert selected(silent[:30]).mean() < 0.05
    # The threshold is fixed, so a text's company has no say.
    np.testing.assert_array_equal(selected([*silent[:30], *telling])[300:], selected(telling))


@pytest.mark.parametrize("changes", [{"model": "attention"}, {"sparsity_weight": 0.1}])
def test_a_model_without_a_rate_to_share_ignores_it(changes):
    settings = Settings(**{"model": "rationale", "rate_over": "set"} | changes)
    assert "rate_over" in kinds.ignored_settings(settings)
