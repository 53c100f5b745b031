"""Names a concept with a short sentence of its own, or with up to three phrases that recur in it.

The names are chosen together, so that each excerpt is nearer to its own concept's than to others.
"""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import regex
from jaxtyping import Float

from educe_jax.features.sentence_reader import SentenceReader
from educe_jax.models.prototypes.clustering import Vectors, unit

MAX_WORDS, _MAX_CHARACTERS = 8, 64

_PHRASES, _LISTS, _SENTENCES = 12, 12, 10  # Candidates for each concept.
_JUDGED_PER_CONCEPT = 120
_TEMPERATURE = 0.05
_SENTENCE_BONUS = 0.15  # Nats an excerpt. Where texts are short, a sentence reads best.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|(?:\p{{Lu}}\.){{2,}}|\p{{Extended_Pictographic}}"
    rf"|[\w--[_{_UNSPACED}]]+(?:['’&-][\w--[_{_UNSPACED}]]+)*",
    regex.V1,
)
_NO_SPACES = regex.compile(rf"[{_UNSPACED}]")
# Flags separate concepts by the first two. The rest is markup, or an aside.
_UNFIT = regex.compile(r"""[;:<>\[\]{}()|\\/#@*_=~^"“”\p{C}]|\.\.|--| - """)
# A phrase in English neither begins nor ends with one of these.
_FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being but by ca can
    could did do does for from had has have he her here him his how i i'd i'll i'm i've if in into
    is it it's its just let lrb may me might my n't of on one or our please rrb said says shall she
    should so some than that that's the their them then there there's these they this those to us
    ve was we were what what's when where which while who whose why will with wo would you you're
    your""".split()  # noqa: SIM905  As a list, it would fill a page.
)
_OPENERS = frozenset("no not too very more most so never don't doesn't didn't isn't can't".split())  # noqa: SIM905


def name(
    excerpts: Sequence[Sequence[str]], reader: SentenceReader, given: Sequence[str] = ()
) -> tuple[tuple[str, ...], list[list[str]]]:
    """Each concept's name and key phrases, from its excerpts. The first keep the `given` names."""

    def embed(groups: Sequence[Sequence[str]]) -> list[Vectors]:
        vectors = unit(reader.encoder.encode([*itertools.chain(*groups)]).astype(np.float32))
        return np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])

    phrases = key_phrases(excerpts)
    judged = embed([own[:_JUDGED_PER_CONCEPT] for own in excerpts])
    topics = unit(np.array([own.sum(0) for own in judged]))
    short = [list(dict.fromkeys(filter(None, map(_as_name, own)))) for own in excerpts]
    candidates, bonuses = [], []
    for at, (parts, wholes) in enumerate(zip(embed(phrases), embed(short), strict=True)):
        central = [short[at][i] for i in np.argsort(-_margins(wholes, topics, at))[:_SENTENCES]]
        lists = _best_lists(phrases[at], parts, topics, at)
        own = [given[at]] if at < len(given) else [*central, *lists] or [_opening(excerpts[at])]
        brevity = min(3 * len(short[at]) / max(len(excerpts[at]), 1), 1)
        candidates.append(own)
        bonuses.append(_SENTENCE_BONUS * (2 * brevity - 1) * (np.arange(len(own)) < len(central)))
    chosen = _choose(candidates, embed(candidates), bonuses, judged)
    return _distinct([own[at] for own, at in zip(candidates, chosen, strict=True)]), phrases


def key_phrases(excerpts: Sequence[Sequence[str]]) -> list[list[str]]:
    """For each concept, the phrases that are common in it and rare in the others, as written."""
    found = [[dict(_phrases(text)) for text in own] for own in excerpts]
    inside = [collections.Counter(itertools.chain(*own)) for own in found]
    everywhere = collections.Counter(itertools.chain.from_iterable(itertools.chain(*found)))
    total, chosen = sum(map(len, found)), []
    for own, counts in zip(found, inside, strict=True):
        gain = {
            key: (count - 0.5)
            * math.log(count / len(own) * (total - len(own) + 2) / (everywhere[key] - count + 1))
            * len(key) ** 0.6
            for key, count in counts.items()
            if count > 1 or (len(own) < 20 and len(key) == 1)
        }
        keys = _without_repeats(sorted(gain, key=lambda key: (-gain[key], key)), counts)
        chosen.append([_spelling(key, own) for key in itertools.islice(keys, _PHRASES)])
    return chosen


