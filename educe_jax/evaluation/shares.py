"""A share's interval, and the groups in which it differs from the rest by more than chance.

Each test is Fisher's exact one, which holds however few texts a group has, and Bonferroni's
correction holds however the tests overlap. An exported model runs this, so it needs no SciPy.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

Z = 1.96  # Of a 95% interval.
_LONGEST_BUMP = 4  # Periods. A longer span is tested only if it lasts to the end.


class Shift(NamedTuple):
    """One series, in the groups from `start` to before `stop`, against all other groups."""

    series: int
    start: int
    stop: int
    share: float
    share_elsewhere: float
    p_value: float  # Corrected for the number of tests.


def wilson(share: float, count: float) -> list[float]:
    middle, shrink = share + Z**2 / (2 * count), 1 + Z**2 / count
    half = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return [max(float(middle - half) / shrink, 0), min(float(middle + half) / shrink, 1)]


def find_shifts(
    counts: Int[np.ndarray, "series groups"],
    sizes: Int[np.ndarray, " groups"],
    are_periods: bool,
    level: float,
) -> list[Shift]:
    """If the groups are shuffled, the chance of finding any is at most `level`."""
    if len(sizes) < 2:
        return []
    starts, stops = _spans(len(sizes), are_periods).T
    before = np.r_[0, sizes.cumsum()]
    drawn, total = before[stops] - before[starts], int(before[-1])
    log_factorials = np.r_[0, np.log(np.arange(1, total + 1)).cumsum()]
    found = []
    for series, row in enumerate(counts):
        before = np.r_[0, row.cumsum()]
        hits, marked = before[stops] - before[starts], int(before[-1])
        higher = _log_tail(hits, drawn, marked, log_factorials)
        lower = _log_tail(drawn - hits, drawn, total - marked, log_factorials)
        log_p = np.minimum(higher, lower) + np.log(2 * len(counts) * len(starts))
        is_taken, surest = np.zeros(len(sizes), bool), log_p.argmin()
        for at in np.argsort(log_p, kind="stable")[: np.sum(log_p < np.log(level))]:
            # Beside a peak, every other period is lower than the rest, which is no news.
            is_mirror = are_periods and (higher[at] < lower[at]) != (higher[surest] < lower[surest])
            if not (is_mirror or is_taken[starts[at] : stops[at]].any()):
                is_taken[starts[at] : stops[at]] = True
                shares = hits[at] / drawn[at], (marked - hits[at]) / (total - drawn[at])
                figures = map(float, (*shares, np.exp(log_p[at])))
                found.append(Shift(series, int(starts[at]), int(stops[at]), *figures))
    return found


def _spans(groups: int, are_periods: bool) -> Int[np.ndarray, "spans 2"]:
    """A span from the first period would be the same test as the rest, from its end onwards."""
    if not are_periods:
        return np.array([(start, start + 1) for start in range(groups)])
    lengths = (*range(1, _LONGEST_BUMP + 1), groups)
    spans = {(start, min(start + n, groups)) for start in range(1, groups) for n in lengths}
    return np.array(sorted(spans))


def _log_tail(
    hits: Int[np.ndarray, " spans"],
    drawn: Int[np.ndarray, " spans"],
    marked: int,
    log_factorials: Float[np.ndarray, " total+1"],
) -> Float[np.ndarray, " spans"]:
    """log P(X >= hits) for a hypergeometric X, never too low, and close where it is small.

    The ratio r of each term to the one before only falls, so the tail is at most P(hits) / (1 - r).
    """

    def log_ways(of: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return log_factorials[of] - log_factorials[chosen] - log_factorials[of - chosen]

    total, misses = len(log_factorials) - 1, drawn - hits
    log_chance = log_ways(marked, hits) + log_ways(total - marked, misses) - log_ways(total, drawn)
    ratio = (marked - hits) * misses / ((hits + 1) * (total - marked - misses + 1))
    return np.where(ratio < 1, log_chance - np.log((1 - ratio).clip(1e-12)), 0)
