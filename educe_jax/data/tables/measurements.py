"""Reads numbers written with a decimal point or a decimal comma."""

import logging
import math
import re
from collections.abc import Sequence

import regex

from educe_jax.data.tables.cells import Place
from educe_jax.data.tables.columns import fold
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

LARGEST = 1e100  # Its square is finite, as scores need.

_WITH_UNIT = regex.compile(
    r"([-+\N{MINUS SIGN}]?)\s*(\p{Sc}|[A-Z]{1,2}\$|[A-Z]{3}\b)?"
    r"\s*(.*?[\d.])\s*(\p{Sc}|[%‰]|°?\p{L}{1,8}\.?)?"
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(\d*|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
        rf"([{decimal}]\d*)?(e[-+]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return fold(cell) in _MISSING


def parse(cell: str, decimal: str) -> float | None:
    """The finite number in the cell, or None."""
    cell = fold(cell).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    value = float(re.sub(rf"[^-+e\d{decimal}]", "", cell).replace(",", "."))
    return value if math.isfinite(value) else None


def amount(cell: str) -> float | None:
    """The number in the cell, whatever its unit and decimal mark."""
    number = _without_unit(cell)[0]
    return next((value for mark in ".," if (value := parse(number, mark)) is not None), None)


def parse_column(cells: Sequence[str], decimal: str | None, place: Place) -> list[float]:
    """The cells as numbers."""
    cells = _in_one_unit(cells, place)
    decimal = decimal or _decimal_mark(cells, place)
    values = []
    for index, cell in enumerate(cells):
        if (value := parse(cell, decimal)) is None:
            raise UserError(
                f"{place(index)}: {cell[:40]!r} is not a finite number with --decimal={decimal!r}."
            )
        if abs(value) > LARGEST:
            raise UserError(f"{place(index)}: {cell[:40]!r} is past the limit of {LARGEST:g}.")
        values.append(value)
    return values


def _without_unit(cell: str) -> tuple[str, str]:
    """The number and its unit. Accountants write a negative amount in brackets."""
    plain = cell.strip()
    plain = f"-{plain[1:-1]}" if plain.startswith("(") and plain.endswith(")") else plain
    if len(plain) > 100 or not (match := _WITH_UNIT.fullmatch(plain)):
        return cell, ""
    return match[1] + match[3], (match[2] or "") + (match[4] or "")


def _in_one_unit(cells: Sequence[str], place: Place) -> list[str]:
    """A bare zero suits any unit. Another bare number may be in another: 0.45 beside 45%."""
    numbers, units = [*zip(*map(_without_unit, cells), strict=True)] or [(), ()]
    telling = [at for at, cell in enumerate(cells) if units[at] or amount(cell)]
    for at in telling:
        if units[at].casefold() != units[telling[0]].casefold():
            raise UserError(
                f"{place(at)}: the column mixes units, with {cells[telling[0]][:40]!r} and "
                f"{cells[at][:40]!r}. Give all its numbers the same one."
            )
    if telling and units[telling[0]]:
        logger.info("%s and below: the unit is %s.", place(0), units[telling[0]])
    return list(numbers)


def _decimal_mark(cells: Sequence[str], place: Place) -> str:
    """The mark of the first cell that can be read only one way."""
    for cell in cells:
        with_point, with_comma = parse(cell, "."), parse(cell, ",")
        if (with_point is None) != (with_comma is None):
            return "," if with_point is None else "."
    unclear = [index for index, cell in enumerate(cells) if parse(cell, ".") != parse(cell, ",")]
    if not unclear:
        return "."
    cell = cells[unclear[0]]
    doubt = (
        f"{place(unclear[0])}: {cell!r} could be {parse(cell, '.'):g} (--decimal=.) "
        f"or {parse(cell, ','):g} (--decimal=,)."
    )
    if any("," in cells[index] for index in unclear):
        raise UserError(f"{doubt} Pass one of the two.")
    logger.warning("%s Took the first.", doubt)
    return "."
