"""Names a concept with a short sentence of its own, or with up to four phrases that recur in it.

The names are chosen together, so that each excerpt is nearer to its own concept's than to others.
"""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float

from educe_jax.legacy.clustering import Vectors, unit
from educe_jax.legacy.phrases import (
    MAX_CHARACTERS,
    MAX_WORDS,
    key_phrases,
    typical_sentences,
    words_of,
)
from educe_jax.legacy.reader import SentenceReader

_PHRASES, _LISTS, _SENTENCES = 14, 8, 12  # Candidates for each concept.
_JUDGED_PER_CONCEPT = 200
_TEMPERATURE = 0.05
_COMMONNESS = 0.06  # The cosine that a phrase may lose for being e times as common.
_LIKE_MOST = 0.42  # The cosine that a sentence needs with half of the excerpts, to name them.
_LEANING = 0.25  # The cosine that a phrase of a mixed concept may lose for leaning its way.
_NARROW = 0.6  # The mean cosine of two excerpts.
_FLUENT = 0.6
_SENTENCE_BONUS = 0.6  # Nats an excerpt, for each unit of fluency above _FLUENT.
_SAME_MEANING = 0.9  # The cosine of two names.


def name(
    excerpts: Sequence[Sequence[str]],
    reader: SentenceReader,
    given: Sequence[str],
    tones: Vectors,
) -> tuple[tuple[str, ...], list[list[str]]]:
    """Each concept's name and key phrases, from its excerpts. The first keep the `given` names.

    Where a concept's excerpts share a leaning but hardly a topic, its row of `tones` is that
    leaning, and it is named by words that lean so. The other rows are zero.
    """

    sampled = [own[:_JUDGED_PER_CONCEPT] for own in excerpts]
    encode = (
        reader.vectors if _is_narrow(reader.embed([*itertools.chain(*sampled)])) else reader.embed
    )

    def embed(groups: Sequence[Collection[str]]) -> list[Vectors]:
        vectors = unit(encode([*itertools.chain(*groups)]).astype(np.float32))
        return np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])

    phrases = key_phrases(excerpts)
    judged = embed(sampled)
    topics = unit(np.array([own.sum(0) for own in judged]))
    judged = [own if len(own) else 0 * topics[:1] for own in judged]  # A seed may have no excerpt.
    typical = typical_sentences(excerpts)
    candidates, bonuses, keywords = [], [], []
    for at, (parts, wholes) in enumerate(zip(embed(phrases), embed(typical), strict=True)):
        order = np.argsort(-_margins(wholes, topics, at))
        speaks_for_most = np.median(wholes @ judged[at].T, axis=1) >= _LIKE_MOST
        central = np.array(list(typical[at]))[order[speaks_for_most[order]]]
        # Both what a phrase means, and how often it recurs.
        commonness = _COMMONNESS * np.log(list(phrases[at].values()))
        commonness += _LEANING * _leanings(phrases[at], reader, tones[at])
        best = np.argsort(-commonness - _margins(parts, topics, at))[
            : 5 if tones[at].any() else _PHRASES
        ]
        keywords.append([list(phrases[at])[i] for i in best])
        lists = _best_lists(keywords[at], parts[best], commonness[best], topics, at)
        own = [*central[:_SENTENCES].tolist(), *lists]
        candidates.append([given[at]] if at < len(given) else own or [_opening(excerpts[at])])
        fluency = np.array([typical[at].get(name, _FLUENT) for name in candidates[at]])
        bonuses.append(_SENTENCE_BONUS * (fluency - _FLUENT))
    chosen = _choose(embed(candidates), bonuses, judged)
    return _distinct([own[at] for own, at in zip(candidates, chosen, strict=True)]), keywords


def _is_narrow(vectors: Vectors) -> bool:
    """Whether any two are alike, as E5's are. Their cosines then say little until centred."""
    total = unit(vectors.astype(np.float32)).sum(0)
    return bool(total @ total > _NARROW * len(vectors) ** 2)


