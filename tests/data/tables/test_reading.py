import csv
import io
import json
import logging

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax.data.tables.reading import TableOptions, read_texts
from educe_jax.errors import UserError

TEXTS = ["Café crème, très bon", 'He said "no"; twice', "two\r\nlines", "NA", " 007 ", "", "null"]
ROWS = [[f"00{n}", text] for n, text in enumerate(TEXTS)]
EXPECTED = [(text, {"id": name}) for name, text in ROWS]
quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def read(path, content=None, ids=(), **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_texts(str(path), TableOptions(**options), ids))


def texts(path, content=None, **options):
    return [text for text, _ in read(path, content, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_separators_and_encodings(tmp_path, caplog, separator, encoding):
    caplog.set_level(logging.INFO)
    content = as_csv([["ID", " Text "], *ROWS], delimiter=separator).encode(encoding)
    assert read(tmp_path / "a.CSV", content, ["id"]) == EXPECTED
    assert f"separator {separator!r}" in caplog.text


@pytest.mark.parametrize("above", ["Export\n\n", "Export, May\nBy,Ann,today\n\n", "sep=,\n"])
def test_rows_above_the_header_and_empty_rows_below_the_table(tmp_path, above):
    content = above + as_csv([["id", "text"], *ROWS]) + "\n,\n,\n"
    assert read(tmp_path / "a.csv", content, ["id"]) == EXPECTED


def test_typed_formats_read_like_csv(tmp_path):
    records = [{"id": name, "text": text or None} for name, text in ROWS]
    lines = "\n".join(map(json.dumps, records))
    for content in (lines, json.dumps(records), json.dumps(records, indent=1)):
        assert read(tmp_path / "a.jsonl", content, ["id"]) == EXPECTED
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", ids=["id"]) == EXPECTED


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row in [["Survey"], [], ["id", "text"], [1, "good"], [2, None], ["007", 1.5]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = [("good", {"id": "1"}), ("", {"id": "2"}), ("1.5", {"id": "007"})]
    assert read(tmp_path / "a.xlsx", ids=["id"]) == expected
    with pytest.raises(UserError, match="--sheet.*Data"):
        read(tmp_path / "a.xlsx", sheet="Other")


def test_folder(tmp_path):
    (tmp_path / "b").mkdir()
    for name, content in {"b/1.txt": "é", "a.txt": "", ".hidden": "x", "c.png": "x"}.items():
        (tmp_path / name).write_bytes(content.encode())
    assert read(tmp_path) == [("", {"path": "a.txt"}), ("é", {"path": "b/1.txt"})]


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", "text\nHello, you\n\nbye, you\n", {}, ["Hello, you", "", "bye, you"]),
        ("a.csv", 'Review\n"a, b"\nc; d\nok\n', {}, ["a, b", "c; d", "ok"]),
        ("a.txt", '"Hi", I said\n\nyes, sure\n', {}, ['"Hi", I said', "", "yes, sure"]),
        ("a.csv", "id,text\n1,a\n\n,\n2,b\n", {}, ["a", "", "b"]),
        ("a.csv", 'id, text\n1, "a, b"\n2, c\n', {}, ["a, b", "c"]),
        ("a.csv", "1,,body\n2,Title,more\n", {"text_column": "2,3"}, ["body", "Title\u2029more"]),
        ("a.csv", "stars,opinion\n1,bad\n5,good\n", {"text_column": "2"}, ["bad", "good"]),
        ("a.csv", "text,x\nb,y\n", {"text_column": "1", "header": False}, ["text", "b"]),
        ("a.csv", "foo,bar\nb,y\n", {"text_column": "1", "header": True}, ["b"]),
        ("a.csv", 'id,"Why, then?"\n1,so\n', {"text_column": "Why, then?"}, ["so"]),
        ("a.tsv", "id;text\n1;a, b\n", {}, ["a, b"]),
        ("a.tsv", 'text\n"a ""b"""\nc, d\n', {}, ['a "b"', "c, d"]),
        ("a.csv", "text:n\na,b:1\n", {"separator": ":"}, ["a,b"]),
        ("a.csv", "text\n日本\n".encode("shift_jis"), {"encoding": "shift_jis"}, ["日本"]),
        ("a.tsv", 'text\tn\n"Hi" I said\t1\n"Yes"\t2\n', {}, ['"Hi" I said', '"Yes"']),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2\n5" disk\t3\n', {}, ['"a', 'b"', '5" disk']),
        ("a.tsv", 'text\tn\n"a"\t1\n"b"\t2\n', {}, ["a", "b"]),
        ("a.tsv", 'text\tn\n"a, b"\t1\nc\t2\n', {}, ["a, b", "c"]),
        ("a.tsv", 'text\tn\n"a"\t1\nb\t2\n', {"quoting": "literal"}, ['"a"', "b"]),
        ("a.tsv", 'text\tn\na\t1\n"b"\t2\n', {}, ["a", "b"]),
        ("a.tsv", '"Hi\t1\nb\t2\n', {"text_column": "1"}, ['"Hi', "b"]),
        ("a.csv", "text\na;b\nc;d\ne;f\n", {}, ["a;b", "c;d", "e;f"]),
        ("a.csv", "Review\na; b\nc; d\ne; f\n", {}, ["a; b", "c; d", "e; f"]),
        ("a.csv", '"a;b;c",1\n"d;e;f",2\n', {"text_column": "1"}, ["a;b;c", "d;e;f"]),
        ("a.csv", 'n,text\n1,"a \\"b\\" c"\n', {"quoting": "backslash"}, ['a "b" c']),
        ("a.csv", "id,text\n,Open-Ended Response\n1,a\n", {}, ["a"]),
        ("a.csv", "id,text\n\nResponse ID,Why?\n{'ImportId': 1},x\n1,a\n", {}, ["a"]),
        ("a.txt", "Done ✅\n", {}, ["Done ✅"]),
        ("a.csv", "id,text\n1,€5\n".encode("cp1252"), {}, ["€5"]),
        ("a.json", '[{"id": 1, "data": {"text": "a"}}]', {}, ["a"]),
        ("a.json", '{"rows": [{"text": "a"}, {"text": "b"}]}', {}, ["a", "b"]),
        ("a.json", '{"text": "a"}\n{"text": "b"}\n', {}, ["a", "b"]),
        ("a.csv", 'id,text\n1,"Dear Sir, hello\nWell, bye"\n', {}, ["Dear Sir, hello\nWell, bye"]),
        ("a.jsonl", '{"text": 1.10}\n\n{"n": 1}\n{"text": "\\ud83d"}', {}, ["1.10", "", "\ufffd"]),
    ],
)
def test_layouts(tmp_path, name, content, options, expected):
    assert texts(tmp_path / name, content, **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", None, {}, "Cannot read"),
        ("a.pdf", "x", {}, "end in one of"),
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,body\n1,a\n", {}, "--text_column.*1: 'id', 2: 'body'"),
        ("a.csv", "body,kind\na,text\nb,c\n", {}, "no column 'text'"),
        ("a.csv", "text,Text\na,b\n", {}, "several columns"),
        ("a.csv", "1,a\n2,b\n", {"text_column": "3"}, "no column '3'"),
        ("a.csv", "id,text\n1,a\n2\n", {}, "row 3 has 1 cells"),
        ("a.json", '[\n{"text": "a"},\n{"text"}]', {}, "row 3 is not valid JSON"),
        ("a.csv", "id,text\n1,a\n2,b,c\n3,d\n", {}, "row 3 has 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,d\n', {}, "row 3.*--quoting=literal"),
        ("a.csv", "great film\nbad film\n", {}, "row 1.*--header.*--noheader"),
        ("a.csv", b"text\n\xe9\n", {"encoding": "utf-8"}, "--encoding"),
        ("a.csv", "text\na\n", {"encoding": "klingon"}, "--encoding=klingon"),
        ("a.csv", "text\na\n", {"separator": "ab"}, "--separator"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "row 2 is not valid JSON"),
        ("a.jsonl", "[1]\n", {}, "row 1 is not a JSON object"),
        ("a.parquet", "junk", {}, "not a readable Parquet"),
        ("a.xlsx", "junk", {}, "not a readable Excel"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, name, content, options, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, content, **options)


@pytest.mark.parametrize(
    ("name", "form"), [("a.csv", "n,text\n1,%s"), ("a.jsonl", '{"text":"%s"}')]
)
def test_cell_limit(tmp_path, name, form):
    assert texts(tmp_path / name, form % ("a" * 1_000_000)) == ["a" * 1_000_000]
    with pytest.raises(UserError, match="1,000,000 characters"):
        read(tmp_path / name, form % ("a" * 1_000_001))


def test_an_unused_cell_may_be_larger(tmp_path):
    assert texts(tmp_path / "a.csv", f"text,log\na,{'x' * 1_100_000}\n") == ["a"]


def test_rows_stream_before_the_file_has_been_parsed(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + "1,a\n" * 1000 + "1,ragged,row\n")
    assert next(read_texts(str(tmp_path / "a.csv"), TableOptions())) == ("a", {})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_stray_quote_is_a_warning_until_quoting_is_given(tmp_path, caplog, name):
    content = 'text,n\nok,0\n"a,1\nb",2\n'.replace(",", "\t" if name == "a.tsv" else ",")
    assert texts(tmp_path / name, content, quoting="literal") == ["ok", '"a', 'b"']
    joined = texts(tmp_path / name, quoting="real")
    assert len(joined) == 2 and not caplog.text
    assert texts(tmp_path / name) == joined and "row 3: a quoted cell joins" in caplog.text


def test_prose_with_line_breaks_gets_no_warning(tmp_path, caplog):
    review = "So poor ,and slow.\nQuite good ,but dear."
    content = as_csv([["text", "stars", "id"], [review, 2, 7]])
    assert texts(tmp_path / "a.csv", content) == [review] and not caplog.text


def by_csv(rows, separator, quote_all):
    return as_csv(rows, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else 0)


def by_pandas(rows, separator, with_index):
    frame = pandas.DataFrame(rows[1:], columns=rows[0])
    return frame.to_csv(sep=separator, index=with_index, lineterminator="\r\n")


def by_polars(rows, separator, quote_all):
    frame = polars.DataFrame(rows[1:], schema=rows[0], orient="row")
    return frame.write_csv(separator=separator, quote_style="always" if quote_all else None)


# A byte-order mark at the start of a line is taken for the seam of two joined files.
ANY_CHARACTER = st.characters(codec="utf-8", exclude_characters="\0\ufeff\uffff")
CELLS = st.text(st.sampled_from("ab ,;|\t\"'\r\n\\") | ANY_CHARACTER)


@pytest.mark.parametrize("writer", [by_csv, by_pandas, by_polars])
@settings(quick, max_examples=200)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8),
    st.sampled_from([("text", "id", "note"), ("note", "id", "text"), ("id", "text"), ("text",)]),
    st.sampled_from([("a.csv", ","), ("a.csv", ";"), ("a.csv", "|"), ("a.tsv", "\t")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_whatever_a_library_writes_comes_back_unchanged(
    tmp_path_factory, writer, cells, names, layout, encoding, variant
):
    records = [{"id": str(n), "text": text, "note": note} for n, (text, note) in enumerate(cells)]
    rows = [list(names), *([record[name] for name in names] for record in records)]
    content = writer(rows, layout[1], variant).encode(encoding)
    ids = [name for name in names if name != "text"]
    expected = [(record["text"], {name: record[name] for name in ids}) for record in records]
    assert read(tmp_path_factory.getbasetemp() / layout[0], content, ids) == expected


def test_a_cover_sheet_is_passed_over_for_the_one_with_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported from the help desk"])
    rows = book.create_sheet("Rows")
    rows.append(["id", "Text"])
    rows.append([1, "It is late."])
    book.save(path := tmp_path / "book.xlsx")
    assert list(read_texts(str(path), TableOptions())) == [("It is late.", {})]
