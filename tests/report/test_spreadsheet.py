import csv
import io
import math

import pytest

from educe_jax.report import sheets, spreadsheet
from educe_jax.runtime.explanations import explain


def rows(predictor, texts):
    return list(map(spreadsheet.row, texts, explain(predictor, texts)))


def test_a_row(build):
    total = math.exp(4) + 2
    assert rows(build.news()[0].predictor, ["the bank shut down"])[0] == {
        "text": "the bank shut down",
        "prediction": "money",
        "probability: sport": pytest.approx(1 / total),
        "probability: money": pytest.approx(math.exp(4) / total),
        "probability: arts": pytest.approx(1 / total),
        "concept 0: goal": "",
        "concept 1: bank": "bank shut",
        "concept 2: zebra": "",
        "flips": "1 off",
        "no_evidence": "false",
        "truncated": "false",
        "unfamiliar": "false",
    }


@pytest.mark.parametrize("model", ["educe", "rationale", "baseline"])
@pytest.mark.parametrize("task", ["classes", "multilabel", "regression", "ratings"])
def test_all_rows_of_a_model_are_flat_and_have_the_same_keys(build, task, model):
    full, empty = rows(build.news(task, model)[0].predictor, ["goal one or bank two", ""])
    assert list(full) == list(empty)
    assert all(isinstance(cell, str | float) for cell in [*full.values(), *empty.values()])
    assert full.get("spans") == ("goal one | bank two" if model == "rationale" else None)
    assert empty["no_evidence"] == ("false" if model == "baseline" else "true")


def test_formulas_stay_text_and_numbers_stay_numbers(build):
    def through_csv(predictor, text):
        sheets.write_csv(rows(predictor, [text]), file := io.StringIO())
        return next(csv.DictReader(io.StringIO(file.getvalue())))

    row = through_csv(build.predictor(["="], ["@a", "b"], [[1, 0]]), "=SUM(A1)")
    assert (row["text"], row["prediction"], row["concept 0: ="]) == ("'=SUM(A1)", "'@a", "'=SUM")
    row = through_csv(build.predictor(["bad"], ["=x"], [[-2]], "regression"), "bad")
    assert row["value: =x"] == "-2.0" and row["prediction"].startswith("'")


def test_a_photo_has_boxes(build, tmp_path):
    assessment, _ = build.shapes(tmp_path)
    path = assessment.examples.inputs[0]
    (record,) = explain(assessment.predictor, [path])
    assert spreadsheet.row(path, record)["concept 0: red"] == f"box {record['concepts'][0]['box']}"
