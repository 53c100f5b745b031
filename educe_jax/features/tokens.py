"""Cuts a text into words, each with its character range in the untouched text."""

import dataclasses
import itertools
import re
import unicodedata

import regex

# Scripts written without spaces: each character is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]"
_PATTERN = r"{letter}+(?:['’][tT]\b)?|['’](?i:s|re|ve|ll|d|m)\b|{other}"
# \X takes a whole emoji sequence. Format characters, such as a byte-order mark, are no words.
_ANY_WORD = regex.compile(
    _PATTERN.format(letter=_LETTER, other=r"(?![\s\p{Cc}\p{Cf}\p{Cs}])\X"), regex.V1
)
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
    """Leaves out the `ignored` words. `words` and `spans` correspond one to one."""

    ignored: frozenset[str] = frozenset()

    @classmethod
    def ignoring(cls, listed: str) -> "Tokenizer":
        return cls(frozenset(split_words(listed.replace(",", " "))))

    def words(self, text: str) -> list[str]:
        words = split_words(text)
        return [word for word in words if word not in self.ignored] if self.ignored else words

    def spans(self, text: str, limit: int | None = None) -> list[tuple[int, int]]:
        """The half-open character ranges of the first `limit` words."""
        matches = (_ASCII_WORD if text.isascii() else _ANY_WORD).finditer(text)
        if self.ignored:
            matches = (match for match in matches if normal_form(match[0]) not in self.ignored)
        return [match.span() for match in itertools.islice(matches, limit)]
