"""The prototype models of release 0.2.0 open, answer as they did, resume and can be corrected."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

import educe_jax
from tests import planted
from tests.release import record_prototypes, surface
from tests.release.test_saved_files import assert_holds

RELEASE = planted.ROOT / "tests/fixtures/release_0.2.0"


def expected_of(name):
    return json.loads((RELEASE / name / "expected.json").read_bytes())


def assert_answers(folder, name):
    expected = expected_of(name)
    model = getattr(educe_jax, expected["estimator"]).load(folder)
    assert_holds(model.explain(expected["inputs"]), expected["records"])
    assert_holds(model.predict(expected["inputs"]).tolist(), expected["predictions"])
    return model


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE / "inputs", tmp_path / "inputs"))


@pytest.mark.parametrize("name", [*record_prototypes.MODELS, "corrected"])
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, tmp_path):
    assert_answers(RELEASE / name / "model", name).save(tmp_path / "again")
    assert_answers(tmp_path / "again", name)


def test_an_unfinished_run_ends_as_it_would_have(inputs, run, tmp_path, caplog):
    expected = expected_of("classes")
    workdir = shutil.copytree(RELEASE / "classes/unfinished", tmp_path / "run")
    with caplog.at_level("INFO", "educe_jax"):
        run("train", *expected["flags"], f"--workdir={workdir}")
    assert "Resuming from step" in caplog.text
    metrics = json.loads((workdir / "metrics.json").read_bytes())
    losses = [epoch["train_loss"] for epoch in metrics["history"]]
    assert losses == pytest.approx(expected["losses"], abs=1e-3)
    resumed, unbroken = (
        safetensors.numpy.load_file(folder / "model/parameters.safetensors")
        for folder in (workdir, RELEASE / "classes")
    )
    for part, weights in unbroken.items():
        np.testing.assert_allclose(resumed[part], weights, atol=0.01, err_msg=part)


def test_a_finished_run_is_corrected_as_it_was(inputs, run, tmp_path):
    run(
        "correct",
        f"--run={RELEASE}/classes",
        f"--workdir={tmp_path}/a",
        *record_prototypes.CORRECTION,
    )
    assert_answers(tmp_path / "a/model", "corrected")


def test_the_same_flags_train_a_new_model_with_all_the_old_keys(inputs, run, tmp_path):
    expected = expected_of("classes")
    run("train", *expected["flags"], f"--workdir={tmp_path}/a")
    found = surface.key_paths(json.loads((tmp_path / "a/metrics.json").read_bytes()))
    # These described steps of training that are no longer taken.
    kept = [k for k in expected["metric_keys"] if not k.startswith((".leanings", ".history"))]
    assert not {key.removesuffix("[]") for key in kept} - found  # A list may now be empty.
    model = educe_jax.EduceClassifier.load(tmp_path / "a/model")
    assert model.concept_names_[0] == "post"
    assert set(np.unique(model.transform(expected["inputs"]))) == {0, 1}
    for new, old in zip(model.explain(expected["inputs"]), expected["records"], strict=True):
        assert new.keys() >= old.keys()
