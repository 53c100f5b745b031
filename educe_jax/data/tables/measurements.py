"""Reads numbers written with a decimal point or a decimal comma."""

import logging
import math
import re
from collections.abc import Callable, Sequence

from educe_jax.data.tables.columns import fold
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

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


def parse_column(
    cells: Sequence[str], decimal: str | None, place: Callable[[int], str]
) -> list[float]:
    """The cells as numbers. `place` says where the cell at an index stands, for messages."""
    decimal = decimal or _decimal_mark(cells, place)
    values = []
    for index, cell in enumerate(cells):
        value = parse(cell, decimal)
        if value is None:
            raise UserError(
                f"{place(index)}: {cell[:40]!r} is not a finite number with --decimal={decimal!r}."
            )
        values.append(value)
    return values


def _decimal_mark(cells: Sequence[str], place: Callable[[int], str]) -> str:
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
