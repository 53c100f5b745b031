"""Finds a table's header, and the columns that the user asked for by name or number."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from educe_jax.errors import UserError
from educe_jax.files.contents import File

logger = logging.getLogger(__name__)

_USUAL_NAME = re.compile(
    r"(\w+_)?(id|text|label|class|category|target|sentiment|score|rating|tag|title|review"
    r"|sentence|comment|message|content|description|body|tweet|document)s?"
)
_SURVEY_HEADER = re.compile(r"""\{["']ImportId["']|(Response ID|Open-Ended Response)$""")


def fold(name: str) -> str:
    """The form in which names that differ only by case, spaces or Unicode spelling are equal."""
    visible = re.sub("[\u200b\ufeff]", "", name)
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def locate(path: Path, names: Sequence[str], wanted: str, flag: str) -> list[int]:
    """The positions of `wanted`: comma-separated names or 1-based numbers."""
    folded, positions = list(map(fold, names)), []
    for part in _parts(wanted, folded):
        if part.isdecimal() and 1 <= int(part) <= len(names):
            positions.append(int(part) - 1)
        elif folded.count(part) == 1 or (part in folded and flag == "--label_column"):
            positions += [at for at, name in enumerate(folded) if name == part]  # Jira's repeat.
        elif len(inner := [n for n, name in enumerate(folded) if name.endswith(f".{part}")]) == 1:
            positions += inner  # As "data.text" is the key "text" of an inner object.
        else:
            problem = "several columns called" if part in folded else "no column"
            found = ", ".join(f"{n}: {name[:40]!r}" for n, name in enumerate(names[:50], 1))
            raise UserError(
                f"{path} has {problem} {part!r}. Set {flag} to a name or number from: {found}."
                + (" To split that column, set --separator." if len(names) == 1 else "")
            )
    return positions


def find(names: Sequence[str], wanted: str | None) -> int | None:
    """The position of one column that a table may lack."""
    try:
        return locate(Path(), names, wanted, "")[0] if wanted else None
    except UserError:
        return None


def find_header(
    file: File, head: Sequence[Sequence[str]], wanted: Sequence[str], header: bool | None
) -> int | None:
    """The index of the header among the first rows, or None if there is none."""
    if header is False:
        return None
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    # A title has one cell, so the table starts no earlier than the first row with two.
    top = next(index for index, count in enumerate(filled) if count >= min(2, max(filled)))
    if not all(part.isdecimal() for columns in wanted for part in _parts(columns, ())):
        for index, cells in enumerate(head):
            opens_table = not index or not filled[index - 1] or filled[index] > max(filled[:index])
            if opens_table and has_names(cells, wanted):
                return index
        return top
    if header:
        return top
    if _looks_like_header(head[top], head[top + 1 :]):
        logger.warning("%s: took row %d as a header. If not, pass --noheader.", file, top + 1)
        return top
    if max(filled) == 1 and file.suffix != ".txt" and _could_be_name(head[top]):
        raise UserError(
            f"{file}, row {top + 1}: {''.join(head[top])!r} could be the column's name "
            "(--header) or the first text (--noheader). Pass one of the two."
        )
    return None


def end_of_header(path: Path, head: Sequence[Sequence[str]], header: int) -> int:
    """The index of the first row of data. Qualtrics and SurveyMonkey add to the header."""
    if above := sum(any(cells) for cells in head[:header]):
        logger.warning("%s: skipped %d rows above the header in row %d.", path, above, header + 1)
    below = enumerate(head[header + 1 : header + 4], 1)
    if more := max((n for n, row in below if any(map(_SURVEY_HEADER.match, row))), default=0):
        logger.warning("%s: skipped %d more header rows, as survey tools write them.", path, more)
    return header + 1 + more


def _parts(wanted: str, folded_names: Sequence[str]) -> list[str]:
    """A name may itself hold a comma, as survey questions do."""
    return [whole] if (whole := fold(wanted)) in folded_names else re.split(" ?, ?", whole)


def has_names(cells: Sequence[str], wanted: Sequence[str]) -> bool:
    names = [fold(cell) for cell in cells]
    parts = (part for columns in wanted for part in _parts(columns, names))
    return all(part.isdecimal() or part in names for part in parts)


def _could_be_name(cells: Sequence[str]) -> bool:
    return all(len(cell.split()) <= 3 and not cell.endswith((".", "!")) for cell in cells)


def _looks_like_header(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether a short row has a usual column name, or a word above a column of numbers."""
    if len(first) > 1 and list(first) == [str(n) for n in range(len(first))]:
        return True  # What pandas writes for columns without names.
    if not _could_be_name(first) or any(_is_numeric(cell) for cell in first):
        return False
    for position, cell in enumerate(first):
        below = [cells[position] for cells in rest if len(cells) > position and cells[position]]
        above_numbers = cell and len(below) > 1 and all(map(_is_numeric, below))
        if above_numbers or (_USUAL_NAME.fullmatch(fold(cell)) and cell not in below):
            return True
    return False


def _is_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d[\d.,]*\s*", cell))
