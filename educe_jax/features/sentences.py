"""Cuts a text into sentences, and long sentences into parts, with their ranges in the text."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex
import sentencex

from educe_jax.features.normalising import Normalised

MAX_SENTENCE_WORDS = 60

Range = tuple[int, int]

_PARAGRAPH = re.compile(r"\S(?:[^\n\u2029]|\n(?![^\S\n]*\n))*+")
# What lies between spaces counts as a word. In a script without spaces, two characters do.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?:[{_UNSPACED}]\p{{M}}*){{1,2}}\p{{P}}*|[^\s{_UNSPACED}]{{1,200}}(?: [.,;:!?]+(?!\S))?"
)
_PAUSES = tuple(",;:.!?-–—，；、")
# A full stop within a name ends nothing: "U.S. court", "Ford Co. (F)", "ASP.NET".
_WITHIN_A_NAME = regex.compile(
    r"(?<=\b(?:(?:\p{L}\.){2,}|(?i:inc|corp|cos?|ltd|bros|jr|sr)\.)\s+)[\p{Ll}(]"
    r"|(?<=[A-Za-z]\.)(?![IA]\b)[A-Z](?!\p{Ll})"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Sentence(NamedTuple):
    text: str  # As the model reads it: normalised, and on one line.
    start: int  # In the untouched text.
    end: int


def split(clean: Normalised, max_words: int) -> tuple[list[Sentence], bool]:
    """The sentences in the first `max_words` words, and whether any words were left unread."""
    text, limit = _SURROGATE.sub("\ufffd", clean.text), len(clean.text)
    if limit > max_words and (
        beyond := next(itertools.islice(_WORD.finditer(text), max_words, None), None)
    ):
        limit = beyond.start()
    sentences = [
        Sentence(" ".join(text[start:end].split()), *clean.original(start, end))
        for paragraph in _PARAGRAPH.finditer(text, 0, limit)
        for start, end in _pieces(text, _stripped(text, *paragraph.span()))
    ]
    return sentences, limit < len(text)


def _pieces(text: str, whole: Range) -> Iterator[Range]:
    """Cuts until no piece would be cut again, so that an excerpt stays whole when it is moved."""
    pending = [whole]
    while pending:
        piece = pending.pop()
        if len(parts := _sentences(text, piece)) > 1 or len(parts := _parts(text, piece)) > 1:
            pending += reversed(parts)
        else:
            yield piece


def _sentences(text: str, piece: Range) -> list[Range]:
    # A model must not depend on which line ends a file has, and the offsets must stay.
    found = sentencex.get_sentence_boundaries("en", text[slice(*piece)].replace("\r", " "))
    cuts = (piece[0] + sentence["start_index"] for sentence in found[1:])
    edges = [piece[0], *(at for at in cuts if not _WITHIN_A_NAME.match(text, at)), piece[1]]
    ranges = (_stripped(text, *pair) for pair in itertools.pairwise(edges))
    return [(start, end) for start, end in ranges if start < end]


def _parts(text: str, piece: Range) -> list[Range]:
    """Parts of about equal length, each ending at a comma or the like if one is near."""
    if piece[1] - piece[0] <= 2 * MAX_SENTENCE_WORDS:
        return [piece]
    words = list(_WORD.finditer(text, *piece))
    ranges, first = [], 0
    while (left := len(words) - first) > 0:
        count = math.ceil(left / MAX_SENTENCE_WORDS)
        even, least = left / count, left - (count - 1) * MAX_SENTENCE_WORDS
        sizes = range(max(least, math.ceil(even / 2)), min(left, MAX_SENTENCE_WORDS) + 1)
        ends = ((not words[first + n - 1][0].endswith(_PAUSES), abs(n - even), n) for n in sizes)
        size = min(ends)[2]
        ranges.append((words[first].start(), words[first + size - 1].end()))
        first += size
    return ranges


def _stripped(text: str, start: int, end: int) -> Range:
    inner = text[start:end]
    return end - len(inner.lstrip()), start + len(inner.rstrip())
