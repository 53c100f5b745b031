"""Cuts a text into words, each with its character range in the untouched text."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import regex

from educe_jax.config.settings import Settings
from educe_jax.data.replies import without_quoted
from educe_jax.runtime.text.normalising import Normalised, normalise

# Scripts written without spaces: each character is a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{UNSPACED}]]"
_PATTERN = r"{letter}+(?:['’][tT]\b)?|['’](?i:s|re|ve|ll|d|m)\b|{other}"
# \X takes a whole emoji sequence. Format characters, such as a byte-order mark, are no words.
_ANY_WORD = regex.compile(
    _PATTERN.format(letter=_LETTER, other=r"(?![\s\p{Cc}\p{Cf}\p{Cs}])\X"), regex.V1
)
_SPACED_WORD = regex.compile(rf"[{UNSPACED}][{UNSPACED}\p{{M}}]*|{_ANY_WORD.pattern}", regex.V1)
_SPACED_OUT = regex.compile(rf"[{UNSPACED}] [{UNSPACED}]{{1,4}} [{UNSPACED}]")
_TURKISH = re.compile("[ıİğĞşŞ]")
_ASCII_WORD = re.compile(_PATTERN.format(letter=r"\w", other="[!-~]"), re.ASCII)  # 3 times as fast.


def normal_form(word: str) -> str:
    """The spelling that a word is looked up by: lower case, with its accents composed."""
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def split_words(text: str) -> list[str]:
    """The normal forms of all words and punctuation marks."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return [normal_form(word) for word in _ANY_WORD.findall(text)]


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Leaves out the `ignored` words and `hidden` phrases. `words` and `spans` match one to one.

    One that `normalises` also reads through markup, lowers Turkish capitals as Turkish does, and
    keeps the words of a Chinese or Japanese text that has been cut into words already.
    """

    ignored: frozenset[str] = frozenset()
    normalises: bool = False
    hidden: re.Pattern[str] | None = None
    drops_quoted: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Tokenizer":
        """Takes resolved settings. A model of format 1 has `normalise_text` unset, and so off."""
        drops_quoted = settings.quoted_replies == "drop"
        if not settings.normalise_text:
            ignored = frozenset(split_words(settings.ignore_words.replace(",", " ")))
            return cls(ignored, drops_quoted=drops_quoted)
        entries = [cls(normalises=True).words(entry) for entry in settings.ignore_words.split(",")]
        phrases = [
            rf"(?<![a-z\d]){_phrase(words)}(?![a-z\d])" for words in entries if len(words) > 1
        ]
        hidden = re.compile("|".join(phrases), re.IGNORECASE) if phrases else None
        ignored = frozenset(words[0] for words in entries if len(words) == 1)
        return cls(ignored, True, hidden, drops_quoted)

    def message(self, text: str) -> str:
        """The part of a text that is to be read, with every character in its place."""
        return without_quoted(text) if self.drops_quoted else text

    def clean(self, text: str) -> Normalised:
        text = self.message(text)
        return normalise(text) if self.normalises else Normalised(text)

    def words(self, text: str) -> list[str]:
        return self.plain_words(self.clean(text).text)

    def plain_words(self, clean: str) -> list[str]:
        """The words of a text that has been through `clean`."""
        ready, pattern = self._ready(clean)
        if pattern is _ASCII_WORD:
            words = pattern.findall(ready.lower())
        else:
            words = list(map(normal_form, pattern.findall(ready)))
        return [word for word in words if word not in self.ignored] if self.ignored else words

    def spans(self, text: str, limit: int | None = None) -> list[tuple[int, int]]:
        """The half-open character ranges of the first `limit` words."""
        clean = self.clean(text)
        ranges = itertools.islice(self.plain_spans(clean.text), limit)
        return [clean.original(*span) for span in ranges]

    def plain_spans(self, clean: str) -> Iterator[tuple[int, int]]:
        ready, pattern = self._ready(clean)
        matches = pattern.finditer(ready)
        if self.ignored:
            matches = (match for match in matches if normal_form(match[0]) not in self.ignored)
        return (match.span() for match in matches)

    def without_ignored(self, clean: str) -> str:
        if not (self.ignored or self.hidden):
            return clean
        kept, last = [], 0
        for start, end in self.plain_spans(clean):
            kept += [" " * (start > last), clean[start:end]]
            last = end
        return "".join(kept).strip()

    def _ready(self, clean: str) -> tuple[str, Any]:
        """The text to cut, with every character in its place, and the pattern of its words."""
        if self.normalises and not clean.isascii() and _TURKISH.search(clean):
            clean = clean.replace("I", "ı").replace("İ", "i")
        if self.hidden:
            clean = self.hidden.sub(lambda match: " " * len(match[0]), clean)
        if clean.isascii():
            return clean, _ASCII_WORD
        return clean, _SPACED_WORD if self.normalises and _SPACED_OUT.search(clean) else _ANY_WORD


def _phrase(words: list[str]) -> str:
    return r"\s*".join(re.escape(word).replace("'", "['’]") for word in words)
