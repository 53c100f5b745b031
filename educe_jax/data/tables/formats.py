"""Reads JSON, fastText's format, Parquet, workbooks and folders, with every value as a string."""

import itertools
import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
import python_calamine

from educe_jax.data.tables import decoding, delimited
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

# A row's number, as a spreadsheet or editor counts it, and its cells.
Row = tuple[int, list[str]]

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_TEXT_SUFFIX = re.compile(r"(\.(txt|text|md|eml|\d+))?", re.IGNORECASE)


def as_text(value: Any) -> str:
    """A typed value as its CSV export would spell it. Lists become JSON."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        # JSON can hold half an emoji, which could never be written out again.
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value).removesuffix(".0")


def json_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """An array of objects, or an object on each line. An inner object's keys are columns too."""
    # Decimals stay as written, so that the label 1.10 does not become 1.1.
    decoder, number = json.JSONDecoder(parse_float=str, strict=False), 1
    lines = decoding.read_lines(path, encoding)
    try:
        first = next((line for line in decoding.read_lines(path, encoding) if line.strip()), "")
        may_be_array = path.suffix.lower() == ".json" or bool(re.match(r"\s*\[\s*(\{|$)", first))
        is_whole = may_be_array and not re.fullmatch(r"\s*\{.*\}\s*", first)
        for number, line in enumerate(["".join(lines)] if is_whole else lines, 1):
            content = decoder.decode(line) if line.strip() else []
            if may_be_array and isinstance(records := _array_in(content), list):
                yield from ((at, _flat(path, at, one)) for at, one in enumerate(records, 1))
            elif line.strip():
                yield number, _flat(path, number, content)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(
            f"{path}, row {number + getattr(error, 'lineno', 1) * is_whole - is_whole} is not "
            f"valid JSON ({getattr(error, 'msg', error)}). A .jsonl file has a whole object on "
            "each line, and a .json file an array of them."
        ) from None


def _array_in(content: Any) -> Any:
    """The array itself, or the only one of objects in an object that holds no text."""
    if not isinstance(content, dict) or any(
        isinstance(v, str) and " " in v for v in content.values()
    ):
        return content
    arrays = [v for v in content.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    return arrays[0] if len(arrays) == 1 and not {"text", "id"} & {*content} else content


def _flat(path: Path, number: int, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise UserError(f'{path}, row {number} is not a JSON object like {{"text": "..."}}.')
    inner = (
        (f"{name}.{key}", part)
        for name, value in record.items()
        if isinstance(value, dict)
        for key, part in value.items()
    )
    return record | dict(inner)


def is_fasttext(path: Path, encoding: str) -> bool:
    head = itertools.islice(filter(str.strip, decoding.read_lines(path, encoding)), 5)
    return all(lines := [bool(_FASTTEXT_LABEL.search(line)) for line in head]) and bool(lines)


def fasttext_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(decoding.read_lines(path, encoding), 1):
        if line.strip():
            labels = _FASTTEXT_LABEL.findall(line)
            yield number, {"text": _FASTTEXT_LABEL.sub("", line).strip(), "label": labels or None}


def parquet_names(path: Path) -> list[str]:
    try:
        return pyarrow.parquet.read_schema(path).names
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable Parquet file: {error}") from None


def parquet_rows(path: Path, names: Sequence[str]) -> Iterator[Row]:
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(1024, columns=list(dict.fromkeys(names)))
            records = (record for batch in batches for record in batch.to_pylist())
            classes = _class_names(file.schema_arrow)
            for number, record in enumerate(records, 1):
                yield number, [as_text(_named(record[n], classes.get(n))) for n in names]
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable Parquet file: {error}") from None


def _class_names(schema: pyarrow.Schema) -> dict[str, list[str]]:
    """By column, the names that Hugging Face's datasets keep beside their class numbers."""
    noted = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    found = {}
    for column, feature in noted.get("info", {}).get("features", {}).items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            found[column] = inner["names"]
    return found


def _named(value: Any, names: list[str] | None) -> Any:
    """The number -1 means that a row has no label."""
    if names is None or value is None:
        return value
    if isinstance(value, list):
        return [_named(one, names) for one in value]
    return names[value] if 0 <= value < len(names) else None


def sheet_rows(path: Path, sheet: str | None) -> Iterator[list[str]]:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is None:
                visible = python_calamine.SheetVisibleEnum.Visible
                shown = [one.name for one in book.sheets_metadata if one.visible == visible]
                sheet = next((n for n in shown if book.get_sheet_by_name(n).height), names[0])
            if sheet not in names:
                raise UserError(f"{path} has no sheet {sheet!r}. Set --sheet to one of {names}.")
            rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except (python_calamine.CalamineError, OSError) as error:
        raise UserError(f"{path} is not a readable Excel workbook: {error}") from None
    logger.info("%s: sheet %r of %s (--sheet).", path, sheet, names)
    return ([as_text(value) for value in row] for row in rows)


def folder_texts(folder: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    """(relative path, text) of each text file at any depth, in the order of the paths."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in paths if not any(part[0] == "." for part in path.parts)]
    names = sorted(path.as_posix() for path in visible if _TEXT_SUFFIX.fullmatch(path.suffix))
    if not names:
        raise UserError(f"The folder {folder} holds no text files (.txt, .md or .eml).")
    if others := len(visible) - len(names):
        logger.warning("%s: skipped %d files that are not .txt, .md or .eml.", folder, others)
    for name in names:
        path = folder / name
        text = decoding.read_text(path, encoding)
        if len(text) > delimited.MAX_CELL_CHARACTERS:
            raise UserError(f"{path} has more than {delimited.MAX_CELL_CHARACTERS:,} characters.")
        yield name, text
