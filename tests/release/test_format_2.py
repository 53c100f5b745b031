"""The prototype models of release 0.2.0 open, answer as they did, resume and can be corrected."""

import csv
import json
import shutil

import pytest

from educe_jax import EduceClassifier
from tests import planted
from tests.release.answers import assert_answers, expected_in

RELEASE = planted.ROOT / "tests/fixtures/release_0.2.0"


@pytest.mark.parametrize("name", ["classes", "multilabel", "regression", "corrected"])
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, tmp_path):
    expected = expected_in(RELEASE / name)
    assert_answers(RELEASE / name / "model", expected).save(tmp_path / "again")
    assert_answers(tmp_path / "again", expected)


def test_an_unfinished_run_resumes_and_ends_with_named_concepts(inputs, run, tmp_path, caplog):
    expected = expected_in(RELEASE / "classes")
    workdir = shutil.copytree(RELEASE / "classes/unfinished", tmp_path / "run")
    with caplog.at_level("INFO", "educe_jax"):
        run("train", *expected["flags"], f"--workdir={workdir}")
    assert "Resuming from step 30." in caplog.text
    history = json.loads((workdir / "metrics.json").read_bytes())["history"]
    assert [epoch["train_loss"] for epoch in history] == pytest.approx(expected["losses"], abs=1e-3)

    with open("messages.csv", encoding="utf-8") as file:
        texts, labels = zip(*((r["text"], r["label"]) for r in csv.DictReader(file)), strict=True)
    model, unbroken = (EduceClassifier.load(at / "model") for at in (workdir, RELEASE / "classes"))
    assert model.score(texts, labels) > unbroken.score(texts, labels) - 0.05
    names = model.concept_names_
    assert names[0] == "post" and len(set(names)) == len(names)
    concepts = model.explain(["The password for my login has expired."])[0]["concepts"]
    (found,) = (concept for concept in concepts if concept["present"])
    assert found["leaning"] == "account" and found["marked"]
    assert {"password", "login", "account"} & set(found["name"].split(", "))


def test_a_finished_run_is_corrected_as_it_was(inputs, run, tmp_path):
    expected = expected_in(RELEASE / "corrected")
    run("correct", f"--run={RELEASE}/classes", f"--workdir={tmp_path}/a", *expected["flags"])
    assert_answers(tmp_path / "a/model", expected)
