"""A model reads a file as it was taught to, and writes what its output's name says."""

import csv
import dataclasses
import io
import json

import openpyxl
import pytest

from educe_jax import EduceClassifier
from educe_jax.errors import UserError
from educe_jax.report import sheets
from educe_jax.runtime import saved
from educe_jax.training.loop import Preempted
from educe_jax.workflows import runs
from tests import planted, programs

QUOTED = "w1 apple pear w2\n\nOn 2 May, Ann wrote:\n" + "> iron tin zinc\n" * 3


def train_flags(planted_files, folder, workdir):
    own = f"--train_file={folder / 'train.csv'}", "--test_file=", "--quoted_replies=drop"
    return *planted.train_flags(planted_files, workdir), *own, "--text_column=subject,text"


@pytest.fixture(scope="module")
def folder(planted_files, tmp_path_factory):
    """With a run in which only the subject tells the label."""
    folder = tmp_path_factory.mktemp("taught")
    for name, size in (("train", 300), ("new", 30)):
        rows = [("w3", *row) for row in zip(*planted.corpus(size), strict=True)]
        planted.write_table(folder / f"{name}.csv", ["text", "subject", "label"], rows)
    runs.train(*programs.parse("train", *train_flags(planted_files, folder, folder / "run"))[:3])
    return folder


@pytest.fixture
def with_model(run, folder):
    return lambda name, *flags: run(name, f"--model_dir={folder / 'run/model'}", *flags)


def test_predict_reads_the_columns_of_training_and_says_so(with_model, folder, caplog):
    with caplog.at_level("INFO", "educe_jax"):
        output = with_model("predict", f"--input={folder / 'new.csv'}")
    assert "--text_column=subject,text, as in training" in caplog.text
    for line, subject, label in zip(output.splitlines(), *planted.corpus(30), strict=True):
        record, text = json.loads(line), f"{subject} w3"
        assert record["prediction"] == label
        assert all(text[c["start"] : c["end"]] == c["excerpt"] for c in record["concepts"])


def test_a_flag_wins_and_a_missing_column_is_named(with_model, tmp_path):
    table = planted.write_table(tmp_path / "a.csv", ["text"], [["w1 apple pear"]])
    with pytest.raises(UserError, match="no column 'subject'"):
        with_model("predict", f"--input={table}")
    output = with_model("predict", f"--input={table}", "--text_column=text", "--format=csv")
    assert next(csv.DictReader(io.StringIO(output)))["prediction"] == "fruit"


def test_evaluate_and_audit_read_them_too(with_model, folder, tmp_path):
    flags = f"--input={folder / 'new.csv'}", f"--output={tmp_path / 'out.json'}"
    with_model("evaluate", *flags)
    assert json.loads((tmp_path / "out.json").read_bytes())["accuracy"] == 1
    with_model("audit", *flags, "--swap=apple, iron")
    holding = sum("apple" in text or "iron" in text for text in planted.corpus(30)[0])
    assert json.loads((tmp_path / "out.json").read_bytes())["groups"][0]["texts_tried"] == holding


def test_quoted_replies_are_dropped_wherever_the_model_reads(with_model, folder):
    model = EduceClassifier.load(folder / "run/model")
    whole, alone = model.explain([QUOTED, "w1 apple pear w2"])
    assert whole == alone and whole["prediction"] == "fruit"
    dropped, kept = (
        json.loads(with_model("predict", f"--text={QUOTED}", "--format=jsonl", *flag))
        for flag in ([], ["--quoted_replies=keep"])
    )
    assert dropped["logits"] == alone["logits"] != kept["logits"]


def test_copies_remember_what_was_taught(with_model, run, folder, tmp_path):
    flags = f"--input={folder / 'new.csv'}", "--quoted_replies=keep", f"--output={tmp_path / 'a'}"
    with_model("calibrate", *flags)
    target = f"--workdir={tmp_path / 'b'}", "--noreport"
    run("correct", f"--run={folder / 'run'}", "--rename=0: first", *target)
    for copy in ("a", "b/model"):
        settings = dataclasses.asdict(saved.load(tmp_path / copy).settings)
        assert (settings["text_column"], settings["quoted_replies"]) == ("subject,text", "drop")


def test_a_run_that_joined_its_columns_with_a_space_resumes_and_is_corrected(
    run, planted_files, folder, tmp_path
):
    def as_written_then(name):
        record = json.loads((path := tmp_path / "old" / name).read_bytes())
        assert record["data"].pop("earlier_rules")
        path.write_text(json.dumps(record))

    flags = train_flags(planted_files, folder, tmp_path / "old")
    data, settings, options, _ = programs.parse("train", *flags)
    with pytest.raises(Preempted):
        runs.train(dataclasses.replace(data, earlier_rules=True), settings, options, lambda: True)
    as_written_then("run.json")
    assert runs.train(data, settings, options).assessment.examples.inputs[0].endswith(" w3")
    as_written_then("metrics.json")
    target = f"--workdir={tmp_path / 'new'}", "--noreport"
    run("correct", f"--run={tmp_path / 'old'}", "--rename=0: first", *target)
    assert saved.load(tmp_path / "new/model").concept_names[0] == "first"


def test_a_workbook_holds_the_answers_and_text_stays_text(with_model, tmp_path):
    texts = ["=1+1", "007", "http://example.org", "<r><t>apple</t></r>", "{=A1}", " w1 iron tin "]
    table = planted.write_table(tmp_path / "a.csv", ["text"], [[text] for text in texts])
    flags = f"--input={table}", "--text_column=text"
    with_model("predict", *flags, f"--output={tmp_path / 'out.XLSX'}")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.XLSX").active.rows
    assert [(row[0].value, row[0].data_type) for row in rows] == [(text, "s") for text in texts]
    last = {name.value: cell.value for name, cell in zip(header, rows[-1], strict=True)}
    record = json.loads(with_model("predict", *flags).splitlines()[-1])
    assert last["probability: metal"] == pytest.approx(record["probabilities"]["metal"])


def test_what_a_workbook_cannot_hold_is_not_lost_silently(tmp_path, monkeypatch, caplog):
    sheets.write_workbook([{"text": "😀" * 20_000}], path := tmp_path / "a.xlsx")
    assert "1 cells were cut" in caplog.text
    monkeypatch.setattr(sheets, "_MAX_ROWS", 2)
    with pytest.raises(UserError, match=r"Write a \.csv"):
        sheets.write_workbook([{"text": "a"}] * 2, path)
    assert openpyxl.load_workbook(path).active["A2"].value == "😀" * 16_383


@pytest.mark.parametrize(
    ("name", "output", "flags"),
    [
        ("predict", "a.parquet", []),
        ("predict", "a.xlsx", ["--format=csv"]),
        ("evaluate", "a.csv", []),
        ("audit", "a.xlsx", ["--swap=a, b"]),
    ],
)
def test_a_table_that_a_program_cannot_write_is_refused(run, name, output, flags, tmp_path):
    with pytest.raises(UserError, match="but would hold"):
        run(name, "--model_dir=m", "--input=i.csv", f"--output={tmp_path / output}", *flags)
