import csv
import io
import json

import pytest

from educe_jax.errors import UserError
from educe_jax.runtime import explanations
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


def test_quoted_replies_are_left_out_on_request(predict, tmp_path, caplog):
    quoted = "> iron tin\n> tin iron iron\n"
    replies = [f"apple\n\nOn 2 May, Ann wrote:\n{quoted}", f"w1\n{quoted}apple pear\n{quoted}w2"]
    table = planted.write_table(tmp_path / "replies.csv", ["text"], [[text] for text in replies])
    output = predict(f"--input={table}", "--quoted_replies=drop")
    for text, record in zip(replies, map(json.loads, output.splitlines()), strict=True):
        assert record["prediction"] == "fruit"
        assert all(text[c["start"] : c["end"]] == c["excerpt"] for c in record["concepts"])
    output = predict(f"--input={table}", "--quoted_replies=drop", "--format=csv")
    assert [row["text"] for row in csv.DictReader(io.StringIO(output))] == replies
    assert "Prediction: fruit" in predict(f"--text={replies[0]}", "--quoted_replies=drop")
    assert not caplog.text
    predict(f"--input={table}")
    assert caplog.text.count("--quoted_replies=drop") == 1


def test_an_audit_writes_the_format_that_its_output_names(run, planted_run, tmp_path):
    table = planted.write_table(tmp_path / "new.csv", ["text"], [["=w1 apple apple"]])
    (swaps := tmp_path / "swaps.txt").write_text("apple, iron\n", "utf-16")
    flags = f"--model_dir={planted_run / 'model'}", f"--input={table}", f"--swap_file={swaps}"
    for name in ("out.CSV", "out.json"):
        run("audit", *flags, f"--output={tmp_path / name}")
    (change,) = json.loads((tmp_path / "out.json").read_text())["groups"][0]["changes"]
    (row,) = csv.DictReader(io.StringIO((tmp_path / "out.CSV").read_text("utf-8")))
    assert list(row) == list(change)
    assert (row["swapped_text"], row["before"], row["after"]) == (
        "'=w1 iron iron",
        "fruit",
        "metal",
    )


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
