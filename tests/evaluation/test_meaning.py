"""The measures of what concepts mean, on cases worked out by hand."""

import json

import numpy as np
import pytest

from educe_jax import EduceClassifier
from educe_jax.config import defaults
from educe_jax.evaluation import aspects, meaning
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder


def test_effective_concepts_and_the_fit_of_names():
    assert meaning.effective_concepts(np.eye(4, 5, dtype=bool)) == pytest.approx(4)
    cosines = np.array([[0.9, 0.1, 0.2], [0.5, 0.4, 0.3]])
    assert meaning.fit_scores(cosines, np.array([0, 1]), np.array([0, 1, 1])) == {
        "own_name_nearest": 0.5,
        "nearer_than_another": 0.75,
        "nearer_than_same_label": 1.0,
    }


def test_recovery_matches_on_one_set_scores_on_the_other_and_skips_blanks():
    present = np.array([[1, 0, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0]], bool)
    matching = aspects.Marked(present, {"noise": ["bad", "Bad ", "good", ""]})
    scored = aspects.Marked(present, {"noise": ["bad", "absent", "bad", ""]})
    assert aspects.recovery(matching, scored) == {
        "recovery": 0.25,
        "f1": {"noise: bad": 0.5, "noise: good": 0.0},
        "concepts": {"noise: bad": [0], "noise: good": [1]},
    }


def test_evaluate_reports_the_reader_and_the_recovery(tickets_run, run, tmp_path):
    texts = ["My refund never came.", "I lost my password.", "It is broken.", "It never came."] * 2
    marks = ["yes", "no", "no", ""] * 2
    rows = [f"{text},billing,{mark}" for text, mark in zip(texts, marks, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["text,label,refund", *rows]))
    files = f"--model_dir={tickets_run}/model", f"--input={tmp_path}/a.csv"
    flags = f"--judge={defaults.WORD_VECTORS}", "--aspect_columns=refund"
    assert "F1 for refund: yes" in run("evaluate", *files, *flags, f"--output={tmp_path}/a.json")
    found = json.loads((tmp_path / "a.json").read_text())
    assert found["aspects"]["recovery"] == 1

    judge = SentenceEncoder(pretrained.fetch(defaults.WORD_VECTORS)).encode
    shown = np.array([judge([c["name"], *c["examples"]]).mean(0) for c in found["concepts"]])
    shown /= np.linalg.norm(shown, axis=1, keepdims=True)
    agreed = [
        (shown @ judge([concept["excerpt"]])[0]).argmax() == concept["id"]
        for record in EduceClassifier.load(tickets_run / "model").explain(texts)
        for concept in record["concepts"]
        if concept["present"]
    ]
    assert found["reader"] == pytest.approx(np.mean(agreed))
