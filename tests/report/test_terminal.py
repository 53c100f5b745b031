import dataclasses
import re

import pytest

from educe_jax.prediction.explanations import explain
from educe_jax.report import terminal
from educe_jax.workflows import corrections


@pytest.fixture
def printed(capsys, monkeypatch):
    """What has been printed, without the tables' rules and padding."""
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda: " ".join(re.sub("[─-╿]", " ", capsys.readouterr().out).split())


def test_summary(build, printed):
    terminal.print_summary(build.news()[0])
    out = printed()
    assert "Accuracy 62.5%" in out and "Live concepts 2 of 3" in out
    assert '1 bank 37.5% money +4.00 "bank ' in out and "2 zebra 0.0% dead" in out
    assert out.count("Prediction:") == out.count("True:") == 3


@pytest.mark.parametrize("model", ["educe", "rationale", "baseline"])
@pytest.mark.parametrize("task", ["classes", "multilabel", "regression", "ratings"])
def test_summary_of_every_model_and_task(build, printed, task, model):
    terminal.print_summary(build.news(task, model)[0])
    assert printed().count("Prediction:") == 3


def test_summary_of_photos(build, printed, tmp_path):
    terminal.print_summary(build.shapes(tmp_path)[0])
    out = printed()
    assert out.count("box [") == 3 and str(tmp_path) in out


def test_overlaps_are_legible_without_colour(build, printed):
    text = "the bank goal today"
    terminal.print_explanation(text, explain(build.news()[0].predictor, [text])[0])
    assert printed() == (
        "the [1: bank [0: goal :1] today :0] "
        "Prediction: money (70.5%) "  # e^3 / (e^2 + e^3 + 1)
        "Concept Evidence money 0 goal goal today -1.00 1 bank bank goal +4.00 "
        "base +0.00 total +3.00 To change the prediction, switch concept 1 off."
    )


def test_notes(build, printed):
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]], max_words=2)
    terminal.print_explanation("one two goal", explain(predictor, ["one two goal"])[0])
    assert re.search("No evidence.*Truncated.*No switching", printed())
    terminal.print_explanation("one", explain(predictor, ["one"], {0: True})[0])
    out = printed()
    assert "(forced on) +1.00" in out and "forced concept 0 on" in out and "[0:" not in out


def test_markup_and_control_codes_are_spelt_out(build, printed):
    hostile = "[/bold][red]:smile:\x1b[2J\x07\u202e"
    names = [hostile + str(index) for index in range(3)]
    assessment, _ = build.news(labels=names, names=names, suffix=hostile)
    terminal.print_summary(assessment)
    terminal.print_patterns([{"concepts": [0], "prediction": hostile, "support": 1}], names)
    out = printed()
    assert out.count("[/bold]") == out.count(r"[/bold][red]:smile:\x1b[2J\x07\u202e") > 10
    assert not re.search("[\x1b\x07\u202e]", out)


def test_patterns(build, printed):
    assessment, _ = build.news("multilabel")
    predictor = dataclasses.replace(assessment.predictor, concept_names=("a", "b", "c"))
    rows = corrections.pattern_table(predictor, assessment.encoded)
    terminal.print_patterns(rows, predictor.concept_names)
    assert printed().endswith("0 a sport 4 1 b money 2 0 a sport; money 1 1 b (none) (no label) 1")