def _leanings(phrases: Collection[str], reader: SentenceReader, tone: np.ndarray) -> np.ndarray:
    """How far each phrase leans this way, with 1 for the farthest."""
    if not tone.any():
        return np.zeros(len(phrases))
    words = (reader.tokenizer.words(phrase) for phrase in phrases)
    leanings = np.array([(reader.scorer.of_words(own) @ tone).sum() for own in words])
    return leanings / (leanings.max(initial=0) or 1)


def _margins(vectors: Vectors, topics: Vectors, own: int) -> Float[np.ndarray, " vectors"]:
    """Near this concept's topic, and not so near to the next."""
    cosines = vectors @ topics.T
    return cosines[:, own] - np.delete(cosines, own, axis=1).max(1, initial=0) / 2


def _best_lists(
    phrases: Sequence[str], vectors: Vectors, commonness: np.ndarray, topics: Vectors, own: int
) -> list[str]:
    """Lists of phrases with no word twice. The sum of their vectors stands in for a list's own."""
    stems = [{*map(_stem, words_of(phrase))} for phrase in phrases]
    lists: list[str] = []
    for size in (4, 3, 2, 1):
        fitting = [
            list(some)
            for some in itertools.combinations(range(len(phrases)), size)
            if not any(stems[a] & stems[b] for a, b in itertools.combinations(some, 2))
            and len(", ".join(phrases[at] for at in some).split()) <= MAX_WORDS
            and sum(len(phrases[at]) + 2 for at in some) <= MAX_CHARACTERS
        ]
        if fitting and (size > 1 or not lists):
            margins = _margins(unit(vectors[fitting].sum(1)), topics, own)
            best = np.argsort(-margins - commonness[fitting].mean(1))[: _LISTS if size > 2 else 3]
            lists += [", ".join(phrases[at] for at in fitting[i]) for i in best]
    return lists


def _stem(word: str) -> str:
    """Shorter outside the Latin script, where endings reach further into a word."""
    return word[: 4 if word[0] < "\u0250" else 3]


def _opening(excerpts: Sequence[str]) -> str:
    words = words_of(excerpts[0]) if excerpts else []
    return (
        " ".join(words[: MAX_WORDS - 1])[:MAX_CHARACTERS]
        if any(map(str.isalpha, words))
        else "other"
    )


def _choose(
    vectors: Sequence[Vectors],
    bonuses: Sequence[np.ndarray],
    judged: Sequence[Vectors],
) -> list[int]:
    """In turn, each name that most raises the sum over excerpts of log softmax(cosines)[own]."""
    excerpts = np.concatenate(judged)
    concept_of = np.repeat(np.arange(len(judged)), [len(own) for own in judged])
    chosen, names = [0] * len(judged), np.array([own[0] for own in vectors])
    odds = np.exp(excerpts @ names.T / _TEMPERATURE, dtype=float)
    total = odds.sum(1)
    for at in list(range(len(judged))) * 3:
        cosines = excerpts @ vectors[at].T / _TEMPERATURE
        others = np.maximum(total - odds[:, at], 1e-9)
        gain = cosines[concept_of == at].sum(0) - np.log(others[:, None] + np.exp(cosines)).sum(0)
        is_taken = (vectors[at] @ np.delete(names, at, axis=0).T > _SAME_MEANING).any(1)
        chosen[at] = int(np.argmax(gain + len(judged[at]) * bonuses[at] - 1e6 * is_taken))
        names[at], odds[:, at] = vectors[at][chosen[at]], np.exp(cosines[:, chosen[at]])
        total = others + odds[:, at]
    return chosen


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """For the rare concept that had no candidate of its own."""
    folded = [name.casefold() for name in names]
    repeats = (folded[:at].count(name) for at, name in enumerate(folded))
    return tuple(f"{name}-{n + 1}" if n else name for name, n in zip(names, repeats, strict=True))
