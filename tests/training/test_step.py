"""The random parts of a step: they act, and they do not depend on the number of devices."""

import jax
import numpy as np

from educe_jax.models.encoders.text import drop_features
from educe_jax.runtime import saved
from tests import planted

RANDOM = {"estimator": "score_function", "dropout": 0.3, "word_dropout": 0.2, "epochs": 1}


def test_dropout_keeps_the_mean_and_drops_a_feature_for_a_whole_text():
    keys = jax.random.split(jax.random.key(0), 200)
    dropped = np.asarray(drop_features(keys, np.ones((200, 3, 50), "f"), 0.2))
    assert set(np.unique(dropped)) == {0, 1.25} and abs(dropped.mean() - 1) < 0.02
    assert (dropped == dropped[:, :1]).all() and len(np.unique(dropped, axis=0)) == 200


def test_three_devices_draw_what_one_does(planted_files, tmp_path):
    flags = [f"--{name}={value}" for name, value in RANDOM.items()]
    child = planted.start(
        "train", *planted.train_flags(planted_files, tmp_path / "three"), *flags, devices=3
    )

    def pointers(name, **changes):
        trained = planted.train(planted_files, tmp_path / name, **RANDOM | changes)
        return trained.predictor.params["pointers"]["kernel"]

    one = pointers("one")
    for name in ("dropout", "word_dropout"):
        assert np.abs(pointers(name, **{name: 0}) - one).max() > 0.01
    assert planted.finish(child)[0] == 0
    three = saved.load(tmp_path / "three/model").params["pointers"]["kernel"]
    np.testing.assert_allclose(three, one, atol=2e-3)
