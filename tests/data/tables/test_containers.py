"""Tables that are compressed, or cut into parts."""

import bz2
import gzip
import lzma
import zipfile

import pandas
import pytest

from educe_jax.errors import UserError
from educe_jax.files import contents
from tests.data.tables.test_reading import EXPECTED, ROWS, as_csv, read, texts

TABLE = as_csv([["id", "text"], *ROWS]).encode("cp1252")
FRAME = pandas.DataFrame(ROWS, columns=["id", "text"])


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(("ending", "packer"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_table_reads_as_the_plain_one(tmp_path, ending, packer):
    lines = FRAME.to_json(orient="records", lines=True).encode()
    for kind, content in {"csv": TABLE, "jsonl": lines, "parquet": FRAME.to_parquet()}.items():
        assert read(tmp_path / f"a.{kind}.{ending}", packer.compress(content), ["id"]) == EXPECTED


def test_a_zip_archive_holds_one_table(tmp_path):
    members = {"export/a.csv": TABLE, "__MACOSX/export/._a.csv": "", "README.txt": "Hello"}
    assert read(zipped(tmp_path / "a.zip", members), ids=["id"]) == EXPECTED
    with pytest.raises(UserError, match="export/a.csv, b.txt"):
        read(zipped(tmp_path / "a.zip", members | {"b.txt": "More"}))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_a_damaged_archive_gives_no_row(tmp_path, name):
    with pytest.raises(UserError, match="cannot be unpacked"):
        read(tmp_path / name, gzip.compress(TABLE)[:-5])


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TABLE))
    for path in (tmp_path / "a.csv.gz", zipped(tmp_path / "a.zip", {"a.csv": TABLE})):
        monkeypatch.setattr(contents, "MAX_UNPACKED_BYTES", len(TABLE))
        assert len(read(path)) == len(ROWS)
        monkeypatch.setattr(contents, "MAX_UNPACKED_BYTES", len(TABLE) - 1)
        with pytest.raises(UserError, match="unpacks to more than"):
            read(path)


@pytest.mark.parametrize(
    "name", ["part-{:05}-5b1e7c20-c000.csv", "{}.part.csv.gz", "train-{}-of-12.parquet"]
)
def test_parts_are_one_table_in_their_order(tmp_path, name):
    for n in range(12):
        frame, path = pandas.DataFrame({"text": [f"row {n}"]}), tmp_path / name.format(n)
        (frame.to_parquet if "parquet" in name else frame.to_csv)(path, index=False)
    for marker in ("_SUCCESS", "._SUCCESS.crc"):
        (tmp_path / marker).touch()
    assert texts(tmp_path) == [f"row {n}" for n in range(12)]


def test_a_partition_is_a_column(tmp_path):
    frame = pandas.DataFrame({"text": ["a", "b"], "label": ["ham", "spam/eggs"]})
    frame.to_parquet(tmp_path, partition_cols=["label"])
    assert read(tmp_path, ids=["label"]) == [("a", {"label": "ham"}), ("b", {"label": "spam/eggs"})]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"train.csv": "text\na", "test.csv": "text\nb"}, "nor one table"),
        ({"train/part-0.csv": "text\na", "test/part-0.csv": "text\nb"}, "nor one table"),
        ({"part-0.csv": "text\na", "part-1.csv": "text,n\nb,1"}, "part-1.csv has the columns"),
    ],
)
def test_different_tables_are_not_joined(tmp_path, tables, cause):
    for name, content in tables.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=cause):
        read(tmp_path)
