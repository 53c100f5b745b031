"""Turns a CSV, TSV or plain text file into rows of cells."""

import contextlib
import csv
import itertools
import logging
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence

from educe_jax.data.tables import columns
from educe_jax.data.tables.decoding import read_lines
from educe_jax.errors import UserError
from educe_jax.files.archives import File

logger = logging.getLogger(__name__)

_MAX_UNUSED_CHARACTERS = 100_000_000  # In a column that nobody asked for.
# The csv module insists on a separator, so one-column files get a Unicode noncharacter.
_NONE = "\uffff"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": _NONE}


def read_rows(
    file: File, encoding: str, separator: str | None, quoting: str | None, wanted: Sequence[str]
) -> Iterator[list[str]]:
    """Every row, blank ones and the header included. `wanted` names columns of that header."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_UNUSED_CHARACTERS))
    mark = _SEPARATOR_NAMES.get(separator or "", separator) or _separator(file, encoding, wanted)
    if len(mark) != 1 or mark in '"\r\n':
        raise UserError(f"--separator must be one character, tab or none, but is {mark!r}.")
    if mark == "\t" or (mark == _NONE and file.suffix == ".tsv"):
        is_quoted = quoting == "real" if quoting else _is_quoted(read_lines(file, encoding))
    else:
        is_quoted = quoting == "real" if quoting else mark != _NONE or file.suffix == ".csv"
    shown = "none" if mark == _NONE else repr(mark), "real" if is_quoted else "literal"
    logger.info("%s: encoding %s, separator %s, %s quoting.", file, encoding, *shown)
    # In a file typed as `text, label`, the space belongs to no cell.
    head = [line for line in itertools.islice(read_lines(file, encoding), 100) if mark in line]
    is_padded = all(mark + " " in line for line in head) and not any(
        re.search(re.escape(mark) + "(?! )", line) for line in head[:1]
    )
    rows = _parse(read_lines(file, encoding), mark, is_quoted, is_padded and bool(head))
    row, joined, tight = 0, [], re.compile(re.escape(mark) + (" " if is_padded else r"\S"))
    try:
        for row, (cells, lines) in enumerate(rows, 1):
            # Two stray quotes make one cell of the rows between. Prose has a space after a comma.
            if lines[1:] and sum(bool(tight.search(line)) for line in lines) > len(lines) * 0.7:
                joined.append(row)
            yield cells
    except csv.Error as error:
        raise UserError(
            f"{file}, row {row + 1}: a quote is not closed properly ({error}). If quotes are part "
            "of the text, pass --quoting=literal."
        ) from None
    if joined and not quoting:
        logger.warning(
            "%s, row %s: a quoted cell joins lines that look like rows. If the quote is part of "
            "the text, pass --quoting=literal; if not, --quoting=real.",
            *(file, ", ".join(map(str, joined[:10]))),
        )


def _parse(
    lines: Iterable[str], mark: str, is_quoted: bool, is_padded: bool = False
) -> Iterator[tuple[list[str], list[str]]]:
    """Each row's cells, and the lines that it stands on."""
    lines, copy = itertools.tee(lines)
    quote, read = '"' if is_quoted else None, 0
    rows = csv.reader(
        lines, delimiter=mark, quotechar=quote, skipinitialspace=is_padded, strict=True
    )
    for cells in rows:
        yield cells, list(itertools.islice(copy, rows.line_num - read))
        read = rows.line_num


def _is_quoted(lines: Iterable[str]) -> bool:
    """A TSV need not quote at all. One that does parses evenly, and leaves no quote bare."""
    quoted, literal, has_bare = set(), set(), False
    try:
        for cells, source in _parse(lines, "\t", True):
            quoted.add(len(cells) or 1)
            literal.update(line.count("\t") + 1 for line in source)
            has_bare |= '"' in source[0] and source[0].rstrip("\r\n").split("\t") == cells
    except csv.Error:
        return False
    return len(quoted - {1}) + has_bare <= len(literal - {1})


def _separator(file: File, encoding: str, wanted: Sequence[str]) -> str:
    """The one under which the wanted header comes first or, without one, the rows are evenest."""

    def fit(mark: str) -> tuple[int, float, bool, int]:
        rows, parsed = [], csv.reader(read_lines(file, encoding), delimiter=mark)
        with contextlib.suppress(csv.Error):
            rows += itertools.islice(filter(None, parsed), 100)
        widths = [len(cells) for cells in rows] or [1]
        width, late = statistics.mode(widths), widths[len(widths) // 2 :]
        # A separator stands in the first row or, below a title, in nearly all rows.
        splits = width > 1 and (widths[0] > 1 or late.count(1) < 0.1 * len(late))
        header = next((at for at, row in enumerate(rows) if columns.has_names(row, wanted)), 100)
        evenness = widths.count(width) / len(widths) if splits else -float(mark != _NONE)
        is_tight = not all(row[-1].startswith(" ") for row in rows if row[1:])
        return -header, evenness, is_tight, width

    # Commas are prose in a .txt file, and in a .tsv file unless it is a misnamed CSV.
    first = next(read_lines(file, encoding), "")
    is_prose = file.suffix == ".txt" or (file.suffix == ".tsv" and " " in first)
    return max(_NONE + ("\t" if is_prose else "\t;,|"), key=fit)
