"""What release 0.1.0 saved opens offline, answers as it did, and resumes."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from tests import planted
from tests.release.answers import assert_answers, expected_in

RELEASE = planted.ROOT / "tests/fixtures/release_0.1.0"
RETRAINABLE = [
    *("hub_table", "regression", "rationale", "dependent"),
    *("hardkuma", "attention", "baseline"),
]


def losses_in(workdir):
    history = json.loads((workdir / "metrics.json").read_bytes())["history"]
    return [epoch["train_loss"] for epoch in history]


@pytest.mark.parametrize("name", [*RETRAINABLE, "lstm", "multilabel", "photos"])
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, tmp_path, monkeypatch):
    expected = expected_in(RELEASE / name)
    monkeypatch.chdir(tmp_path)  # Where the vectors and backbone that it names cannot be found.
    shutil.copytree(RELEASE / "inputs/photos", "photos")
    assert_answers(RELEASE / name / "model", expected).save("again")
    assert_answers("again", expected)


@pytest.mark.parametrize("name", ["hub_table", "rationale"])
def test_a_run_stopped_in_mid_epoch_ends_as_it_would_have(name, inputs, run, tmp_path, caplog):
    expected = expected_in(RELEASE / name)
    workdir = shutil.copytree(RELEASE / name / "unfinished", tmp_path / "run")
    with caplog.at_level("INFO", "educe_jax"):
        run("train", *expected["flags"], f"--workdir={workdir}")
    assert "Resuming from step 30." in caplog.text  # An epoch has 12.
    assert losses_in(workdir) == pytest.approx(expected["losses"], abs=1e-3)
    resumed, unbroken = (
        safetensors.numpy.load_file(folder / "model/parameters.safetensors")
        for folder in (workdir, RELEASE / name)
    )
    for part, weights in unbroken.items():
        np.testing.assert_allclose(resumed[part], weights, atol=0.01, err_msg=part)


@pytest.mark.usefixtures("no_checkpoints")
@pytest.mark.parametrize("name", RETRAINABLE)
def test_the_same_words_and_split_train_as_they_did(name, inputs, run, tmp_path, monkeypatch):
    """So a figure measured with that release holds wherever the data is read as it was then."""
    expected = expected_in(RELEASE / name)
    monkeypatch.setattr("educe_jax.training.workdir.resumable", lambda _: {"settings": {}})
    # The one intended change: a two-way RCNN's gates now start with longer memories.
    monkeypatch.setattr("educe_jax.models.encoders.text._SENTENCE_MEMORY", 0.0)
    run("train", *expected["flags"], f"--workdir={tmp_path / 'run'}")
    assert losses_in(tmp_path / "run") == pytest.approx(expected["losses"], abs=1e-3)
