"""Reads a column of dates as people write them, and names the week or month of each."""

import collections
import contextlib
import datetime
import functools
import logging
import re
from collections.abc import Callable, Iterable

from dateutil import parser

from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

PERIODS = ("week", "month")
ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = "(no date)"

# Such as 13/02/2024 or 2.13.24, whose order only the whole column can show.
_IN_FIGURES = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4})\D ?(\d\d?)\D ?(\d\d?)(?!\d)")  # Also as in 2024年3月3日.
_UNIX_TIME = re.compile(r"(1\d{9})(\d{3})*(\.\d+)?")  # In seconds, or thousandths of them.
_EXCEL_DAYS, _EXCEL_ZERO = re.compile(r"([2-6]\d{4})([.,]\d+)?"), datetime.date(1899, 12, 30)
# What a cell leaves out, dateutil takes from a default. Two defaults show what that was.
_DEFAULTS = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 28)
_ZONE_NAME = re.compile(r"\(.*\)|\[.*\]")  # As JavaScript, mail and Java add it.
_AMBIGUOUS = ("dmy or mdy",)
_MOST_UNREADABLE = 0.1  # More than this are no typos, and leaving them out would skew the shares.


def periods(cells: Iterable[str], period: str, order: str | None) -> Callable[[str], str]:
    """Checks the whole column, and returns the function that names a cell's period.

    A month is named as 2024-03, and a week by the date of its Monday.
    """
    if period not in PERIODS or order not in (None, *ORDERS):
        raise UserError(f"--period must be one of {PERIODS}, and --date_order one of {ORDERS}.")
    name = functools.lru_cache(10_000)(functools.partial(_period, period=period))
    orders = [order] if order else ["dmy", "mdy"]
    # The cells by the orders in which they are dates, with one example of each kind.
    counts = collections.Counter[tuple[str, ...]]()
    examples: dict[tuple[str, ...], str] = {}
    for cell in filter(re.compile(r"\d").search, cells):  # "n/a" is as good as a blank.
        readings = {one: name(cell, one) for one in orders if name(cell, one) != NO_DATE}
        kind = _AMBIGUOUS if len(set(readings.values())) > 1 else tuple(readings)
        counts[kind] += 1
        examples.setdefault(kind, cell[:40])
    if not counts or counts[()] > _MOST_UNREADABLE * counts.total():
        found = repr(examples[()]) if counts else "none"
        raise UserError(
            f"--period={period} needs dates{f' in the order {order}' if order else ''}, but the "
            f"column holds {found}. "
            "Give each a year, a month and a day, as in 2024-03-13, 13/03/2024 or 13 March 2024."
        )
    if counts[()]:
        message = "%d cells are no dates, such as %r. They are counted under %s."
        logger.warning(message, counts[()], examples[()], NO_DATE)
    settled = order or _order(examples)
    return lambda cell: name(cell, settled)


def _order(examples: dict[tuple[str, ...], str]) -> str:
    day_first, month_first = examples.get(("dmy",)), examples.get(("mdy",))
    if day_first and month_first:
        raise UserError(
            f"The dates have the day first in {day_first!r}, but the month first in "
            f"{month_first!r}. Write them all alike. If a few are typos, --date_order=dmy or "
            "--date_order=mdy leaves those out."
        )
    if _AMBIGUOUS in examples and not (day_first or month_first):
        raise UserError(
            f"The date {examples[_AMBIGUOUS]!r} is ambiguous, and no other settles it. Pass "
            "--date_order=dmy if the day comes first, or --date_order=mdy if the month does."
        )
    return "mdy" if month_first else "dmy"


def _period(cell: str, order: str, period: str) -> str:
    try:
        day = _date(cell.strip(), order, needs_day=period == "week")
        monday = day - datetime.timedelta(day.weekday())
    except (ValueError, ArithmeticError):
        return NO_DATE
    return monday.isoformat() if period == "week" else day.isoformat()[:7]


def _date(cell: str, order: str, needs_day: bool) -> datetime.date:
    """The day as it is written, in whatever time zone. Raises ValueError if there is none."""
    if found := _UNIX_TIME.fullmatch(cell):
        return datetime.datetime.fromtimestamp(int(found[1]), datetime.UTC).date()
    if found := _EXCEL_DAYS.fullmatch(cell):
        return _EXCEL_ZERO + datetime.timedelta(int(found[1]))
    with contextlib.suppress(ValueError):
        return datetime.datetime.fromisoformat(cell).date()
    if found := _YEAR_FIRST.match(cell):
        return datetime.date(*map(int, found.groups()))
    if found := _IN_FIGURES.search(cell):
        parts = dict(zip(order, found.group(1, 3, 4), strict=True))
        layout = "%Y %m %d" if len(parts["y"]) == 4 else "%y %m %d"
        return datetime.datetime.strptime("{y} {m} {d}".format(**parts), layout).date()
    if len(cell) < len("20240313") and cell.isdecimal():
        raise ValueError("this is a number")
    plain = _ZONE_NAME.sub("", cell[:100])
    first, second = (parser.parse(plain, default=one, ignoretz=True) for one in _DEFAULTS)
    if first.replace(day=1) != second.replace(day=1) or (needs_day and first != second):
        raise ValueError("a part of the date is missing")
    return first.date()
