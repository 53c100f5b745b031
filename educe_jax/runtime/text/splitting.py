"""Cuts a text into sentences, and long sentences into parts, with their ranges in the text."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex
import sentencex

from educe_jax.runtime.text.normalising import Normalised
from educe_jax.runtime.text.tokens import UNSPACED

MAX_SENTENCE_WORDS = 60

Range = tuple[int, int]
Cutter = Callable[[str, Range, str], list[Range]]  # Takes a text, a piece of it and its language.

_WINDOW = 3_000  # Characters. On runs of punctuation, sentencex takes quadratic time.
_PARAGRAPH = re.compile(r"\S(?:[^\n\u2029]|\n(?![^\S\n]*\n))*+")
# What lies between spaces counts as a word. In a script without spaces, two characters do.
_WORD = regex.compile(
    rf"(?:[{UNSPACED}]\p{{M}}{{0,99}}){{1,2}}\p{{P}}{{0,99}}"
    rf"|[^\s{UNSPACED}]{{1,200}}(?: [.,;:!?]{{1,99}}(?!\S))?"
)
_PAUSES = tuple(",;:.!?-–—，；、")
# A full stop within a name ends nothing: "U.S. court", "Ford Co. (F)", "ASP.NET".
_WITHIN_A_NAME = regex.compile(
    r"(?<=\b(?:(?:\p{L}\.){2,}|(?i:inc|corp|cos?|ltd|bros|jr|sr)\.)\s+)[\p{Ll}(]"
    r"|(?<=[A-Za-z]\.)(?![IA]\b)[A-Z](?!\p{Ll})"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# sentencex panics on spaces of several bytes, and a model must not depend on a file's line ends.
_ODD_SPACE = re.compile(r"[^\S \t\n]")


class Piece(NamedTuple):
    text: str  # As the model reads it: normalised, and on one line.
    start: int  # In the untouched text.
    end: int
    clean: Range  # In the normalised text.


def split(
    clean: Normalised,
    max_words: int,
    language_of: Callable[[str], str] = lambda paragraph: "en",
    further: tuple[Cutter, ...] = (),
    stays_whole: Callable[[str], bool] = lambda sentence: False,
) -> tuple[list[Piece], bool]:
    """The pieces of the first `max_words` words, and whether anything was left unread.

    A piece counts as at least one word, so that limit bounds the time too.
    """
    text, limit = encodable(clean.text), len(clean.text)
    if limit > max_words and (
        beyond := next(itertools.islice(_WORD.finditer(text), max_words, None), None)
    ):
        limit = beyond.start()
    cutters = (_sentences, *(_unless(stays_whole, cutter) for cutter in further), _parts)
    ranges = (
        part
        for paragraph in _PARAGRAPH.finditer(text, 0, limit)
        for language in [language_of(paragraph[0])]
        for sentence in _in_windows(text, stripped(text, *paragraph.span()), language)
        for part in _pieces(text, sentence, language, cutters)
    )
    pieces = [piece(clean, *span) for span in itertools.islice(ranges, max_words + 1)]
    return pieces[:max_words], limit < len(text) or len(pieces) > max_words


def piece(clean: Normalised, start: int, end: int) -> Piece:
    text = " ".join(encodable(clean.text[start:end]).split())
    return Piece(text, *clean.original(start, end), (start, end))


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def encodable(text: str) -> str:
    """Without halves of surrogate pairs, which UTF-8 cannot hold. Its length is the same."""
    return _SURROGATE.sub("\ufffd", text)


def stripped(text: str, start: int, end: int) -> Range:
    inner = text[start:end]
    return end - len(inner.lstrip()), start + len(inner.rstrip())


def _unless(stays_whole: Callable[[str], bool], cutter: Cutter) -> Cutter:
    def cut(text: str, whole: Range, language: str) -> list[Range]:
        parts = cutter(text, whole, language)
        return [whole] if parts != [whole] and stays_whole(text[slice(*whole)]) else parts

    return cut


def _in_windows(text: str, paragraph: Range, language: str) -> Iterator[Range]:
    """A long paragraph's sentences. A window's last one may go on, so it opens the next."""
    start, end = paragraph
    while end - start > _WINDOW:
        stop = start + _WINDOW
        found = _sentences(text, (start, stop), language)
        goes_on = bool(found) and found[-1][0] > start
        start = found.pop()[0] if goes_on else stop
        yield from found
    if text[start:end].strip():
        yield stripped(text, start, end)


def _pieces(text: str, whole: Range, language: str, cutters: tuple[Cutter, ...]) -> Iterator[Range]:
    """Cuts until no piece would be cut again, so that an excerpt stays whole when it is moved."""
    pending = [whole]
    while pending:
        piece = pending.pop()
        cuts = (cutter(text, piece, language) for cutter in cutters)
        if parts := next((parts for parts in cuts if parts != [piece]), None):
            pending += reversed(parts)
        else:
            yield piece


def _sentences(text: str, piece: Range, language: str) -> list[Range]:
    found = sentencex.get_sentence_boundaries(language, _ODD_SPACE.sub(" ", text[slice(*piece)]))
    cuts = (piece[0] + sentence["start_index"] for sentence in found[1:])
    edges = [piece[0], *(at for at in cuts if not _WITHIN_A_NAME.match(text, at)), piece[1]]
    ranges = (stripped(text, *pair) for pair in itertools.pairwise(edges))
    return [(start, end) for start, end in ranges if start < end]


def _parts(text: str, piece: Range, language: str) -> list[Range]:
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
    return ranges if len(ranges) > 1 else [piece]
