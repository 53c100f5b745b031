"""Finds the things that people name, from the small words around them, and names topics by them."""

import collections
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from jaxtyping import Bool, Int

from educe_jax.runtime.prototypes.grammar import (
    ADJECTIVES,
    BLAME,
    COPULAS,
    EMPTY_WORDS,
    GRAMMARS,
    PRAISE,
    PREPOSITIONS,
    Grammar,
    small_words,
)
from educe_jax.runtime.text.tokens import UNSPACED

# An address or a handle is one token, and no word.
_TOKEN = regex.compile(
    rf"[{UNSPACED}]|(?<!\S)[^\s@]*+@\S+|\w+://\S+|#\w+|[\w--[{UNSPACED}]]+(?:[-.'’&]\w+)*|\S",
    regex.V1,
)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:-\p{L}+)?")
_ADJECTIVE = regex.compile(f"{ADJECTIVES}|{PRAISE}|{BLAME}")
_HANDLE = regex.compile(r"\B@(\w+)")
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]").match
# A noun is likely one in this share of its uses as a head, and surely one in that share of all.
_LIKELY, _SURELY = 0.3, 0.06
_PROPER = 0.7  # The share of its uses with a capital. Headlines give one to any word.

_MOST_NOUNS, _KEYWORDS = 3, 10
_WORTH_NAMING = 0.15  # A further noun must add this share to the excerpts that the name covers.
_STEM_LETTERS = 5


class Phrase(NamedTuple):
    """One word of content, or two, and the excerpts that hold it."""

    words: tuple[str, ...]  # In lower case.
    written: str
    rows: Int[np.ndarray, " rows"]
    is_noun: bool
    is_proper: bool  # It names a firm, a person or a place.


class _Use(NamedTuple):
    row: int
    written: str
    is_head: bool  # Of its run of words of content.
    is_likely_noun: bool
    is_surely_noun: bool  # "My card expires" is likely, and "the card" and "card is" are sure.
    is_capitalised: bool | None  # None where any word would be.


def phrases(
    excerpts: Sequence[str], text_of: Int[np.ndarray, " rows"], language: str, fewest: int
) -> list[Phrase]:
    """Those that at least `fewest` texts use, the commonest first."""
    uses = collections.defaultdict(list)
    for row, excerpt in enumerate(excerpts):
        for words, use in _uses(row, excerpt, language):
            uses[words].append(use)
    handles = {word.lower() for text in excerpts for word in _HANDLE.findall(text)}
    found = [
        _phrase(words, of_phrase, handles)
        for words, of_phrase in uses.items()
        if len(of_phrase) >= fewest and len({text_of[use.row] for use in of_phrase}) >= fewest
    ]
    return sorted(found, key=lambda phrase: (-len(phrase.rows), phrase.words))


def things(found: Sequence[Phrase]) -> list[Phrase]:
    """The common nouns. A pair such as "wine list" replaces a last word that is seldom alone."""
    single = {phrase.words[0]: phrase for phrase in found if len(phrase.words) == 1}
    nouns, replaced = [], set()
    for phrase in found:
        parts = [single[word] for word in phrase.words if word in single]
        is_neutral = not (any(map(_ADJECTIVE.fullmatch, phrase.words)) or phrase.is_proper)
        if not (phrase.is_noun and is_neutral) or any(part.is_proper for part in parts):
            continue
        bound = [part.words for part in parts if 2 * len(phrase.rows) > len(part.rows)]
        if len(phrase.words) == 1 or not parts:
            nouns.append(phrase)
        elif bound:
            nouns.append(phrase)
            replaced.update(set(bound) & {phrase.words[-1:]})
    return [noun for noun in nouns if noun.words not in replaced]


def proper_names(texts: Sequence[str], language: str, fewest: int) -> list[str]:
    """The handles and capitalised words that at least `fewest` texts use, the commonest first."""
    handles = (set(map(str.lower, _HANDLE.findall(text))) for text in texts)
    counts = collections.Counter(f"@{handle}" for of_text in handles for handle in of_text)
    for phrase in phrases(texts, np.arange(len(texts)), language, fewest):
        if phrase.is_proper and len(phrase.words) == 1:
            counts[phrase.written] = len(phrase.rows)
    return [name for name, count in counts.most_common() if count >= fewest]


def _phrase(words: tuple[str, ...], uses: list[_Use], handles: set[str]) -> Phrase:
    spellings = collections.Counter(use.written for use in uses)
    common = (form for form, count in spellings.items() if 3 * count >= max(spellings.values()))
    capitals = [use.is_capitalised for use in uses if use.is_capitalised is not None]
    return Phrase(
        words,
        min(common, key=lambda form: sum(map(str.isupper, form))),  # Headlines add capitals.
        np.unique([use.row for use in uses]),
        sum(use.is_likely_noun for use in uses) >= _LIKELY * sum(use.is_head for use in uses)
        and sum(use.is_surely_noun for use in uses) >= _SURELY * len(uses),
        sum(capitals) > _PROPER * len(capitals) or "".join(words) in handles,
    )


