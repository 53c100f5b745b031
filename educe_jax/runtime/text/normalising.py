"""Cleans text as it arrives from the web, a PDF or a word processor, and remembers the way back.

Each step lists its edits in order. Every pattern takes time in proportion to the text's length.
"""

import bisect
import dataclasses
import html
import html.entities
import operator
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

Edit = tuple[tuple[int, int], str]  # A half-open range, and what replaces it.


def _names(listed: str) -> str:
    return "|".join(listed.split())


_ENTITY = regex.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z0-9]{2,31};)")
# Some corpora, such as AG News, have a space in place of each ampersand. Prose has a space
# after a semicolon and only one before a word, so "ticket #39; then" and "13 amp; or" stay.
_LOST = r"(?:#(?:3[4689]|133|14[5-9]|15[01]|82[0-3][0-9])|amp|lt|gt|nbsp);"
_BROKEN_ENTITY = regex.compile(rf"(?: |^)(quot;|{_LOST}(?=\S)|(?<=[ .,!?] ){_LOST}|(?<=s )#39;)")
_WORD_WITH_BACKSLASH = regex.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_ESCAPED_BREAK = regex.compile(r"(?:\\r)?\\n(?:(?![a-z])|(?<=\\n(?:\\r)?\\n))")
_BACKSLASH_FOR_SPACE = regex.compile(r"""[^\\]*[\w,.;!?'")](\\+)(?:[\w'"($][^\\{]*)?""")

# Only HTML's own names, so that "<unk>", "List<String>" and "<ann@example.com>" stay.
_BLOCK_TAGS = _names(
    "address article aside blockquote body br caption center dd details div dl dt fieldset "
    "figcaption figure footer form h[1-6] head header hr html li main nav ol option p pre section "
    "summary table tbody tfoot thead title tr ul"
)
_STYLE_TAGS = _names("b big del em font i ins mark nobr s small strike strong tt u wbr")
_OTHER_TAGS = _names(
    "a abbr audio button cite code col colgroup embed iframe img input kbd label link meta "
    "noscript object picture q script select source span style sub sup td textarea th time video "
    "[ovw]:[a-z]+"
)
# The first attribute must look like one, so that "a<b and c>d" stays.
_FIRST_ATTRIBUTE = r"[\w:-]++\s*+=|(?:async|checked|controls|disabled|hidden|nowrap|selected)\b"
_TAG = regex.compile(
    r"<(?:!--(?:(?!<!--).)*?-->|(?:!doctype|\?xml)\s[^<>]*+>"
    r"|(?P<code>script|style)\b[^<>]*+>(?:(?!<(?:script|style)\b).)*?</(?P=code)>"
    rf"|/?(?:(?P<block>{_BLOCK_TAGS})|(?P<style>{_STYLE_TAGS})|{_OTHER_TAGS})"
    rf"(?:\s++(?:{_FIRST_ATTRIBUTE})[^<>]*+|\s*+/?)>)",
    regex.IGNORECASE | regex.DOTALL,
)

_WIDE_LETTER = r"[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]"
_ODD_CHARACTER = regex.compile(
    # A joiner between emoji, and the tags that spell a region's flag, are part of a picture.
    r"(?P<unseen>(?!\u200d\p{Extended_Pictographic})"
    r"[[\p{Cf}&&\p{Default_Ignorable_Code_Point}]--[\U000e0020-\U000e007f]](?:(?<=\xad)\r?\n)?)"
    rf"|{_WIDE_LETTER}|[\ufb00-\ufb06\U0001d400-\U0001d7ff[\p{{Zs}}--[ \u1680]]]"
    # Among Chinese or Japanese words, wide punctuation is the ordinary kind.
    rf"|(?<={_WIDE_LETTER}[\uff01-\uff5e]{{0,3}})[\uff01-\uff5e]",
    regex.V1,
)
# A word with another hyphen, such as "state-of-the-art", was broken at a hyphen of its own.
_BROKEN_WORD = regex.compile(
    r"[-\u2010][ \t]*+\r?\n[ \t]*+(?<=(?<![-\p{L}\p{M}])[\p{L}\p{M}]+[-\u2010]\s+)"
    r"(?:(?=\p{Ll})|(?<=\p{Lu}[-\u2010]\s+)(?=\p{Lu}{2}))(?![\p{L}\p{M}]++-\p{L})"
)


