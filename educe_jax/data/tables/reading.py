"""Streams the texts of a user's file, with any other columns asked for, whatever its format."""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data.tables import columns, decoding, delimited, formats
from educe_jax.data.tables.formats import Row
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

_HEAD_ROWS, _HEAD_RECORDS = 200, 5_000
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")

# A table's column names, and a function that streams the columns at some positions.
_Table = tuple[list[str], Callable[[Sequence[int]], Iterator[Row]]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    """How to read a table."""

    text_column: str | None = option(
        None,
        "Names or 1-based numbers of the text columns, comma-separated; several are joined. "
        "Default: the column called text, or the only column.",
    )
    separator: str | None = option(None, "One character, tab or none. Default: detected.")
    encoding: str | None = option(None, "Such as utf-8 or shift_jis. Default: detected.")
    quoting: str | None = option(
        None,
        "Whether double quotes enclose cells (real) or are part of the text (literal).",
        choices=("real", "literal"),
    )
    header: bool | None = option(
        None, "Whether a row names the columns. Default: not if they are given by number."
    )
    sheet: str | None = option(
        None, "The sheet of a workbook. Default: the first visible one with content."
    )


def read_texts(
    path: str, options: TableOptions, id_columns: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """(text, {id column: value}) for every row, in order.

    The files of a folder have their relative path as id, under "path" unless a name is given.
    """
    source = existing(path)
    if source.is_dir():
        for name, text in formats.folder_texts(source, options.encoding):
            yield text, dict.fromkeys(id_columns or ["path"], name)
        return
    _, rows = read_table(source, options, id_columns, "the id column")
    for _, (text, *ids) in rows:
        yield text, dict(zip(id_columns, ids, strict=False))


def read_table(
    path: Path,
    options: TableOptions,
    others: Sequence[str],
    flag: str,
    optional: Sequence[str | None] = (),
) -> tuple[list[str], Iterator[Row]]:
    """The names of the `others` columns, chosen by `flag`, and rows of [text, *others].

    After those come the `optional` columns' cells, which are empty where there is no such column.
    """
    names, select = _open(path, options, others)
    named = [str(number) for number, name in enumerate(names, 1) if name.strip()]
    wanted = options.text_column or (named[0] if len(named) == 1 else "text")
    texts = columns.locate(path, names, wanted, "--text_column")
    rest = [position for other in others for position in columns.locate(path, names, other, flag)]
    if flag == "--label_column" and set(texts) & set(rest):
        raise UserError(f"{path}: --text_column and --label_column must be different columns.")
    extras = [columns.find(names, name) if name else None for name in optional]
    chosen = texts + rest + [at for at in extras if at is not None]
    rows = _within_limit(path, select(chosen), [names[at] for at in chosen])
    rows = ((number, _with_gaps(cells, extras)) for number, cells in rows) if extras else rows
    if len(texts) > 1:
        rows = ((number, _join_first(cells, len(texts))) for number, cells in rows)
    return [names[at].strip() or str(at + 1) for at in rest], rows


def existing(path: str) -> Path:
    source = Path(path).expanduser()
    try:
        if not source.is_dir():
            source.open("rb").close()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    return source


def _open(path: Path, options: TableOptions, others: Sequence[str]) -> _Table:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        names = formats.parquet_names(path)
        return names, lambda positions: formats.parquet_rows(path, [names[at] for at in positions])
    if suffix == ".xlsx":
        return _open_grid(path, formats.sheet_rows(path, options.sheet), options, others)
    encoding = options.encoding or decoding.encoding_of(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _open_records(path, encoding, formats.json_records)
    if suffix not in _SUFFIXES and suffix not in (".train", ".valid", ".test", ".ft"):
        raise UserError(f"{path} must be a folder or end in one of {', '.join(_SUFFIXES)}.")
    if suffix != ".csv" and not options.separator and formats.is_fasttext(path, encoding):
        return _open_records(path, encoding, formats.fasttext_records)
    rows = delimited.read_rows(path, encoding, options.separator, options.quoting)
    return _open_grid(path, rows, options, others)


def _open_records(
    path: Path, encoding: str, read: Callable[[Path, str], Iterator[tuple[int, dict[str, Any]]]]
) -> _Table:
    logger.info("%s: encoding %s.", path, encoding)
    head = [record for _, record in itertools.islice(read(path, encoding), _HEAD_RECORDS)]
    keys = dict.fromkeys(key for record in head for key in record)
    # The outer keys come first, since a column may be given by its number.
    names = sorted(keys, key=lambda key: "." in key and key.partition(".")[0] in keys)
    if not names:
        raise UserError(f"{path} is empty.")
    return names, lambda positions: (
        (number, [formats.as_text(record.get(names[at])) for at in positions])
        for number, record in read(path, encoding)
    )


def _open_grid(
    path: Path, rows: Iterator[list[str]], options: TableOptions, others: Sequence[str]
) -> _Table:
    """A table whose header, if it has one, is somewhere among its first rows."""
    head = list(itertools.islice(rows, _HEAD_ROWS))
    used = {at for cells in head for at, cell in enumerate(cells) if cell.strip()}
    if not used:
        raise UserError(f"{path} is empty.")
    text = options.text_column or (str(min(used) + 1) if len(used) == 1 else "text")
    header = columns.find_header(path, head, [text, *others], options.header)
    if header is None:
        first = next(cells for cells in head if "".join(cells).strip())
        names, start = [str(at + 1) if at in used else "" for at in range(len(first))], 0
    else:
        names, start = head[header], header + 1
        if above := sum(any(cells) for cells in head[:header]):
            logger.warning("%s: skipped %d rows above the header in row %d.", path, above, start)
    body: Iterable[Row] = enumerate(itertools.chain(head[start:], rows), start + 1)
    body = body if header is None else _below_headers(path, body, names)
    return names, lambda positions: (
        (number, [cells[at] for at in positions])
        for number, cells in _rectangular(path, body, len(names), max(positions) + 1)
    )


def _below_headers(path: Path, rows: Iterable[Row], names: list[str]) -> Iterator[Row]:
    """Where exports were joined, the header comes again, and may give the columns a new order."""
    folded, order = list(map(columns.fold, names)), None
    for number, cells in rows:
        is_short = len(cells) == len(names) > 1 and len(cells[0]) < 200
        if is_short and columns.fold(cells[0]) in folded:
            again = list(map(columns.fold, cells))
            if sorted(again) == sorted(folded):
                logger.warning("%s: row %d repeats the header, and is skipped.", path, number)
                order = None if again == folded else [again.index(name) for name in folded]
                continue
        if order and any(cells) and len(cells) != len(order):
            raise UserError(f"{path}, row {number} has {len(cells)} cells, not {len(order)}.")
        yield number, [cells[at] for at in order] if order and any(cells) else cells


def _rectangular(path: Path, rows: Iterable[Row], width: int, needed: int) -> Iterator[Row]:
    """Rows of `width` cells, without blank lines or the empty rows that trail a spreadsheet.

    A row may end early, after the `needed` cells, or go on with empty ones.
    """
    empty_rows = []
    for number, cells in rows:
        if width == 1 and len(cells) <= 1:
            yield number, cells or [""]
        elif not any(map(str.strip, cells)):
            if len(cells) == width:
                empty_rows.append(number)
        elif len(cells) >= needed and not any(map(str.strip, cells[width:])):
            if empty_rows:
                yield from ((empty, [""] * width) for empty in empty_rows)
                empty_rows = []
            yield number, cells
        else:
            raise UserError(
                f"{path}, row {number} has {len(cells)} cells, but the table has {width} "
                f"columns. It starts with {cells[0][:40]!r}. Quote cells that hold the separator "
                "or a line break, or set --separator (none for one text a line) or --quoting."
            )


def _within_limit(path: Path, rows: Iterable[Row], names: Sequence[str]) -> Iterator[Row]:
    for number, cells in rows:
        if max(map(len, cells)) > delimited.MAX_CELL_CHARACTERS:
            name = names[cells.index(max(cells, key=len))]
            raise UserError(
                f"{path}, row {number}, column {name!r} has more than "
                f"{delimited.MAX_CELL_CHARACTERS:,} characters, the limit for a cell."
            )
        yield number, cells


def _with_gaps(cells: list[str], extras: Sequence[int | None]) -> list[str]:
    """Puts an empty cell for each optional column that the table lacks."""
    start = len(cells) - sum(at is not None for at in extras)
    found = iter(cells[start:])
    return cells[:start] + ["" if at is None else next(found) for at in extras]


def _join_first(cells: list[str], count: int) -> list[str]:
    return [" ".join(filter(str.strip, cells[:count])), *cells[count:]]
