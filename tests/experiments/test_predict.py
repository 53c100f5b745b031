import csv
import json

import pytest

from educe_jax.errors import UserError
from educe_jax.prediction import explanations
from tests import planted

ROWS = [
    ("007", "w1 apple pear w2"),
    ("=1+1", ""),
    ("NA", "=iron tin\nw3 \x1b[2J"),
    ("é", "wren crow " + "w1 " * 600),
]


@pytest.fixture
def table(tmp_path):
    return planted.write_table(tmp_path / "new.csv", ["key", "Review"], ROWS)


@pytest.fixture
def predict(run, planted_run):
    return lambda *arguments: run("predict", f"--model_dir={planted_run / 'model'}", *arguments)


def test_each_row_gets_one_line_in_order(predict, table, monkeypatch, caplog):
    monkeypatch.setattr(explanations, "chunk_size", lambda _: 3)
    output = predict(f"--input={table}", "--text_column=review", "--id_columns=key")
    records = list(map(json.loads, output.splitlines()))
    assert [record["key"] for record in records] == [key for key, _ in ROWS]
    assert [records[row]["prediction"] for row in (0, 2)] == ["fruit", "metal"]
    assert records[1]["no_evidence"] and not records[0]["no_evidence"]
    assert [record["truncated"] for record in records] == [False, False, False, True]
    assert "1 of 4 texts were cut" in caplog.text and "\x1b" not in output and output.isascii()
    for (_, text), record in zip(ROWS, records, strict=True):
        assert all(text[c["start"] : c["end"]] == c["excerpt"] for c in record["concepts"])


def test_csv_output_holds_no_formula(predict, table, tmp_path):
    predict(
        f"--input={table}",
        "--text_column=Review",
        "--id_columns=key",
        f"--output={tmp_path}/out.CSV",
    )
    with (tmp_path / "out.CSV").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["key"] for row in rows] == ["007", "'=1+1", "NA", "é"]
    assert rows[2]["text"].startswith("'=iron") and rows[2]["prediction"] == "metal"


def test_one_text_is_explained_in_the_terminal_and_can_be_forced(predict):
    assert "Prediction: fruit" in predict("--text=w1 apple pear w2")
    forced = predict("--text=apple", "--force=0: off; 1: off; 2: off; 3: off", "--format=jsonl")
    assert json.loads(forced)["logits"] == json.loads(forced)["base"]


def test_a_failure_leaves_the_output_and_the_input_alone(predict, table, tmp_path):
    (output := tmp_path / "out.jsonl").write_text("earlier")
    (link := tmp_path / "link.csv").symlink_to(table)
    with pytest.raises(UserError, match="key.*Review"):
        predict(f"--input={table}", "--text_column=body", f"--output={output}")
    with pytest.raises(UserError, match="would write over"):
        predict(f"--input={table}", "--text_column=Review", f"--output={link}")
    assert output.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 3
    assert table.read_text().startswith("key,Review")


def test_a_mistake_exits_without_a_traceback(tmp_path):
    child = planted.start("predict", "--model_dir=nowhere", "--text=hi", cwd=tmp_path)
    status, output, errors = planted.finish(child)
    assert (status, output) == (1, "")
    assert "Error: nowhere is not a saved model" in errors and "Traceback" not in errors
