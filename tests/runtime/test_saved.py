"""Saved models and checkpoints, including those of earlier releases."""

import json
import shutil

import numpy as np
import pytest

from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.runtime import saved
from tests import planted

FORMAT_1 = planted.ROOT / "tests" / "fixtures" / "format_1"


@pytest.fixture
def folder(planted_run, tmp_path):
    return shutil.copytree(planted_run / "model", tmp_path / "model")


def test_a_model_of_format_1_gives_the_same_explanations():
    expected = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))
    found = EduceClassifier.load(FORMAT_1 / "model").explain(list(expected))
    for explanation, record in zip(found, expected.values(), strict=True):
        assert explanation["probabilities"] == pytest.approx(record.pop("probabilities"))
        assert {name: explanation[name] for name in record} == record


def test_a_checkpoint_of_format_1_resumes_to_the_same_model(run, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    flags = "--dataset=demo --vectors=vectors.txt --concepts=5 --hidden_size=4 --epochs=10"
    flags += " --precision=float32 --head_learning_rate=0.05 --workdir=unfinished --noreport"
    with caplog.at_level("INFO", "educe_jax"):
        run("train", *flags.split())
    resumed = saved.load("unfinished/model")
    assert "Resuming from step" in caplog.text
    np.testing.assert_allclose(resumed.weights, saved.load("model").weights, atol=0.02)


def test_a_changed_number_in_the_manifest_is_noticed_but_other_spacing_is_not(folder):
    manifest = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(manifest, indent=7), newline="\r\n")
    assert list(saved.load(folder).labels) == manifest["labels"]
    manifest["offset"][0] += 1
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"model\.json does not match its checksum"):
        saved.load(folder)


def test_a_damaged_or_missing_file_is_named(folder):
    for path in sorted(folder.iterdir()):
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2])
        with pytest.raises(UserError, match="damaged"):
            saved.load(folder)
        path.unlink()
        with pytest.raises(UserError, match=path.name):
            saved.load(folder)
        path.write_bytes(content)


def test_a_newer_model_asks_for_an_upgrade(folder):
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(UserError, match="format 99, from a newer release"):
        saved.load(folder)


def test_a_classifier_is_no_regressor(folder):
    with pytest.raises(UserError, match="Use EduceClassifier.load"):
        EduceRegressor.load(folder)


def test_saving_replaces_only_a_model_and_only_when_complete(folder, predictor, monkeypatch):
    saved.save(predictor, folder)
    with pytest.raises(UserError, match="something other than a saved model"):
        saved.save(predictor, folder.parent)
    monkeypatch.setattr(saved.storage, "write_json", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        saved.save(predictor, folder)
    assert list(folder.parent.iterdir()) == [folder]
    np.testing.assert_array_equal(saved.load(folder).weights, predictor.weights)
