"""Files as people and labelling tools save them. Their texts are model-written."""

import csv
import json

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.data.tables import cells, spans
from educe_jax.data.user_files import FileOptions, load_corpus, load_examples
from educe_jax.errors import UserError
from tests import planted

FIXTURES = planted.ROOT / "tests/fixtures"
SEVERAL = {"task": "multilabel"}
NUMBER = {"task": "regression", "label_column": "2", "text_column": "text"}


def load(path, **options):
    path = str(FIXTURES / path)
    return load_corpus(FileOptions(train_file=path, validation_file=path, **options))


def rows_of(corpus):
    return [
        (text, {label for label, one in zip(corpus.labels, row, strict=True) if one})
        for text, row in zip(corpus.train.inputs, corpus.train.targets, strict=True)
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("hidden-first-sheet.xlsx", "short-rows.csv", "total-row.csv", "repeated-header.csv"),
        *("repeated-header-bom.csv", "repeated-header-swapped.csv"),
    ],
)
def test_an_untidy_file_reads_as_the_clean_one(name):
    assert rows_of(load(f"files/{name}")) == rows_of(load("files/clean.csv"))


@pytest.mark.parametrize(
    ("name", "options", "task", "count", "first"),
    [
        ("column_per_label.csv", {"label_column": "billing,delivery,quality"}, "multilabel", 48, 2),
        ("label_studio.csv", {"label_column": "topic", **SEVERAL}, "multilabel", 48, 2),
        ("doccano_hash.csv", SEVERAL, "multilabel", 48, 2),
        ("doccano_brackets.csv", SEVERAL, "multilabel", 48, 2),
        ("spacy_cats.jsonl", {"label_column": "cats"}, "classes", 48, "quality"),
        ("label_studio.json", {"label_column": "topic"}, "classes", 48, "quality"),
        ("doccano_single.jsonl", {}, "classes", 48, "quality"),
        ("fasttext.txt", {}, "classes", 48, "quality"),
        ("argilla.parquet", {"label_column": "label.responses"}, "classes", 42, "billing"),
        ("class_label.parquet", {}, "classes", 40, "billing"),
        ("prodigy.jsonl", {}, "classes", 36, "billing"),
    ],
)
def test_an_export_gives_its_three_labels(name, options, task, count, first):
    corpus = load(f"exports/{name}", **options)
    assert (corpus.task, corpus.labels) == (task, ("billing", "delivery", "quality"))
    assert len(corpus.train) == count and "__label__" not in "".join(corpus.train.inputs)
    assert rows_of(corpus)[0][1] == ({"billing", "delivery"} if first == 2 else {first})


def test_other_values(caplog):
    assert load("exports/one_hot_lists.csv").train.targets[:2].tolist() == [[1, 1, 0], [1, 0, 1]]
    assert load("files/labels-1-and-1.00.csv").labels == ("1", "2", "3")
    assert "€" in "".join(load("files/utf8-euro.csv").train.inputs)
    assert load("files/targets-dollars.csv", **NUMBER).train.targets[0] == 1200.5
    assert load("files/targets-percent.csv", **NUMBER).train.targets[0] == 45
    assert len(load("files/total-row-regression.csv", **NUMBER).train) == 48
    load("exports/two_annotators.csv")
    assert "6 of the 24 different texts have conflicting labels" in caplog.text


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("files/stray-quote-unclosed.csv", {}, "row 11"),
        ("files/target-1e300.csv", NUMBER, "row 11"),
        ("exports/doccano_hash.csv", {}, "--task=multilabel"),
        ("exports/split_folders", {}, "--train_file=.*train"),
    ],
)
def test_an_unclear_file_stops_with_its_cause(path, options, cause):
    with pytest.raises(UserError, match=cause):
        load(path, **options)


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ('["a, c", "b"]', ["a, c", "b"]),
        ("['a' 'b']", ["a", "b"]),
        ("('a', 'b')", ["a", "b"]),
        ("[4, 27]", ["4", "27"]),
        ("[]", []),
        ("a;b;", ["a", "b"]),
        ("{'a': True, 'b': False}", ["a"]),
        ('[{"result": [{"value": {"choices": ["a"]}}], "id": 7}]', ["a"]),
        ('[{"taxonomy": [["a", "b"]]}]', ["a > b"]),
        ('[{"value": "a", "status": "submitted"}, {"value": "b", "status": "discarded"}]', ["a"]),
    ],
)
def test_a_cell_is_read_by_its_shape(cell, names):
    assert cells.read([cell], str, ";").rows == [names]


@pytest.mark.parametrize("cell", ['{"choices": ["a"', '["a", "b', '{"a": 0.7}', '[[0, 4, "X"]]'])
def test_a_scrap_of_json_never_becomes_a_class(cell):
    with pytest.raises(UserError, match="cannot tell the labels"):
        cells.read([cell], str, ",")


@pytest.mark.parametrize(
    "cell",
    [
        '[[2, 6, "why"]]',
        "[(2, 6)]",
        "[[2.0, 6.0]]",
        '[{"start": 2.0, "end": 6.0}]',
        '[{"start_offset": 2, "end_offset": 6}]',
        '[{"start": 3, "end": 7, "text": "late", "labels": ["why"]}]',  # As a browser counts.
        '{"result": [{"value": {"start": 2, "end": 6}}, {"value": {"choices": ["a"]}}]}',
    ],
)
def test_marked_stretches(cell):
    assert spans.read([cell], ["😀 late again"], lambda _: "here") == [[(2, 6)]]
    with pytest.raises(UserError, match="here"):
        spans.read([cell], ["no"], lambda _: "here")


@pytest.mark.parametrize("name", ["stray-quote.csv", "stray-quote-text-last.csv"])
def test_a_stray_quote_is_named_and_can_be_overridden(name, caplog):
    assert len(load(f"files/{name}").train) == 43 and "row 11: a quoted cell" in caplog.text
    assert len(load(f"files/{name}", quoting="literal").train) == 48


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *rows]:
        book.active.append(row)
    book.save(path)


def write_delimited(separator, encoding):
    def write(path, rows):
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows([("text", "label"), *rows])

    return write


def records(rows):
    return [{"text": text, "label": label} for text, label in rows]


WRITERS = {
    "a.csv": write_delimited(",", "utf-8"),
    "b.csv": write_delimited(";", "cp1252"),
    "c.tsv": write_delimited("\t", "utf-16"),
    "d.xlsx": write_workbook,
    "e.json": lambda path, rows: path.write_text(json.dumps(records(rows), indent=1)),
    "f.jsonl": lambda path, rows: path.write_text("\n".join(map(json.dumps, records(rows)))),
    "g.parquet": lambda path, rows: pandas.DataFrame(records(rows)).to_parquet(path),
}
WORDS = st.sampled_from(["late", "café,", '5"', "€3;", "it's\nnew", "#1", "[x]", "NA"])
TEXTS = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)


@given(st.lists(st.tuples(TEXTS, st.sampled_from(["007", "NA", "né"])), min_size=1, max_size=6))
def test_a_table_written_in_any_way_reads_back_the_same(tmp_path_factory, rows):
    labels = ["007", "NA", "né"]
    for name, write in WRITERS.items():
        write(path := tmp_path_factory.getbasetemp() / name, rows)
        found = load_examples(str(path), FileOptions(), "classes", labels)
        assert [
            *zip(found.inputs, [labels[i] for i in found.targets.argmax(1)], strict=True)
        ] == rows
