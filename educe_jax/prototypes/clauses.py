"""Cuts a sentence where a new statement starts. The joining word belongs to neither clause.

The parsers that find clauses need PyTorch or a model for each language, so `grammar` has a short
table instead. A language that is not in it keeps whole sentences.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from educe_jax.features.normalising import Normalised
from educe_jax.features.sentences import splitting
from educe_jax.features.sentences.splitting import Piece, Range
from educe_jax.prototypes.grammar import GRAMMARS

_WORD = regex.compile(r"\p{L}[\w'’-]*")
_READABLE = regex.compile(r"[\p{L}\p{Extended_Pictographic}]")


class _Rule(NamedTuple):
    """Cuts at `gap` if what stands before and after it both pass."""

    gap: regex.Pattern
    before: Callable[[str], object]
    after: Callable[[str], object]


def split(
    clean: Normalised, max_words: int, language_of: Callable[[str], str]
) -> tuple[list[Piece], bool]:
    """A text's clauses, and whether any were left unread. Bare numbers and marks are none."""
    pieces, is_cut = splitting.split(clean, max_words, language_of, (_halves,))
    return [piece for piece in pieces if _READABLE.search(piece.text)], is_cut


def _halves(text: str, piece: Range, language: str) -> list[Range]:
    """The sentence cut once, at the surest place, or else whole."""
    first, sentence = piece[0], text[slice(*piece)]
    for start, end in _gaps(sentence, language):
        before = sentence[:start]
        if before.count("(") <= before.count(")"):
            halves = (first, first + start), (first + end, piece[1])
            return [splitting.stripped(text, *half) for half in halves]
    return [piece]


def _gaps(sentence: str, language: str) -> Iterator[Range]:
    for rule in _rules(language):
        for gap in rule.gap.finditer(sentence):
            if rule.before(sentence[: gap.start()]) and rule.after(sentence[gap.end() :]):
                yield gap.span()


@functools.cache
def _rules(language: str) -> list[_Rule]:
    if language not in GRAMMARS:
        return []
    contrast, after_comma, concession, link, article, pronoun, verb, reporting = (
        rf"\b(?:{words or '(?!)'})\b" for words in GRAMMARS[language]
    )
    pattern = functools.partial(regex.compile, flags=regex.IGNORECASE | regex.DOTALL)
    has_verb = pattern(rf"{verb}|^{pronoun}\s+\w").search
    # "The staff were", "we left" and "prices are", but not "the rice" or "was slow".
    opens_statement = pattern(
        rf"(?:{pronoun}(?<!this|that)[\s'’]+\w|(?!{verb}|wh|if\b)(?:[\w'’-]+\s+){{1,4}}{verb})"
    ).match
    is_conditional = pattern(r"(?:if|when|after|as|since|once|because)\b").match

    def words(least: int, most: int = 999) -> Callable[[str], bool]:
        return lambda part: least <= len(_WORD.findall(part)) <= most

    def is_statement(part: str) -> bool:
        """Not one that ends in the first half of a subject: as "I think the food" does."""
        ends_in_subject = pattern(rf"(?:{link}|,|{reporting})\s+(?:{article}\s+)?[\w-]+$").search(
            part
        )
        return bool(has_verb(part) and words(3)(part) and not ends_in_subject)

    def is_remark(part: str) -> bool:
        """As each half of "Great food, terrible service" is."""
        is_plain = not (has_verb(part) or pattern(rf",|{link}").search(part) or part.istitle())
        return is_plain and words(2, 3)(part)

    def is_followed_by_more(part: str) -> bool:
        return is_remark(pattern(rf",|{link}").split(part)[0])

    joined = rf"[,;]?\s+(?:{link}\s+)?{contrast}|[,;]\s+{after_comma}"
    return [
        _Rule(pattern(rf"(?<![\s,;])\s?(?:{joined})\s*,?\s*"), words(2), words(2)),
        _Rule(pattern(r"(?<!\s)\s?;\s+"), words(2), words(2)),
        _Rule(pattern(r"(?<!\s)(?:\s+(?:-+|[–—])\s+|—)"), words(3), words(3)),
        _Rule(pattern(r"(?<![\s.])\s?(?:\.{2,}+|…)\s*"), words(2), words(2)),
        _Rule(pattern(r"\s?,\s+"), pattern(rf"{concession}(?:\s+\S+){{2}}").match, opens_statement),
        _Rule(
            pattern(rf"(?<![\s,])(?:\s?,\s+(?:{link}\s+)?|\s+{link}\s+)"),
            lambda part: is_statement(part) and not is_conditional(part),
            lambda part: opens_statement(part) and words(3)(part),
        ),
        _Rule(pattern(r"\s?,\s+"), is_remark, is_followed_by_more),
    ]
