"""Reads JSON, fastText's format, Parquet and workbooks."""

import contextlib
import itertools
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from educe_jax.data.tables.columns import has_names
from educe_jax.errors import UserError
from educe_jax.files.contents import File

logger = logging.getLogger(__name__)

# A row's number, as a spreadsheet or editor counts it, or its place in a folder; and its cells.
Row = tuple[int | str, list[Any]]
# A table's column names, and a function that streams the columns at some positions.
Columns = tuple[list[str], Callable[[Sequence[int]], Iterator[Row]]]
Records = Iterator[tuple[int, dict[str, Any]]]

MAX_CHARACTERS = 1_000_000  # Of a cell that is used, or a text file.
HEAD_ROWS = 200  # The header is among these.

_HEAD_RECORDS = 5_000
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def place(path: Path, row: int | str) -> str:
    return str(path / row) if isinstance(row, str) else f"{path}, row {row}"


def as_text(value: Any) -> str:
    """A typed value as its CSV export would spell it. Lists become JSON."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        # JSON can hold half an emoji, which could never be written out again.
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value).removesuffix(".0")


def record_columns(file: File, read: Callable[[File], Records]) -> Columns:
    logger.info("%s: encoding %s.", file, file.encoding)
    head = itertools.islice(read(file), _HEAD_RECORDS)
    keys = dict.fromkeys(key for _, record in head for key in record)
    # The outer keys come first, since a column may be given by its number.
    if not (names := sorted(keys, key=lambda key: "." in key and key.partition(".")[0] in keys)):
        raise UserError(f"{file} is empty.")
    return names, lambda wanted: (
        (n, [one.get(names[at]) for at in wanted]) for n, one in read(file)
    )


def json_records(file: File) -> Records:
    """An array of objects, or an object on each line. An inner object's keys are columns too."""
    # Decimals stay as written, so that the label 1.10 does not become 1.1.
    decoder, number = json.JSONDecoder(parse_float=str, strict=False), 1
    first = next(filter(str.strip, file.lines()), "")
    may_be_array = file.suffix == ".json" or bool(re.match(r"\s*\[\s*(\{|$)", first))
    is_whole = may_be_array and not re.fullmatch(r"\s*\{.*\}\s*", first)
    try:
        for number, line in enumerate(["".join(file.lines())] if is_whole else file.lines(), 1):
            content = decoder.decode(line) if line.strip() else []
            if may_be_array and isinstance(records := _array_in(content), list):
                yield from ((at, _flat(file, at, one)) for at, one in enumerate(records, 1))
            elif line.strip():
                yield number, _flat(file, number, content)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(
            f"{file}, row {getattr(error, 'lineno', 1) if is_whole else number} is not valid JSON "
            f"({getattr(error, 'msg', error)}). Expected an object on each line, or an array."
        ) from None


def _array_in(content: Any) -> Any:
    """The array itself, or the only one of objects in an object that holds no text."""
    is_wrapper = isinstance(content, dict) and not {"text", "id"} & content.keys()
    values = content.values() if is_wrapper else ()
    arrays = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    has_text = any(isinstance(value, str) and " " in value for value in values)
    return arrays[0] if len(arrays) == 1 and not has_text else content


def _flat(file: File, number: int, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise UserError(f'{file}, row {number} is not a JSON object like {{"text": "..."}}.')
    inner = ((name, value) for name, value in record.items() if isinstance(value, dict))
    return record | {f"{name}.{key}": value[key] for name, value in inner for key in value}


def is_fasttext(file: File) -> bool:
    head = list(itertools.islice(filter(str.strip, file.lines()), 5))
    return bool(head) and all(map(_FASTTEXT_LABEL.search, head))


def fasttext_records(file: File) -> Records:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            labels = _FASTTEXT_LABEL.findall(line)
            yield number, {"text": _FASTTEXT_LABEL.sub("", line).strip(), "label": labels or None}


def parquet_columns(file: File) -> Columns:
    def select(positions: Sequence[int]) -> Iterator[Row]:
        wanted = [names[at] for at in positions]
        with _parquet(file) as table:
            batches = table.iter_batches(1024, columns=list(dict.fromkeys(wanted)))
            classes = _class_names(table.schema_arrow)
            for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), 1):
                yield number, [_named(row[name], classes.get(name)) for name in wanted]

    with _parquet(file) as table:
        names = table.schema_arrow.names
    return names, select


@contextlib.contextmanager
def _parquet(file: File) -> Iterator[Any]:
    import pyarrow.parquet  # A slim install lacks it.

    try:
        with file.open() as content:
            yield pyarrow.parquet.ParquetFile(content, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{file} is not a readable Parquet file: {error}") from None


def _class_names(schema: Any) -> dict[str, list[str]]:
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
    if names and isinstance(value, int):
        return names[value] if 0 <= value < len(names) else None
    return [_named(one, names) for one in value] if names and value else value


def sheet_rows(file: File, sheet: str | None, wanted: Sequence[str]) -> Iterator[list[str]]:
    """Unless a sheet is named, the first visible one with the `wanted` header, or with anything."""
    import python_calamine  # A slim install lacks it.

    try:
        with file.open() as content, python_calamine.load_workbook(content) as book:
            names = book.sheet_names
            if sheet is None:
                visible = python_calamine.SheetVisibleEnum.Visible
                shown = [one.name for one in book.sheets_metadata if one.visible == visible]
                sheet = _likeliest_sheet(book, shown, wanted) or names[0]
            if sheet not in names:
                raise UserError(f"{file} has no sheet {sheet!r}. Set --sheet to one of {names}.")
            rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except (python_calamine.CalamineError, OSError) as error:
        raise UserError(f"{file} is not a readable Excel workbook: {error}") from None
    logger.info("%s: sheet %r of %s (--sheet).", file, sheet, names)
    return ([as_text(value) for value in row] for row in rows)


def _likeliest_sheet(book: Any, names: Sequence[str], wanted: Sequence[str]) -> str | None:
    first_filled = None
    for name in names:
        head = book.get_sheet_by_name(name).to_python(nrows=HEAD_ROWS)
        if any(has_names(list(map(as_text, row)), wanted) for row in head):
            return name
        if head and not first_filled:
            first_filled = name
    return first_filled
