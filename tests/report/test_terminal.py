import dataclasses
import re

import pytest

from educe_jax.evaluation import breakdown
from educe_jax.report import terminal
from educe_jax.report.answer import print_explanation
from educe_jax.runtime.explanations import explain


@pytest.fixture
def printed(capsys, monkeypatch):
    """What has been printed, without the tables' rules and padding."""
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda: " ".join(re.sub("[─-╿]", " ", capsys.readouterr().out).split())


def test_summary(build, printed):
    terminal.print_summary(*build.news(), "my runs/a", True)
    out = printed()
    # Money's chance with "bank" and without: e^4 / (e^4 + 2) - 1/3 twice, and 0.705 - 0.042 once.
    assert "#1 bank Found in 37.5%. Effect: +64 points for “money”." in out
    assert "Do not rely on it" in out and "right on 62.5% of texts it has not seen" in out
    assert "Always guessing the commonest label is right on 50.0%" in out
    assert "educe predict --model_dir='my runs/a/model'" in out


def test_on_80_columns_a_name_stays_whole_and_its_excerpt_takes_one_line(
    build, capsys, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    name = "United Airlines, Delta Air Lines, pilots union, bankruptcy"
    terminal.print_summary(*build.news(names=["a", name, "c"], suffix="s" * 99), "run", True)
    lines = capsys.readouterr().out.splitlines()
    figures, excerpt = lines[lines.index(f"#1 {name}") + 1 :][:2]
    assert figures.startswith("   Found in") and re.fullmatch("   “.+”", excerpt)


@pytest.mark.parametrize("model", ["educe", "rationale", "baseline"])
@pytest.mark.parametrize("task", ["classes", "multilabel", "regression", "ratings"])
def test_summary_of_every_model_and_task(build, printed, task, model):
    assessment, metrics = build.news(task, model)
    terminal.print_summary(assessment, metrics, "run", False)
    terminal.print_evaluation(assessment, assessment.metrics)
    out = printed()
    assert out.count("Measured on 8 texts") == 2 and not re.search(r"\b(None|nan)\b", out)


def test_overlaps_are_legible_without_colour(build, printed):
    text = "the bank goal today"
    print_explanation(text, explain(build.news()[0].predictor, [text])[0])
    assert printed() == (
        "the [#1 bank [#0 goal #1] today #0] "
        "Prediction: money (70.5%) "  # e^3 / (e^2 + e^3 + 1)
        "Concept Evidence Adds to “money” #1 bank bank goal +4.00 #0 goal goal today -1.00 "
        "base +0.00 total +3.00 To change the prediction, switch concept #1 off (“bank”)."
    )


def test_notes(build, printed):
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]], max_words=2)
    print_explanation("one two goal", explain(predictor, ["one two goal"])[0])
    assert re.search("no evidence.*Truncated.*No switching", printed())
    print_explanation("one", explain(predictor, ["one"], {0: True})[0])
    out = printed()
    assert "(forced on) +1.00" in out and "forced concept 0 on" in out and "[#0" not in out


def test_markup_and_control_codes_are_spelt_out(build, printed):
    hostile = "[/bold][red]:smile:\x1b[2J\x07\u202e"
    names = [hostile + str(index) for index in range(3)]
    terminal.print_summary(*build.news(labels=names, names=names, suffix=hostile), "run", True)
    terminal.print_patterns([{"concepts": [0], "prediction": hostile, "support": 1}], names)
    out = printed()
    assert out.count("[/bold]") == out.count(r"[/bold][red]:smile:\x1b[2J\x07\u202e") > 8
    assert not re.search("[\x1b\x07\u202e]", out)


def test_patterns(build, printed):
    assessment, _ = build.news("multilabel")
    predictor = dataclasses.replace(assessment.predictor, concept_names=("a", "b", "c"))
    rows = breakdown.pattern_table(predictor, assessment.decision)
    terminal.print_patterns(rows, predictor.concept_names)
    assert printed().endswith(
        "#0 a sport 4 #1 b money 2 #0 a sport; money 1 #1 b (none) (no label) 1"
    )
