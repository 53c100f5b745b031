"""What users stored with commit fa0c0b2 opens, answers as it did, resumes and can be corrected.

That release called itself 0.2.0, as the one before it had. Its fixtures are named 0.3.0.
"""

import csv
import json
import shutil

import numpy as np
import pytest
import yaml

from educe_jax import EduceClassifier
from tests import planted
from tests.release.answers import assert_answers, expected_in, opened

RELEASE = planted.ROOT / "tests/fixtures/release_0.3.0"
MODELS = ["subjects", "scale", "multilabel", "regression", "tuned", "corrected", "educe"]
# Clause vectors are kept in float16, which another processor may round the other way.
TOLERANCE = 1e-3
CORRECTED_CLAUSE = "The breakfast tray was late."


def accurate_model(workdir):
    """The run's model, which must get the subject of nearly every review right."""
    with (RELEASE / "inputs/reviews.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    model = EduceClassifier.load(workdir / "model")
    assert model.score([row["text"] for row in rows], [row["subject"] for row in rows]) > 0.9
    return model


def topics_in(path):
    return {topic["name"]: topic for topic in yaml.safe_load(path.read_bytes())["topics"]}


def reasons(model, text):
    concepts = model.explain([text])[0]["concepts"]
    return [concept["topic"] for concept in concepts if concept["present"]]


@pytest.mark.parametrize("name", [*MODELS, "float32", "tuned_float32"])
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, tmp_path):
    expected = expected_in(RELEASE / name)
    assert_answers(RELEASE / name / "model", expected, TOLERANCE).save(tmp_path / "again")
    assert_answers(tmp_path / "again", expected, TOLERANCE)


def test_an_int8_export_answers_much_as_it_did(tmp_path):
    """Its rounding depends on the version of ONNX Runtime."""
    expected = expected_in(RELEASE / "int8")
    model = opened(RELEASE / "int8/model", expected)
    assert model.concept_names_ == [own["name"] for own in expected["records"][0]["concepts"]]
    assert np.mean(model.predict(expected["inputs"]) == expected["predictions"]) > 0.85
    before = [list(record["probabilities"].values()) for record in expected["records"]]
    probabilities = model.predict_proba(expected["inputs"])
    assert np.abs(probabilities - before).mean() < 0.05
    model.save(tmp_path / "again")
    again = opened(tmp_path / "again", expected)
    np.testing.assert_array_equal(again.predict_proba(expected["inputs"]), probabilities)


@pytest.mark.parametrize("name", ["corrected", "tuned"])
def test_a_model_can_still_be_exported(name, inputs, run, tmp_path):
    flags = f"--model_dir={RELEASE / name}/model", "--input=reviews.csv", "--text_column=text"
    run("export", *flags, "--precision=float32", f"--output={tmp_path}/light")
    assert_answers(tmp_path / "light", expected_in(RELEASE / name), tolerance=0.01)


def test_a_runs_concept_file_trains_a_model_with_its_topics(inputs, run, tmp_path):
    flags, file = expected_in(RELEASE / "subjects")["flags"], RELEASE / "subjects/concepts.yaml"
    run("train", *flags, "--noreport", f"--concept_file={file}", f"--workdir={tmp_path}/run")
    accurate_model(tmp_path / "run")
    written = topics_in(tmp_path / "run/concepts.yaml")
    for name, topic in topics_in(file).items():
        assert written[name]["examples"] == topic["examples"]


def test_a_finished_run_is_corrected_by_an_edited_file(inputs, run, tmp_path):
    flags = expected_in(RELEASE / "corrected")["flags"]
    run("correct", f"--run={RELEASE}/subjects", f"--workdir={tmp_path}/run", *flags)
    model = accurate_model(tmp_path / "run")
    assert reasons(model, CORRECTED_CLAUSE) == ["Café"]
    assert "The manager was lovely" not in model.concept_names_  # It was merged into "Café".
    assert reasons(model, "The bed was wonderful.") == []  # Its topic is ignored.
    with_words, without = model.predict_proba(
        ["The Marlow soup was honestly lovely.", "The soup was lovely."]
    )
    np.testing.assert_allclose(with_words, without)


def test_a_finished_run_is_corrected_by_flags(inputs, run, tmp_path):
    names = EduceClassifier.load(RELEASE / "subjects/model").concept_names_
    flags = "--rename=1:Starters", "--drop=4", "--merge=0,2"
    run("correct", f"--run={RELEASE}/subjects", f"--workdir={tmp_path}/run", *flags)
    corrected = accurate_model(tmp_path / "run").concept_names_
    assert corrected[:3] == [names[0], "Starters", names[3]]
    assert not {names[2], names[4]} & set(corrected)


@pytest.mark.parametrize("name", ["plain", "tuned", "from_file"])
def test_an_unfinished_run_ends_with_an_accurate_model(name, inputs, run, tmp_path, caplog):
    flags = json.loads((RELEASE / "unfinished/flags.json").read_bytes())[name]
    workdir = shutil.copytree(RELEASE / "unfinished" / name, tmp_path / "run")
    with caplog.at_level("INFO", "educe_jax"):
        run("train", *flags, f"--workdir={workdir}")
    model = accurate_model(workdir)
    if name == "tuned":  # Only there does a checkpoint hold work that takes long to do again.
        assert "Resuming from step" in caplog.text
    if name == "from_file":
        assert reasons(model, CORRECTED_CLAUSE) == ["Café"]
        assert topics_in(workdir / "concepts.yaml")["Greetings"]["ignore"]
