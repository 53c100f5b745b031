"""Reads JSON Lines, Parquet, Excel workbooks and folders, with every value as a string."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
import python_calamine

from educe_jax.data.tables import delimited
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

# A row's number, as a spreadsheet or editor counts it, and its cells.
Row = tuple[int, list[str]]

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
    # Decimals stay as written, so that the label 1.10 does not become 1.1.
    decoder = json.JSONDecoder(parse_float=str, strict=False)
    for number, line in enumerate(delimited.read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{path}, row {number} is not valid JSON ({getattr(error, 'msg', error)}). "
                "Each line must be one whole object."
            ) from None
        if not isinstance(record, dict):
            raise UserError(f'{path}, row {number} is not a JSON object like {{"text": "..."}}.')
        yield number, record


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
            for number, record in enumerate(records, 1):
                yield number, [as_text(record[name]) for name in names]
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable Parquet file: {error}") from None


def sheet_rows(path: Path, sheet: str | None) -> Iterator[list[str]]:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is None:
                sheet = next((n for n in names if book.get_sheet_by_name(n).height), names[0])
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
        text = "".join(delimited.read_lines(path, encoding or delimited.detect_encoding(path)))
        if len(text) > delimited.MAX_CELL_CHARACTERS:
            raise UserError(f"{path} has more than {delimited.MAX_CELL_CHARACTERS:,} characters.")
        yield name, text
