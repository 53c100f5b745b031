"""The phrases that recur in a concept's excerpts, and the excerpts that could serve as its name."""

import collections
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from educe_jax.legacy import function_words

MAX_WORDS, MAX_CHARACTERS = 8, 64

Key = tuple[str, ...]  # A phrase's words, in lower case.

_PHRASES = 24
_LEAST_CLOSED = 0.3  # The share of its uses in which a phrase is no part of a longer one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|(?:\p{{Lu}}\.){{2,}}|\p{{Extended_Pictographic}}|['’]s\b"
    rf"|[\w--[_{_UNSPACED}]]+(?:(?!['’]s\b)['’&-][\w--[_{_UNSPACED}]]+)*",
    regex.V1,
)
_NO_SPACES = regex.compile(rf"[{_UNSPACED}]")
_ASIDE = regex.compile(r"\([^()]{0,30}\)|\[[^\[\]]{0,30}\]|\S+(?:://|@)\S+|\b\p{Lu}\w+ -+ ")
# Flags separate concepts by the first two. The rest is markup, or an aside.
_UNFIT = regex.compile(r"""[;:<>\[\]{}()|\\/#@*_=~^"“”\p{C}]|\.\.|--| - """)


class _Use(NamedTuple):
    written: str
    opens: bool  # No word of content stands right before it,
    closes: bool  # or right after it.


def words_of(text: str) -> list[str]:
    return [word.lower().replace("’", "'") for word in _WORD.findall(text)]


def _function_words(excerpts: Sequence[Sequence[str]]) -> function_words.FunctionWords:
    # In a script without spaces, a common character also begins words of content.
    spaced = [[words_of(_NO_SPACES.sub(" ", text)) for text in own] for own in excerpts]
    return function_words.find(spaced)


def key_phrases(excerpts: Sequence[Sequence[str]]) -> list[dict[str, int]]:
    """For each concept, the phrases that are common in it and rare in the others, with counts."""
    filler = _function_words(excerpts)
    found = [[dict(_uses(_ASIDE.sub(" | ", text), filler)) for text in own] for own in excerpts]
    everywhere = collections.Counter(itertools.chain.from_iterable(itertools.chain(*found)))
    total, chosen = sum(map(len, found)), []
    for own in found:
        uses = collections.defaultdict(list)
        for key, use in itertools.chain.from_iterable(some.items() for some in own):
            uses[key].append(use)
        gain = {
            key: _gain(len(some), len(own), everywhere[key], total) * len(key) ** 0.6
            for key, some in uses.items()
            if len(key) == 1 or (len(some) > 1 and _is_closed(some))
        }
        ranked = sorted(gain, key=lambda key: (-gain[key], key))
        recurring = [key for key in ranked if len(uses[key]) > 1 and gain[key] > 0]
        keys = _without_repeats(recurring if len(recurring) >= 4 else ranked, uses)
        chosen.append({_spelling(uses[k]): len(uses[k]) for k in itertools.islice(keys, _PHRASES)})
    return chosen


def typical_sentences(excerpts: Sequence[Sequence[str]]) -> list[dict[str, float]]:
    """Each concept's short excerpts whose words of content recur in it, with their fluency.

    Fluency is the share of an excerpt's pairs of words that stand in some other excerpt too.
    """
    words = [list(map(words_of, own)) for own in excerpts]
    pairs = collections.Counter(pair for own in words for w in own for pair in set(_pairs(w)))
    is_content, typical = _function_words(excerpts).is_content, []
    for texts, own in zip(excerpts, words, strict=True):
        counts = collections.Counter(word[:5] for some in own for word in set(some))
        least = max(2, len(own) / 30)
        typical.append(
            {
                name: sum(pairs[pair] > 1 for pair in _pairs(some)) / (len(some) + 1)
                for text, some in zip(texts, own, strict=True)
                if (name := _as_name(text))
                and all(counts[w[:5]] >= least for w in filter(is_content, some))
            }
        )
    return typical


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    return itertools.pairwise(["", *words, ""])


def _gain(count: int, excerpts: int, overall: int, total: int) -> float:
    elsewhere = (overall - count + 1) / (total - excerpts + 2)
    return (count - 0.5) * math.log(count / excerpts / elsewhere)


def _uses(text: str, filler: function_words.FunctionWords) -> Iterator[tuple[Key, _Use]]:
    """Each run of a few words that no punctuation parts."""
    words, keys = list(_WORD.finditer(text)), words_of(text)
    parted = [
        True,
        *(bool(text[a.end() : b.start()].strip()) for a, b in itertools.pairwise(words)),
    ]
    empty = [key in filler.words or key[0].isdigit() for key in keys]
    parted, empty = [*parted, True], [*empty, True]
    for first in (at for at in range(len(keys)) if not empty[at]):
        is_unspaced = not keys[first].isascii() and bool(_NO_SPACES.match(keys[first]))
        for last in range(first, min(first + 3 + is_unspaced, len(keys))):
            if last > first and (
                parted[last] or (empty[last] and keys[last] not in filler.joiners)
            ):
                break
            is_scrap = len(keys[last]) < 2 and (keys[last].isascii() or is_unspaced > last - first)
            if not (is_scrap or empty[last] or keys[last] in filler.openers):
                opens = is_unspaced or parted[first] or empty[first - 1]
                closes = is_unspaced or parted[last + 1] or empty[last + 1]
                written = text[words[first].start() : words[last].end()]
                yield tuple(keys[first : last + 1]), _Use(written, opens, closes)


def _is_closed(uses: Sequence[_Use]) -> bool:
    _, opens, closes = zip(*uses, strict=True)
    return min(sum(opens), sum(closes)) >= _LEAST_CLOSED * len(uses)


def _without_repeats(ranked: Iterable[Key], uses: dict[Key, list[_Use]]) -> Iterator[Key]:
    """Leaves out a phrase that is hardly ever met outside a better one, or around it."""
    kept: list[Key] = []
    for key in ranked:
        overlapping = (other for other in kept if set(key) & set(other))
        if not any(0.7 < len(uses[key]) / len(uses[other]) < 1 / 0.7 for other in overlapping):
            kept.append(key)
            yield key


def _spelling(uses: Sequence[_Use]) -> str:
    """In lower case if it is often written so, and otherwise as it most often is."""
    written = collections.Counter(use.written for use in uses)
    commonest = written.most_common(1)[0][0]
    return commonest.lower() if written[commonest.lower()] >= len(uses) / 5 else commonest


def _as_name(sentence: str) -> str | None:
    name = regex.sub(r" (?=[,.!?]|n't|'\w)", "", sentence).rstrip(" .")
    is_whole = not name.endswith((",", "-")) and name[:1].isalpha()
    least, most = (6, 16) if _NO_SPACES.match(name) else (3, MAX_WORDS)
    is_brief = len(name) <= MAX_CHARACTERS and least <= len(_WORD.findall(name)) <= most
    return name[0].upper() + name[1:] if is_whole and is_brief and not _UNFIT.search(name) else None
