"""Streams the texts of a user's file, with any other columns asked for, whatever its format."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data import messages, replies
from educe_jax.data.examples import COLUMN_END
from educe_jax.data.tables import columns, delimited, folders, formats
from educe_jax.data.tables.formats import MAX_CHARACTERS, Columns, Row, as_text
from educe_jax.errors import UserError
from educe_jax.files import contents, paths

logger = logging.getLogger(__name__)

_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".eml")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    """How to read a table."""

    text_column: str | None = option(
        None,
        "Names or 1-based numbers of the text columns, comma-separated; several are joined. "
        "Default: those that the model was trained on; else the one called text, or the only one.",
    )
    separator: str | None = option(None, "One character, tab or none. Default: detected.")
    encoding: str | None = option(None, "Such as utf-8 or shift_jis. Default: detected.")
    quoting: str | None = option(
        None,
        "Quotes enclose cells (real, or backslash if one escapes a quote), or are text (literal).",
        choices=("real", "literal", "backslash"),
    )
    header: bool | None = option(
        None, "Whether a row names the columns. Default: not if they are given by number."
    )
    sheet: str | None = option(
        None, "The sheet of a workbook. Default: the first visible one with those columns."
    )
    quoted_replies: str | None = option(
        None,
        "For earlier messages in a reply. Default: as the model was trained; else keep, and warn.",
        choices=("keep", "drop"),
    )
    taught_column: str | None = option(None, "The model's own --text_column.", is_flag=False)
    earlier_rules: bool = option(
        False, "Read and split as before version 0.4, for a run begun then.", is_flag=False
    )


class Table:
    """A file or a folder of parts, whose header is the row that names the `wanted` columns."""

    def __init__(self, path: Path, options: TableOptions, wanted: Sequence[str]) -> None:
        self.path, self._earlier_rules = path, options.earlier_rules
        self.names, self._select = _open(path, options, wanted)
        named = [str(number) for number, name in enumerate(self.names, 1) if name.strip()]
        text = options.text_column or (named[0] if len(named) == 1 else "text")
        self.texts = self.locate([text], "--text_column")
        # By name if possible, since another file may have the columns in another order.
        names = [self.names[at].strip() for at in self.texts]
        is_named = [columns.find(self.names, name) for name in names] == self.texts
        has_comma = len(names) > 1 and "," in "".join(names)
        self.text_column = ",".join(names) if is_named and not has_comma else text

    def locate(self, wanted: Sequence[str], flag: str) -> list[int]:
        return [at for one in wanted for at in columns.locate(self.path, self.names, one, flag)]

    def rows(self, others: Sequence[int | None]) -> Iterator[Row]:
        """Rows of [text, *others], with an empty cell for a position of None."""
        used = [at for at in (*self.texts, *others) if at is not None]
        gap = " " if self._earlier_rules else COLUMN_END
        for number, values in self._select(used):
            row: dict[int | None, Any] = dict(zip(used, values, strict=True))
            texts = [messages.written(row[at], self._earlier_rules) for at in self.texts]
            cells = [as_text(row.get(at)) for at in others]
            if max(map(len, texts + cells)) > MAX_CHARACTERS:
                name = self.names[max(used, key=lambda at: len(as_text(row[at])))]
                raise UserError(
                    f"{formats.place(self.path, number)}, column {name!r} has more than "
                    f"{MAX_CHARACTERS:,} characters, the limit for a cell."
                )
            yield number, [gap.join(filter(str.strip, texts)) if texts[1:] else texts[0], *cells]


def open_table(path: Path, options: TableOptions, wanted: Sequence[str]) -> Table:
    """The table with the text columns that the flag names, or else those that a model was taught.

    A file that has no columns to choose from is read whole, and `text` may stand for one column.
    """
    taught = options.taught_column
    if options.text_column or not taught or taught == "text":
        return Table(path, options, wanted)
    try:
        table = Table(path, dataclasses.replace(options, text_column=taught), wanted)
    except UserError as error:
        missing = UserError(f"The model was trained with --text_column={taught}. {error}")
        try:
            table = Table(path, options, wanted)
        except UserError:
            raise missing from error
        if table.names == ["1"] or path.suffix.lower() == ".eml":
            return table
        if "," in taught:
            raise missing from error
        message = "%s has no column %r, which the model was trained on. Reading %r instead."
        logger.warning(message, path, taught, table.text_column)
        return table
    if taught.isdecimal() and columns.find(table.names, "text") is not None:
        return Table(path, options, wanted)  # A name is surer than a place in another file.
    logger.info("%s: reading --text_column=%s, as in training.", path, taught)
    return table


def read_texts(
    path: str, options: TableOptions, id_columns: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """(text, {id column: value}) for every row, in order.

    The files of a folder have their relative path as id, under "path" unless a name is given.
    """
    source, treat = paths.readable(path), replies.reply_filter(path, options.quoted_replies)
    if folders.holds_texts(source):
        for name, text in folders.texts(source, options.encoding, options.earlier_rules):
            yield treat(text), dict.fromkeys(id_columns or ["path"], name)
        return
    table = open_table(source, options, id_columns)
    for _, (text, *ids) in table.rows(table.locate(id_columns, "--id_columns")):
        yield treat(text), dict(zip(id_columns, ids, strict=False))


def _open(path: Path, options: TableOptions, others: Sequence[str]) -> Columns:
    if path.is_dir():
        return folders.parts(path, lambda part: _open(part, options, others))
    file = contents.unpacked(path, options.encoding, _SUFFIXES)
    if file.suffix not in (*_SUFFIXES, ".train", ".valid", ".test", ".ft"):
        raise UserError(f"{path} must be a folder or end in one of {', '.join(_SUFFIXES)}.")
    if file.suffix == ".parquet":
        return formats.parquet_columns(file)
    wanted = [options.text_column or "text", *others]
    if file.suffix == ".xlsx":
        return _open_grid(file, formats.sheet_rows(file, options.sheet, wanted), options, others)
    if file.suffix == ".eml":
        text = folders.file_text(file, options.earlier_rules)
        return ["text"], lambda at: iter([(1, [text] * len(at))])
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return formats.record_columns(file, formats.json_records)
    if file.suffix != ".csv" and not options.separator and formats.is_fasttext(file):
        return formats.record_columns(file, formats.fasttext_records)
    rows = delimited.read_rows(file, options.separator, options.quoting, wanted)
    return _open_grid(file, rows, options, others)


def _open_grid(
    file: contents.File, rows: Iterator[list[str]], options: TableOptions, others: Sequence[str]
) -> Columns:
    """A table whose header, if it has one, is somewhere among its first rows."""
    path, head = file.path, list(itertools.islice(rows, formats.HEAD_ROWS))
    if not (used := {at for row in head for at, cell in enumerate(row) if cell.strip()}):
        raise UserError(f"{path} is empty.")
    is_lone = len(used) == 1 and not columns.has_names(head[0], ["text"])
    text = options.text_column or (str(min(used) + 1) if is_lone else "text")
    if (header := columns.find_header(file, head, [text, *others], options.header)) is None:
        first = next(row for row in head if "".join(row).strip())
        names, start = [str(at + 1) if at in used else "" for at in range(len(first))], 0
    else:
        names, start = head[header], columns.end_of_header(path, head, header)
    body: Iterable[Row] = enumerate(itertools.chain(head[start:], rows), start + 1)
    body = body if header is None else _below_headers(path, body, names)
    return names, lambda positions: _selected(path, body, len(names), positions)


def _below_headers(path: Path, rows: Iterable[Row], names: list[str]) -> Iterator[Row]:
    """Where exports were joined, the header comes again, and may give the columns a new order."""
    folded, order = list(map(columns.fold, names)), None
    for number, row in rows:
        may_repeat = len(row) == len(names) > 1 and columns.fold(row[0][:200]) in folded
        if may_repeat and sorted(again := list(map(columns.fold, row))) == sorted(folded):
            logger.warning("%s: row %d repeats the header, and is skipped.", path, number)
            order = None if again == folded else [again.index(name) for name in folded]
            continue
        if order and any(row) and len(row) != len(order):
            raise UserError(f"{path}, row {number} has {len(row)} cells, not {len(order)}.")
        yield number, [row[at] for at in order] if order and any(row) else row


def _selected(path: Path, rows: Iterable[Row], width: int, wanted: Sequence[int]) -> Iterator[Row]:
    """The `wanted` cells, without blank lines or the empty rows that trail a spreadsheet.

    A row may end early, after those cells, or go on with empty ones.
    """
    empty_rows = []
    for number, row in rows:
        if width == 1 and len(row) <= 1:
            yield number, (row or [""]) * len(wanted)
        elif not any(map(str.strip, row)):
            if len(row) == width:
                empty_rows.append(number)
        elif len(row) > max(wanted) and not any(map(str.strip, row[width:])):
            yield from ((empty, [""] * len(wanted)) for empty in empty_rows)
            empty_rows = []
            yield number, [row[at] for at in wanted]
        else:
            raise UserError(
                f"{path}, row {number} has {len(row)} cells, but the table has {width} "
                f"columns. It starts with {row[0][:40]!r}. Quote cells that hold the separator "
                "or a line break, or set --separator (none for one text a line) or --quoting."
            )
