"""Writes flat rows as CSV or as a workbook, so that a spreadsheet runs no text as a formula."""

import csv
import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report.escaping import printable, spreadsheet_text
from educe_jax.report.spreadsheet import Row

logger = logging.getLogger(__name__)

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's.
_NARROW, _WIDE = 16, 48  # Of a column, in characters.


def write_csv(rows: Iterable[Row], file: IO[str]) -> None:
    writer, is_terminal = csv.writer(file), file.isatty()
    for line in _lines(rows):
        cells = [spreadsheet_text(cell) if isinstance(cell, str) else str(cell) for cell in line]
        writer.writerow(map(printable, cells) if is_terminal else cells)


def write_workbook(rows: Iterable[Row], path: storage.Location) -> None:
    """Holds one row in memory at a time."""
    import xlsxwriter  # A slim install lacks it.

    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(draft, options) as book:
            cut = _fill(book, rows)
        with draft.open("rb") as source, storage.atomic_file(path, binary=True) as file:
            shutil.copyfileobj(source, file)
    if cut:
        message = "%s: %d cells were cut at Excel's %d characters. A .csv holds them whole."
        logger.warning(message, path, cut, _MAX_CHARACTERS)


def _lines(rows: Iterable[Row]) -> Iterator[list[str | float]]:
    """The header, and then each row's cells."""
    for number, row in enumerate(rows):
        if not number:
            yield list(row)
        yield list(row.values())


def _fill(book: Any, rows: Iterable[Row]) -> int:
    """Returns the number of cells that were too long."""
    sheet, cut = book.add_worksheet(), 0
    for row, line in enumerate(_lines(rows)):
        if row >= _MAX_ROWS or len(line) > _MAX_COLUMNS:
            raise UserError(
                f"A workbook holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
                "Write a .csv instead."
            )
        if not row:
            _lay_out(book, sheet, line)
        for column, cell in enumerate(line):
            if not isinstance(cell, str):
                sheet.write_number(row, column, cell)
            elif cell:
                text = _fitting(cell)
                cut += len(text) < len(cell)
                _write_text(sheet, row, column, text)
    return cut


def _lay_out(book: Any, sheet: Any, header: list[Any]) -> None:
    """The header stays in view, and can sort and filter."""
    percent = book.add_format({"num_format": "0.0%"})
    for column, name in enumerate(header):
        width = _WIDE if name.startswith(("text", "reason_", "review_cause")) else _NARROW
        is_share = name.startswith(("confidence", "probability: "))
        sheet.set_column(column, column, width, percent if is_share else None)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, _MAX_ROWS - 1, len(header) - 1)


def _fitting(text: str) -> str:
    """Excel counts an emoji as two characters, and cannot hold half of one."""
    units = text.encode("utf-16-le", "replace")
    return units[: 2 * _MAX_CHARACTERS].decode("utf-16-le", "ignore")


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