class _Change(NamedTuple):
    """The range that an edit wrote, and the range that it replaced."""

    start: int
    end: int
    old_start: int
    old_end: int


@dataclasses.dataclass(frozen=True, slots=True)
class Normalised:
    text: str
    _steps: tuple[Sequence[_Change], ...] = ()

    def original(self, start: int, end: int) -> tuple[int, int]:
        """The shortest range of the untouched text from which `text[start:end]` came."""
        for changes in reversed(self._steps):
            first = _source(changes, start)[0]
            start, end = first, _source(changes, end - 1)[1] if end > start else first
        return start, end


def normalise(text: str) -> Normalised:
    """The text as a person would see it. Its case is kept."""
    steps = []
    for find_edits in (_entities, _broken_entities, _backslashes, _tags, _characters, _hyphens):
        if edits := list(find_edits(text)):
            text, changes = _apply(text, edits)
            steps.append(changes)
    return Normalised(text, tuple(steps))


def _apply(text: str, edits: Sequence[Edit]) -> tuple[str, list[_Change]]:
    parts, changes, copied, shift = [], [], 0, 0
    for (start, end), new in edits:
        parts += [text[copied:start], new]
        changes.append(_Change(start + shift, start + shift + len(new), start, end))
        copied, shift = end, shift + len(new) - (end - start)
    return "".join([*parts, text[copied:]]), changes


def _source(changes: Sequence[_Change], position: int) -> tuple[int, int]:
    """The range from which one character came."""
    if before := bisect.bisect_right(changes, position, key=operator.itemgetter(0)):
        change = changes[before - 1]
        if position < change.end:
            return change.old_start, change.old_end
        position += change.old_end - change.end
    return position, position + 1


def _entities(text: str) -> Iterator[Edit]:
    if "&" in text:
        for match in _ENTITY.finditer(text):
            if match[1].startswith("#") or match[1] in html.entities.html5:
                yield match.span(), html.unescape("&" + match[1])
            elif match[0].startswith("&amp;"):
                yield (match.start(), match.start(1)), "&"


def _broken_entities(text: str) -> Iterator[Edit]:
    if ";" in text:
        for match in _BROKEN_ENTITY.finditer(text):
            yield (match.start(), match.start(1)), ""
            yield match.span(1), html.unescape("&" + match[1])


def _backslashes(text: str) -> Iterator[Edit]:
    r"""Line breaks written as \n or as a bare backslash. Paths and formulas stay."""
    if "\\" in text:
        for word in _WORD_WITH_BACKSLASH.finditer(text):
            if breaks := list(_ESCAPED_BREAK.finditer(text, *word.span())):
                yield from ((match.span(), "\n") for match in breaks)
            elif match := _BACKSLASH_FOR_SPACE.fullmatch(text, *word.span()):
                yield match.span(1), " "


def _tags(text: str) -> Iterator[Edit]:
    if "<" in text:
        for match in _TAG.finditer(text):
            start, end = match.span()
            parts_words = text[start - 1 : start].strip() and text[end : end + 1].isalnum()
            gap = " " if parts_words and not match["style"] else ""
            yield (start, end), "\n" if match["block"] else gap


def _characters(text: str) -> Iterator[Edit]:
    if not text.isascii():
        for match in _ODD_CHARACTER.finditer(text):
            yield match.span(), "" if match["unseen"] else unicodedata.normalize("NFKC", match[0])


def _hyphens(text: str) -> Iterator[Edit]:
    if "\n" in text:
        for match in _BROKEN_WORD.finditer(text):
            yield match.span(), ""
