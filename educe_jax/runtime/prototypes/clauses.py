"""Cuts a sentence where a new statement starts. The joining word belongs to neither clause.

The parsers that find clauses need PyTorch or a model for each language, so `grammar` has a short
table instead. A language that is not in it keeps whole sentences.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from educe_jax.runtime.prototypes.grammar import BLAME, COPULAS, GRAMMARS, PRAISE, small_words
from educe_jax.runtime.text import splitting
from educe_jax.runtime.text.splitting import Range

_WORD = regex.compile(r"\p{L}[\w'’-]*")
_pattern = functools.partial(regex.compile, flags=regex.IGNORECASE | regex.DOTALL)


class _Rule(NamedTuple):
    """Cuts at `gap` if what stands before and after it both pass."""

    gap: regex.Pattern
    before: Callable[[str], object]
    after: Callable[[str], object]


def statements(text: str, piece: Range, language: str) -> list[Range]:
    """The sentence cut once, at the surest place, or else whole."""
    return _halves(text, piece, _statement_rules(language))


def run_ons(text: str, piece: Range, language: str) -> list[Range]:
    """Likewise in speech that was written down without its full stops."""
    return _halves(text, piece, _run_on_rules(language))


def remarks(text: str, piece: Range, language: str) -> list[Range]:
    """Likewise where no mark or verb shows the place, as in "great food slow service"."""
    return _halves(text, piece, _remark_rules(language))


def trimmed(text: str, piece: Range, language: str) -> list[Range]:
    """Without joining words at its ends, so that deleting a neighbour leaves it as it is."""
    inner = _inside_joints(language).fullmatch(text[slice(*piece)])
    return [(piece[0] + inner.start(1), piece[0] + inner.end(1))] if inner else [piece]


def _halves(text: str, piece: Range, rules: list[_Rule]) -> list[Range]:
    first, sentence = piece[0], text[slice(*piece)]
    for start, end in _gaps(sentence, rules):
        before = sentence[:start]
        if before.count("(") <= before.count(")"):
            halves = (first, first + start), (first + end, piece[1])
            return [splitting.stripped(text, *half) for half in halves]
    return [piece]


def _gaps(sentence: str, rules: list[_Rule]) -> Iterator[Range]:
    for rule in rules:
        for gap in rule.gap.finditer(sentence):
            if rule.after(sentence[gap.end() :]) and rule.before(sentence[: gap.start()]):
                yield gap.span()


def _words(least: int, most: int = 999) -> Callable[[str], bool]:
    return lambda part: least <= len(_WORD.findall(part)) <= most


def _whole(words: str) -> str:
    return rf"\b(?:{words or '(?!)'})\b"


@functools.cache
def _statement_rules(language: str) -> list[_Rule]:
    if language not in GRAMMARS:
        return []
    contrast, after_comma, concession, link, article, pronoun, verb, reporting = map(
        _whole, GRAMMARS[language]
    )
    has_verb = _pattern(rf"{verb}|^{pronoun}\s+\w").search
    # "The staff were", "we left" and "prices are", but not "the rice" or "was slow".
    opens_statement = _pattern(
        rf"(?:{pronoun}(?<!this|that)[\s'’]+\w|(?!{verb}|wh|if\b)(?:[\w'’-]+\s+){{1,4}}{verb})"
    ).match
    is_conditional = _pattern(r"(?:if|when|after|as|since|once|because)\b").match
    ends_in_subject = _pattern(rf"(?:{link}|,|{reporting})\s+(?:{article}\s+)?[\w-]+$").search
    pause = _pattern(rf",|{link}")

    def is_statement(part: str) -> bool:
        """Not one that ends in the first half of a subject: as "I think the food" does."""
        return bool(has_verb(part) and _words(3)(part) and not ends_in_subject(part))

    def is_remark(part: str) -> bool:
        """As each half of "Great food, terrible service" is."""
        is_plain = not (has_verb(part) or pause.search(part) or part.istitle())
        return is_plain and _words(2, 3)(part)

    joined = rf"[,;]?\s+(?:{link}\s+)?{contrast}|[,;]\s+{after_comma}"
    return [
        _Rule(_pattern(rf"(?<![\s,;])\s?(?:{joined})\s*,?\s*"), _words(2), _words(2)),
        _Rule(_pattern(r"(?<!\s)\s?;\s+"), _words(2), _words(2)),
        _Rule(_pattern(r"(?<!\s)(?:\s+(?:-+|[–—])\s+|—)"), _words(3), _words(3)),
        _Rule(_pattern(r"(?<![\s.])\s?(?:\.{2,}+|…)\s*"), _words(2), _words(2)),
        _Rule(
            _pattern(r"\s?,\s+"), _pattern(rf"{concession}(?:\s+\S+){{2}}").match, opens_statement
        ),
        _Rule(
            _pattern(rf"(?<![\s,])(?:\s?,\s+(?:{link}\s+)?|\s+{link}\s+)"),
            lambda part: is_statement(part) and not is_conditional(part),
            lambda part: opens_statement(part) and _words(3)(part),
        ),
        _Rule(_pattern(r"\s?,\s+"), is_remark, lambda part: is_remark(pause.split(part)[0])),
    ]


@functools.cache
def _remark_rules(language: str) -> list[_Rule]:
    if language != "en":
        return []
    grammar = GRAMMARS[language]
    joint = _pattern(
        r"(?<![\s,])(?:\s?,\s+(?:and\s+)?"
        r"|\s+(?:and|yet|with|at|in|for|despite|in spite of|serving|(?:let down|\w+[dt]) by)\s+)"
    )
    bare = _pattern(_bare_space(language))
    rules = [_Rule(_pattern(rf"(?<![\s,]),?\s+{_whole(grammar.contrasts)},?\s+"), bool, bool)]
    for first, second in ((PRAISE, BLAME), (BLAME, PRAISE)):
        one, other = _whole(first), _whole(second)
        ends_with_one = _pattern(rf"{one}(?:\s+[\w-]+){{0,2}}$").search
        rules += [
            _Rule(joint, ends_with_one, _pattern(rf"(?:[\w-]+\s+){{0,2}}{other}").match),
            _Rule(bare, _pattern(rf"{one}\s+\w+$").search, _pattern(rf"{other}\s+\w").match),
        ]
    # Two things that are each judged, as in "good food and very friendly staff".
    judged, thing = _whole(f"{PRAISE}|{BLAME}"), rf"(?!(?:{small_words(language).pattern})\b)\w+"
    ends_judged = _pattern(
        rf"(?:{judged}\s+{thing}|{_whole(COPULAS[language])}(?:\s+\w+)?\s+{judged})$"
    )
    opens_judged = _pattern(
        rf"(?:(?:an?|the|very|\w+ly)\s+){{0,2}}{judged}\s+{thing}|the\s+{thing}\s+(?:\w+\s+)?{judged}"
    )
    pause = _pattern(r"(?<![\s,])(?:\s?,\s+(?:and\s+)?|\s+(?:and|with)\s+)")
    return [*rules, _Rule(pause, ends_judged.search, opens_judged.match)]


@functools.cache
def _run_on_rules(language: str) -> list[_Rule]:
    if language != "en":
        return []
    copula, acts_on_us = _whole(COPULAS[language]), r"\w+ed\s+(?:us|me)\b"
    is_complete = _pattern(
        rf"(?:{copula}\s+(?:\w+\s+){{0,3}}\w+(?<!ing|\bhow \w+)|{acts_on_us})$"
    ).search
    opens = _pattern(rf"(?:the|my|our)\s+(?:\w+\s+){{1,2}}(?:{copula}|{acts_on_us})").match
    return [_Rule(_pattern(rf"{_bare_space(language)}(?:and\s+)?"), is_complete, opens)]


def _bare_space(language: str) -> str:
    """One after a word of content, or after the object of a verb."""
    return rf"(?=\s)(?<=\b(?:us|me|(?!(?:{small_words(language).pattern})\s)\p{{L}}+))\s+"


@functools.cache
def _inside_joints(language: str) -> regex.Pattern:
    grammar = GRAMMARS.get(language)
    joint = _whole("|".join(filter(None, [grammar.contrasts, grammar.links])) if grammar else "")
    marks = r"[\s,;–—-]"
    return _pattern(rf"(?:{marks}|{joint}(?=[\s,]))*+(\S.*?)(?:{marks}|(?<=\s){joint})*+")
