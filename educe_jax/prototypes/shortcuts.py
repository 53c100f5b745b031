"""Spots a concept that rests on a formula, such as a byline or a signature, and not on content."""

import collections
import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

_FEWEST_EXCERPTS = 5
_AT_ONE_END, _ALIKE = 0.75, 0.6  # Shares of the excerpts.
_SHORT = 6  # Words.
_OPENING = re.compile(r"\W*\w+(?: ?[-–—:,]| \w+)")
_CREDIT = re.compile(r"\([A-Z][\w .&]{1,20}\)|\S+@\w+\.\w+|https?://[^/\s]+")


def places(lengths: Int[np.ndarray, " texts"]) -> Bool[np.ndarray, "sentences 2"]:
    """Whether each sentence opens, and whether it closes, a text that has others."""
    length = np.repeat(lengths, lengths)
    position = np.arange(len(length)) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.column_stack([position == 0, position == length - 1]) & (length > 1)[:, None]


def sign(excerpts: Sequence[str], at_ends: Bool[np.ndarray, "excerpts 2"]) -> str | None:
    """What makes these excerpts look like a shortcut, in words, if anything does."""
    if len(excerpts) < _FEWEST_EXCERPTS:
        return None
    credits = collections.Counter(mark for text in excerpts for mark in set(_CREDIT.findall(text)))
    for credit, count in credits.most_common(1):
        if count >= _ALIKE * len(excerpts):
            return f"most of its excerpts hold “{credit}”"
    if at_ends.mean(0).max() < _AT_ONE_END:
        return None
    end = "open" if at_ends.mean(0).argmax() == 0 else "close"
    openings = collections.Counter(
        found[0].strip() for text in excerpts if (found := _OPENING.match(text))
    ).most_common(3)
    is_short = np.median([len(text.split()) for text in excerpts]) <= _SHORT
    repeats = collections.Counter(re.sub(r"\d+", "0", text.lower()) for text in excerpts)
    is_formula = sum(count for _, count in repeats.most_common(3)) >= _ALIKE * len(excerpts)
    counts = [count for opening, count in openings if is_short or not opening[-1].isalnum()]
    if openings and (is_formula or sum(counts) >= _ALIKE * len(excerpts)):
        return f"its excerpts {end} their texts with a formula, such as “{openings[0][0]} …”"
    return None
