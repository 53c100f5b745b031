"""Tells classes that lie on a scale from subjects, which are in no order."""

import re
from collections.abc import Sequence

import numpy as np

from educe_jax.tasks import PerLabel, Targets

_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)(\D*)")
_RANKS = {
    **dict.fromkeys(["very negative", "very bad", "terrible", "very low"], -2),
    **dict.fromkeys(["negative", "neg", "bad", "poor", "low"], -1),
    **dict.fromkeys(["neutral", "neu", "mixed", "average", "ok", "medium"], 0),
    **dict.fromkeys(["positive", "pos", "good", "high"], 1),
    **dict.fromkeys(["very positive", "very good", "excellent", "very high"], 2),
}
# Of the way from what unordered classes show by chance to a perfect line. Stars reach about 0.6.
_ON_A_LINE = 0.3
_IN_TONE = 0.45  # The cosine of two classes' difference with that of praise and blame.


def may_be_ordered(labels: Sequence[str]) -> bool:
    return len(set(_ranks(labels))) == len(labels)


def positions(
    labels: Sequence[str], targets: Targets, vectors: np.ndarray, tone: np.ndarray
) -> tuple[float, ...]:
    """Of classes that may be ordered. Numbers may be mere ids, so the texts must bear that out.

    Two classes are a scale if their names or their texts' `vectors` differ in `tone`.
    """
    ranks = np.array(_ranks(labels), float)
    if len(labels) > 2:
        is_scale = _lie_on_a_line(ranks, targets, vectors)
    else:
        low, high = targets.T @ vectors / targets.sum(0).clip(1)[:, None]
        in_tone = abs((high - low) @ tone) > _IN_TONE * np.linalg.norm(high - low)
        is_scale = in_tone or set(_plain(labels)) <= _RANKS.keys()
    return tuple(np.interp(ranks, [min(ranks), max(ranks)], [-1, 1]).tolist()) if is_scale else ()


def _plain(labels: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", " ", label.lower()) for label in labels]


def _ranks(labels: Sequence[str]) -> list[float]:
    """From names such as "4 stars" or "very negative". Any two classes are in order."""
    if all(word in _RANKS for word in _plain(labels)):
        return [_RANKS[word] for word in _plain(labels)]
    if len(labels) == 2:
        return [0, 1]
    return [float(found[2]) for label in labels if (found := _NUMBERED.fullmatch(label))]


def _lie_on_a_line(ranks: PerLabel, targets: Targets, vectors: np.ndarray) -> bool:
    """Whether the ranks explain more of the variance between the classes than chance would."""
    counts, centred = np.maximum(targets.sum(0), 1), vectors - vectors.mean(0)
    totals, ranks = targets.T @ centred, ranks - np.average(ranks, weights=counts)
    # Each class's mean holds the noise of one text, which is no variance between classes.
    noise = np.square(centred).sum(1).mean()
    between = (np.square(totals).sum(1) / counts).sum() - noise * (len(ranks) - 1)
    explained = np.square(ranks @ totals).sum() / (counts @ ranks**2) - noise
    chance = 1 / (len(ranks) - 1)
    return bool(explained > between * (chance + _ON_A_LINE * (1 - chance)))
