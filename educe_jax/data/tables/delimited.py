"""Turns a CSV, TSV or plain text file into rows of cells."""

import csv
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import clevercsv

from educe_jax.data.tables.decoding import read_lines
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

MAX_CELL_CHARACTERS = 1_000_000
_MAX_UNUSED_CHARACTERS = 100_000_000  # In a column that nobody asked for.
_SEPARATOR_SAMPLE_LINES = 100
# The csv module insists on a separator, so one-column files get a Unicode noncharacter.
_NO_SEPARATOR = "\uffff"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": _NO_SEPARATOR}


def read_rows(
    path: Path, encoding: str, separator: str | None, quoting: str | None
) -> Iterator[list[str]]:
    """Every row, blank ones and the header included."""
    is_told = quoting is not None
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_UNUSED_CHARACTERS))
    sample = list(itertools.islice(read_lines(path, encoding), _SEPARATOR_SAMPLE_LINES))
    separator = _SEPARATOR_NAMES.get(separator or "", separator) or _separator(path, sample)
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(f"--separator must be one character, tab or none, but is {separator!r}.")
    if separator == "\t" or (separator == _NO_SEPARATOR and path.suffix.lower() == ".tsv"):
        quoting = quoting or _tsv_quoting(path, encoding)
    is_plain_text = separator == _NO_SEPARATOR and path.suffix.lower() != ".csv"
    quoting = quoting or ("literal" if is_plain_text else "real")
    shown = "none" if separator == _NO_SEPARATOR else repr(separator)
    logger.info("%s: encoding %s, separator %s, %s quoting.", path, encoding, shown, quoting)
    reader = csv.reader(
        read_lines(path, encoding),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting == "real" else csv.QUOTE_NONE,
        skipinitialspace=_is_padded(sample, separator),
        strict=True,
    )
    row, lines_read, seen = 1, 0, list[str]()
    try:
        for cells in reader:
            if reader.line_num > lines_read + 1 and not is_told:
                _require_no_stray_quote(path, row, cells, separator, seen)
            yield cells
            row, lines_read = row + 1, reader.line_num
            seen += [cell.strip() for cell in cells if row < 200 and len(cell) < 60]
    except csv.Error as error:
        raise UserError(
            f"{path}, row {row}: a quote is not closed properly ({error}). If quotes are part of "
            "the text, pass --quoting=literal."
        ) from None


def _require_no_stray_quote(
    path: Path, row: int, cells: list[str], separator: str, seen: list[str]
) -> None:
    """Two stray quotes make one cell of the rows between them, each line of which is a whole row.

    Prose has commas too, but with a space after them, and seldom before another row's cell.
    """
    lines = [line for line in separator.join(cells).splitlines() if line]
    if len(cells) < 2 or len(lines) < 2 or any(separator not in line for line in lines):
        return
    rows = [line.split(separator) for line in lines]
    is_tight = all(
        len(re.findall(f"{re.escape(separator)}(?! )", x)) == len(cells) - 1 for x in lines
    )
    is_familiar = any(all(own[end].strip() in seen for own in rows) for end in (0, -1))
    has_text = all(any(map(str.isalpha, line)) for line in lines)
    if (is_tight and has_text) or is_familiar:
        raise UserError(
            f"{path}, row {row}: a quote joins {len(lines)} lines that each look like a row. If "
            "it is part of the text, pass --quoting=literal; if not, --quoting=real."
        )


def _separator(path: Path, sample: list[str]) -> str:
    text, suffix = "".join(sample), path.suffix.lower()
    # Commas are prose in a .txt file, under the lone header "text", and in a .tsv file
    # unless it is a misnamed CSV: no tab anywhere, and no sentence in its first line.
    is_prose = suffix == ".txt" or (suffix == ".tsv" and ("\t" in text or " " in sample[0]))
    marks = "\t" if is_prose or sample[0].strip().lower() == "text" else ",;\t|"
    lines = _layout(text, marks)
    # A separator stands in the first row or, below a title, in nearly all rows.
    late = lines[len(lines) // 2 :]
    marks = "".join(
        m for m in marks if m in lines[0] or sum(m in line for line in late) > 0.9 * len(late)
    )
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=marks)
    if dialect is None:
        raise UserError(f"{path}: cannot tell what separates the columns. Set --separator.")
    return dialect.delimiter or _NO_SEPARATOR


def _layout(text: str, marks: str) -> list[str]:
    """The lines with each quoted cell and run of prose as one letter, as prose misleads."""
    if marks != "\t":
        text = re.sub(rf'(?<![^{marks}\r\n]) ?"[^"]*(""[^"]*)*"(?![^{marks}\r\n])', "x", text)
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip(" ")]
    return [re.sub(f"[^{marks}]+", "x", line)[:500] for line in lines] or ["x"]


def _is_padded(sample: list[str], separator: str) -> bool:
    """Whether the file was typed as `text, label`, so that the space belongs to no cell."""
    lines = [line for line in sample if separator in line]
    return (
        bool(lines)
        and lines[0].count(separator) == lines[0].count(separator + " ")
        and all(separator + " " in line for line in lines)
    )


def _tsv_quoting(path: Path, encoding: str) -> str:
    """TSVs come both ways, and the only telling row may be the last, so this reads them all."""
    first_row: dict[str, int] = {}
    plain_rows = 0
    lines, copy = itertools.tee(read_lines(path, encoding))
    reader = csv.reader(lines, delimiter="\t", strict=True)
    lines_read = 0
    try:
        for row, cells in enumerate(reader, 1):
            source = list(itertools.islice(copy, reader.line_num - lines_read))
            lines_read = reader.line_num
            if '"' in source[0]:
                first_row.setdefault(_use_of_quotes(source, cells), row)
            elif row > 1 and any(cells):
                plain_rows += 1
    except csv.Error:
        return "literal"
    if "needed" in first_row and "swallowing" not in first_row:
        return "real"
    if "bare" in first_row:
        return "literal"
    unclear_row = first_row.get("swallowing") or (plain_rows and first_row.get("needless"))
    if unclear_row:
        raise UserError(
            f"{path}, row {unclear_row}: the quotes could be part of the text "
            "(--quoting=literal) or enclose a cell (--quoting=real). Pass one of the two."
        )
    return "real"


def _use_of_quotes(source: list[str], cells: list[str]) -> str:
    """What the quotes do in one row, given its lines and its cells as read with real quoting."""
    if len(source) > 1 and all(line.count("\t") == len(cells) - 1 for line in source):
        return "swallowing"
    if source[0].rstrip("\r\n").split("\t") == cells:
        return "bare"
    if re.search(r'["\t\r\n]', "".join(cells)):
        return "needed"
    # Excel quotes a cell with a comma even between tabs.
    return "excel" if all("," in part for part in source[0].split('"')[1::2]) else "needless"
