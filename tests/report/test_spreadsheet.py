import csv
import functools
import io
import math

import openpyxl
import pytest

from educe_jax.report import sheets, spreadsheet
from educe_jax.runtime.explanations import explain


def rows(predictor, texts):
    return list(
        map(functools.partial(spreadsheet.row, predictor), texts, explain(predictor, texts))
    )


def test_a_row_leads_with_the_answer_its_confidence_the_flag_and_the_reasons(build):
    total = math.exp(3) + math.exp(2) + 1
    (row,) = rows(build.news()[0].predictor, ["a goal for the bank today"])
    assert list(row.items()) == [
        ("text", "a goal for the bank today"),
        ("prediction", "money"),
        ("confidence", pytest.approx(math.exp(3) / total)),
        ("needs_review", "false"),
        ("review_cause", ""),
        ("reason_1", "bank: “bank today”"),
        ("reason_2", "Despite goal: “goal for”"),
        ("reason_3", ""),
        ("probability: sport", pytest.approx(math.exp(2) / total)),
        ("probability: money", pytest.approx(math.exp(3) / total)),
        ("probability: arts", pytest.approx(1 / total)),
        ("concept 0: goal", "goal for"),
        ("concept 1: bank", "bank today"),
        ("concept 2: zebra", ""),
        ("flips", "1 off"),
        ("no_evidence", "false"),
        ("truncated", "false"),
        ("unfamiliar", "false"),
    ]


def test_a_compact_row_has_no_column_by_label_or_concept(build):
    predictor, text = build.news()[0].predictor, "a goal for the bank today"
    row = spreadsheet.row(predictor, text, explain(predictor, [text])[0], is_compact=True)
    assert list(row.items())[:8] == list(rows(predictor, [text])[0].items())[:8]
    assert row["concepts"] == "bank | goal" and not any(":" in name for name in row)


def test_with_several_labels_the_confidence_is_that_of_the_whole_answer(build):
    (row,) = rows(build.news("multilabel")[0].predictor, ["goal"])
    right = [1 / (1 + math.exp(-margin)) for margin in (2, 1, 0)]
    assert row["confidence"] == pytest.approx(math.prod(right))


@pytest.mark.parametrize(
    ("text", "keys", "flag", "cause"),
    [
        ("goal", {"needs_review": True, "review_cause": "torn"}, "true", "two different answers"),
        ("goal", {"needs_review": True, "review_cause": "unsure"}, "true", "not sure enough"),
        ("goal", {"unfamiliar": True}, "true", "unlike any"),
        ("nothing", {}, "true", "no evidence"),
    ],
)
def test_the_flag_comes_with_its_cause(build, text, keys, flag, cause):
    predictor = build.news()[0].predictor
    row = spreadsheet.row(predictor, text, explain(predictor, [text])[0] | keys)
    assert row["needs_review"] == flag and cause in row["review_cause"]


def test_a_workbook_is_laid_out_for_reading(build, tmp_path):
    sheets.write_workbook(rows(build.news()[0].predictor, ["goal"]), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert sheet["C1"].value == "confidence" and sheet["C1"].font.bold
    assert sheet["C2"].number_format == "0.0%" and sheet.auto_filter.ref.startswith("A1:R")
    assert sheet.column_dimensions["A"].width > 2 * sheet.column_dimensions["B"].width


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
    assert (
        spreadsheet.row(assessment.predictor, path, record)["concept 0: red"]
        == f"box {record['concepts'][0]['box']}"
    )
