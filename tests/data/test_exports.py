"""Exports of trackers, surveys and labelling tools. Their texts and labels are model-written."""

import csv
import json

import pytest

from educe_jax.data.tables import spans
from educe_jax.errors import UserError
from tests.data.test_real_files import FIXTURES, SEVERAL, load, rows_of

TOPICS = ("billing", "delivery", "login")
ANNOTATIONS = {"label_column": "annotations"}
MARKED = {"label_column": "cats", "rationale_column": "entities"}


def export(name, **options):
    return load(f"more_exports/{name}", **options)


def written(folder, records, **options):
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    return load(folder / "a.jsonl", **options)


def marked(corpus, row):
    examples = corpus.validation
    return [examples.inputs[row][start:end] for start, end in examples.annotations[row][spans.NAME]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("spark.parquet", {}),
        ("qualtrics.csv", {"text_column": "Q1", "label_column": "Q2"}),
        ("label_studio_span.json", ANNOTATIONS),
        ("label_studio_two_questions.json", ANNOTATIONS | {"question": "topic"}),
    ],
)
def test_an_export_reads_as_the_plain_file(name, options):
    assert rows_of(export(name, **options)) == rows_of(export("plain.csv"))


@pytest.mark.parametrize("name", ["line_break.csv", "pasted_log.csv", "stack_trace.csv"])
def test_cells_of_several_lines_need_no_flag(name):
    corpus = export(name)
    assert (corpus.labels, len(corpus.train)) == (TOPICS, 30)
    with (FIXTURES / "more_exports" / name).open(newline="", encoding="utf-8") as file:
        assert corpus.train.inputs == [row["text"] for row in csv.DictReader(file)]


@pytest.mark.parametrize("columns", ["Labels", "5,6"])
def test_repeated_columns_hold_a_label_each(columns):
    corpus = export("jira.csv", text_column="Summary", label_column=columns, **SEVERAL)
    assert corpus.labels == TOPICS
    assert sorted(corpus.train.targets.sum(1)) == [1] * 18 + [2] * 12


def test_several_questions_are_named():
    with pytest.raises(UserError, match="'topic', 'urgency'.*--question"):
        export("label_studio_two_questions.json", **ANNOTATIONS)
    corpus = export("label_studio_two_questions.json", **ANNOTATIONS, question="urgency")
    assert corpus.labels == ("high", "low")


def test_a_choice_with_a_comma_is_one_label():
    corpus = export("label_studio_comma.json", label_column="topic", **SEVERAL)
    assert corpus.labels == ("Billing, refunds", "Delivery", "Login")


def test_a_name_that_may_have_been_cut_gets_a_warning(tmp_path, caplog):
    records = [{"text": "a", "label": label} for label in ["Bills, refunds", "Post"] * 5]
    assert len(written(tmp_path, records, **SEVERAL).labels) == 3
    assert "'Bills' and 'refunds' only occur together" in caplog.text
    assert len(written(tmp_path, records, label_separator=";", **SEVERAL).labels) == 2


def test_ratings_are_numbers(tmp_path):
    corpus = export("label_studio_rating.json", label_column="urgency", task="regression")
    assert len(corpus.train) == 30 and corpus.train.targets[:4, 0].tolist() == [1, 3, 5, 2]
    answers = [{"result": [{"from_name": "q", "value": {"rating": n}}]} for n in (1, 4, 5)]
    answers[2]["was_cancelled"] = True
    corpus = written(tmp_path, [{"text": "a", "label": answers}], task="regression")
    assert corpus.train.targets.tolist() == [[2.5]]


def test_cancelled_and_unannotated_tasks_are_counted_and_empty_answers_stay(caplog):
    corpus = export("label_studio_skipped.json", **ANNOTATIONS, **SEVERAL)
    assert len(corpus.train) == 26 and (corpus.train.targets.sum(1) == 0).sum() == 2
    assert "skipped 6 of 32 rows" in caplog.text


def test_only_submitted_responses_count(caplog):
    rows = rows_of(export("argilla_discarded.parquet", label_column="label.responses"))
    assert len(rows) == 24 and all(row in rows_of(export("plain.csv")) for row in rows)
    assert "skipped 6 of 30 rows" in caplog.text


@pytest.mark.parametrize(
    ("column", "labels"), [(None, ("BILLING", "not BILLING")), ("answer", ("accept", "reject"))]
)
def test_rejecting_the_only_label_is_an_answer(column, labels):
    corpus = export("prodigy_binary.jsonl", label_column=column)
    assert (corpus.labels, corpus.train.targets.sum(0).tolist()) == (labels, [10, 18])


def test_marks_cover_the_words_that_were_marked():
    studio = export("label_studio_span.json", **ANNOTATIONS, rationale_column="annotations")
    assert marked(studio, 0) == marked(export("doccano_emoji.jsonl", **MARKED), 0)
    assert marked(studio, 0) == ["card was charged"]
    assert marked(export("doccano_emoji_end.jsonl", **MARKED), 10) == ["nothing came."]


def test_a_doubtful_unit_of_offsets_must_be_given():
    cells, texts = ["[[2, 4]]"], ["😀很好很好"]
    with pytest.raises(UserError, match="--offset_unit=utf16"):
        spans.read(cells, texts, str)
    assert spans.read(cells, texts, str, "characters") == [[(2, 4)]]
    assert spans.read(cells, texts, str, "utf16") == [[(1, 3)]]