def _phrases(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Runs of a few words that no punctuation parts: in lower case, and as written."""
    words = list(_WORD.finditer(text))
    keys = [word[0].lower().replace("’", "'") for word in words]
    for first, opening in enumerate(keys):
        if opening in _FUNCTION_WORDS or opening[0].isdigit():
            continue
        is_unspaced = not opening.isascii() and bool(_NO_SPACES.match(opening))
        for last in range(first, min(first + 3 + is_unspaced, len(words))):
            if last > first and text[words[last - 1].end() : words[last].start()].strip():
                break
            closing = keys[last]
            is_scrap = len(closing) < 2 and (closing.isascii() or (is_unspaced and last == first))
            if not (is_scrap or closing in _FUNCTION_WORDS or closing in _OPENERS):
                yield tuple(keys[first : last + 1]), text[words[first].start() : words[last].end()]


def _without_repeats(
    ranked: Sequence[tuple[str, ...]], counts: collections.Counter
) -> Iterator[tuple[str, ...]]:
    """Leaves out a phrase that is hardly ever met outside a better one, or around it."""
    kept: list[tuple[str, ...]] = []
    for key in ranked:
        overlapping = (other for other in kept if set(key) & set(other))
        if not any(0.7 < counts[key] / counts[other] < 1 / 0.7 for other in overlapping):
            kept.append(key)
            yield key


def _spelling(key: tuple[str, ...], found: Sequence[dict[tuple[str, ...], str]]) -> str:
    """In lower case if it is often written so, and otherwise as it most often is."""
    written = collections.Counter(own[key] for own in found if key in own)
    commonest = written.most_common(1)[0][0]
    return commonest.lower() if written[commonest.lower()] >= written.total() / 5 else commonest


def _as_name(sentence: str) -> str | None:
    name = regex.sub(r" (?=[,.!?]|n't|'\w)", "", sentence).rstrip(" .")
    is_whole = not name.endswith((",", "-")) and name[:1].isalpha()
    least = 6 if _NO_SPACES.match(name) else 3
    is_brief = len(name) <= _MAX_CHARACTERS and least <= len(_WORD.findall(name)) <= 2 * least + 2
    return name if is_whole and is_brief and not _UNFIT.search(name) else None


def _margins(vectors: Vectors, topics: Vectors, own: int) -> Float[np.ndarray, " vectors"]:
    """Near this concept's topic, and not so near to the next."""
    cosines = vectors @ topics.T
    return cosines[:, own] - np.delete(cosines, own, axis=1).max(1, initial=0) / 2


def _best_lists(phrases: Sequence[str], vectors: Vectors, topics: Vectors, own: int) -> list[str]:
    """Lists of phrases with no word twice. The sum of their vectors stands in for a list's own."""
    stems = [{word[:5] for word in _WORD.findall(phrase.lower())} for phrase in phrases]
    for size in (3, 2, 1):
        fitting = [
            list(some)
            for some in itertools.combinations(range(len(phrases)), size)
            if not any(stems[a] & stems[b] for a, b in itertools.combinations(some, 2))
            and len(", ".join(phrases[at] for at in some).split()) <= MAX_WORDS
            and sum(len(phrases[at]) + 2 for at in some) <= _MAX_CHARACTERS
        ]
        if fitting:
            margins = _margins(unit(vectors[fitting].sum(1)), topics, own)
            best = np.argsort(np.sum(fitting, axis=1) / 300 - margins)[:_LISTS]
            return [", ".join(phrases[at] for at in fitting[i]) for i in best]
    return []


def _opening(excerpts: Sequence[str]) -> str:
    words = _WORD.findall(excerpts[0]) if excerpts else []
    return " ".join(words[: MAX_WORDS - 1])[:_MAX_CHARACTERS] if any(map(str.isalpha, words)) else "other"


def _choose(
    candidates: Sequence[Sequence[str]],
    vectors: Sequence[Vectors],
    bonuses: Sequence[np.ndarray],
    judged: Sequence[Vectors],
) -> list[int]:
    """In turn, each name that most raises the sum over excerpts of log softmax(cosines)[own]."""
    excerpts = np.concatenate(judged)
    concept_of = np.repeat(np.arange(len(judged)), [len(own) for own in judged])
    chosen = [0] * len(judged)
    odds = np.exp(excerpts @ np.array([own[0] for own in vectors]).T / _TEMPERATURE, dtype=float)
    total = odds.sum(1)
    for at in list(range(len(judged))) * 3:
        cosines = excerpts @ vectors[at].T / _TEMPERATURE
        others = np.maximum(total - odds[:, at], 1e-9)
        gain = cosines[concept_of == at].sum(0) - np.log(others[:, None] + np.exp(cosines)).sum(0)
        taken = {own[i].casefold() for own, i in zip(candidates, chosen, strict=True) if own is not candidates[at]}
        is_free = [name.casefold() not in taken for name in candidates[at]]
        chosen[at] = int(np.where(is_free, gain + len(judged[at]) * bonuses[at], -np.inf).argmax())
        odds[:, at] = np.exp(cosines[:, chosen[at]])
        total = others + odds[:, at]
    return chosen


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """For the rare concept that had no candidate of its own."""
    folded = [name.casefold() for name in names]
    repeats = (folded[:at].count(name) for at, name in enumerate(folded))
    return tuple(f"{name}-{n + 1}" if n else name for name, n in zip(names, repeats, strict=True))
