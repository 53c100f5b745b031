"""Turns a CSV, TSV or plain text file into rows of cells."""

import contextlib
import csv
import itertools
import logging
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from educe_jax.data.tables import columns
from educe_jax.errors import UserError
from educe_jax.files.contents import File

logger = logging.getLogger(__name__)

_MAX_UNUSED_CHARACTERS = 100_000_000  # In a column that nobody asked for.
_NONE = "\uffff"  # The csv module insists on a separator, so one column gets a noncharacter.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": _NONE}
_QUOTING = {"real": {}, "literal": {"quotechar": None}, "backslash": {"escapechar": "\\"}}
_LONE_QUOTE = re.compile(r'[^\t"]"[^\t"\r\n]')


def read_rows(
    file: File, separator: str | None, quoting: str | None, wanted: Sequence[str]
) -> Iterator[list[str]]:
    """Every row, blank ones and the header included. `wanted` names columns of that header."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_UNUSED_CHARACTERS))
    mark = _SEPARATOR_NAMES.get(separator or "", separator) or _separator(file, wanted)
    if len(mark) != 1 or mark in '"\r\n':
        raise UserError(f"--separator must be one character, tab or none, but is {mark!r}.")
    style = quoting or ("real" if _is_quoted(file, mark) else "literal")
    shown = "none" if mark == _NONE else repr(mark)
    logger.info("%s: encoding %s, separator %s, %s quoting.", file, file.encoding, shown, style)
    # In a file typed as `text, label`, the space belongs to no cell.
    head = [line for line in itertools.islice(file.lines(), 100) if mark in line] or [mark]
    gap = mark + " "
    is_padded = all(gap in line for line in head) and mark not in head[0].replace(gap, "")
    tight = re.compile(re.escape(mark) + ("" if is_padded else "(?! )"))
    row, joined = 0, []
    try:
        for row, cells in enumerate(_parse(file, mark, style, is_padded), 1):
            # Two stray quotes make one cell of the rows between. Prose has a space after a comma.
            lines = mark.join(cells).splitlines()
            like_rows = sum(len(tight.findall(line)) >= len(cells) - 1 for line in lines)
            if len(lines) > 1 and len(cells) > 1 and like_rows > 0.7 * len(lines):
                joined.append(str(row))
            yield cells
    except csv.Error as error:
        raise UserError(
            f"{file}, row {row + 1}: a quote is not closed properly ({error}). Pass --quoting="
            'literal if quotes are part of the text, or --quoting=backslash if it has them as \\".'
        ) from None
    if joined and style == "real" and not quoting:
        message = "%s, row %s: a quoted cell joins lines that look like rows. If the quote is "
        message += "part of the text, pass --quoting=literal; if not, --quoting=real."
        logger.warning(message, file, ", ".join(joined[:10]))


def _parse(file: File, mark: str, style: str, is_padded: bool = False) -> Iterator[list[str]]:
    rules: Any = _QUOTING[style]
    return csv.reader(
        file.lines(), delimiter=mark, skipinitialspace=is_padded, strict=True, **rules
    )


def _is_quoted(file: File, mark: str) -> bool:
    """A TSV need not quote at all. One that does parses evenly, and has no lone quote in a cell."""
    if mark != "\t" and (mark, file.suffix) != (_NONE, ".tsv"):
        return mark != _NONE or file.suffix == ".csv"
    try:
        real, literal = ({*map(len, _parse(file, mark, s))} - {0, 1} for s in ("real", "literal"))
    except csv.Error:
        return False
    return len(real) + any(map(_LONE_QUOTE.search, file.lines())) <= len(literal)


def _separator(file: File, wanted: Sequence[str]) -> str:
    """The one under which the wanted header comes first or, without one, the rows are evenest."""

    def fit(mark: str, style: str) -> tuple[int, float, bool, int]:
        rows: list[list[str]] = []
        with contextlib.suppress(csv.Error):
            rows += itertools.islice(filter(None, _parse(file, mark, style)), 100)
        widths = [len(cells) for cells in rows] or [1]
        width, late = statistics.mode(widths), widths[len(widths) // 2 :]
        header = next((at for at, row in enumerate(rows) if columns.has_names(row, wanted)), 100)
        is_tight = not all(row[-1].startswith(" ") for row in rows if row[1:])
        # A separator stands in the first row or, below a title, in nearly all rows.
        has_title = is_tight and (header > 0 or wanted[0][0].isdecimal())
        splits = width > 1 and (widths[0] > 1 or has_title and late.count(1) < 0.1 * len(late))
        evenness = widths.count(width) / len(widths) if splits else -float(mark != _NONE)
        return -header, evenness, is_tight, width

    # Commas are prose in a .txt file, and in a .tsv file unless it is a misnamed CSV.
    is_prose = file.suffix == ".txt" or (file.suffix == ".tsv" and " " in next(file.lines(), ""))
    marks = _NONE + ("\t" if is_prose else "\t;,|")
    ways = [(mark, "real") for mark in marks]
    if file.suffix != ".csv":
        ways.append(("\t", "literal"))
    return max(ways, key=lambda way: fit(*way))[0]