def _uses(row: int, excerpt: str, language: str) -> Iterator[tuple[tuple[str, ...], _Use]]:
    """A run of words of content ends in a noun if an article opens it, or a verb follows it."""
    tokens = ["", *_TOKEN.findall(excerpt), ""]
    kinds = [_kind(token.lower(), language) for token in tokens]
    grammar, at = GRAMMARS.get(language, Grammar("")), 0
    for kind, run in itertools.groupby(kinds):
        first, at = at, at + len(list(run))
        if kind != "content":
            continue
        has_article = kinds[first - 1] == "article"
        before = tokens[first - 1].lower()
        longest = 2 if before in ("a", "an") else 1
        is_sure = (
            has_article and at - first <= longest or kinds[at] == "verb" or not grammar.articles
        )
        # A noun such as "oil" takes no article.
        is_sure |= before == "of" and at - first == 1
        is_likely = is_sure or (has_article or before in PREPOSITIONS) and at - first <= 3
        for last in range(first, at):
            is_unspaced = bool(_IS_UNSPACED(tokens[last]))
            is_head = last == (at - 1 if language in COPULAS else first)
            is_head |= not grammar.articles
            for start in range(max(last - 1, first), last + (not is_unspaced)):
                phrase = tokens[start : last + 1]
                # "My PIN" is no firm.
                is_acronym = has_article and phrase[0].isupper() and before != "the"
                is_telling = start > 1 and tokens[start - 1] not in '.!?:"“' and language != "de"
                capital = phrase[0][0].isupper() and not is_acronym if is_telling else None
                written = ("" if is_unspaced else " ").join(phrase)
                yield (
                    tuple(map(str.lower, phrase)),
                    _Use(
                        row, written, is_head, is_head and is_likely, is_head and is_sure, capital
                    ),
                )


@functools.lru_cache(100_000)
def _kind(token: str, language: str) -> str:
    grammar = GRAMMARS.get(language, Grammar(""))
    for kind, words in (("article", grammar.articles), ("verb", COPULAS.get(language))):
        if words and regex.fullmatch(words, token):
            return kind
    is_word = _WORD.fullmatch(token) and (len(set(token)) > 1 or _IS_UNSPACED(token))
    is_empty = regex.fullmatch(EMPTY_WORDS.get(language, ""), token)
    return (
        "content"
        if is_word and not (is_empty or small_words(language).fullmatch(token))
        else "other"
    )


def topic_name(
    nouns: Sequence[Phrase], phrases: Sequence[Phrase], is_member: Bool[np.ndarray, " rows"]
) -> tuple[str, Bool[np.ndarray, " rows"]]:
    """The few nouns that between them stand in most of the topic's excerpts, and the rows with one.

    A noun covers all `phrases` of its stem, as "withdrawal" does "withdrew".
    """
    is_covered, chosen, candidates = np.zeros_like(is_member), list[Phrase](), list(nouns)
    while candidates and len(chosen) < _MOST_NOUNS:
        gains = [(is_member & ~is_covered)[noun.rows].sum() for noun in candidates]
        if chosen and max(gains) < max(_WORTH_NAMING * (is_member & is_covered).sum(), 2):
            break
        # A pair says more than one of its words that is a little commoner.
        lengths = np.array([len(noun.words) for noun in candidates])
        chosen.append(candidates[np.argmax(gains * lengths**0.3)])
        stems = _stems(chosen[-1])
        for twin in (phrase for phrase in phrases if stems & _stems(phrase)):
            is_covered[twin.rows] = True
        candidates = [noun for noun in candidates if not stems & _stems(noun)]
    listed = ", ".join(noun.written for noun in chosen)
    return listed if listed[1:2].isupper() else listed[0].upper() + listed[1:], is_covered


def keywords(phrases: Sequence[Phrase], concept_of: np.ndarray, concepts: int) -> list[list[str]]:
    """For each concept, the phrases with the best F1 as a sign of it. -1 stands for no concept."""
    phrases = [phrase for phrase in phrases if not phrase.is_proper]

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows[rows >= 0], minlength=concepts)

    hits = np.reshape([counts(concept_of[phrase.rows]) for phrase in phrases], (-1, concepts))
    scores = (hits - 0.5) / (hits.sum(1, keepdims=True) + counts(concept_of)).clip(1)
    ranked = np.argsort(-scores, axis=0, kind="stable")[:_KEYWORDS].T
    return [
        [phrases[at].written for at in best if hits[at, concept]]
        for concept, best in enumerate(ranked)
    ]


def _stems(phrase: Phrase) -> set[str]:
    return {word.partition("-")[0].removesuffix("s")[:_STEM_LETTERS] for word in phrase.words}
