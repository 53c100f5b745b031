"""Sentences as TF-IDF weights of their words, word pairs, and the words' runs of 2 to 5 letters.

Runs of letters belong to a word, so they are counted once for each distinct word, and the matrix
of sentences by runs is only ever applied as the product of two far smaller ones.
"""

import array
import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy import sparse

_LONGEST_WORD = 40  # Letters that are read.


class Terms(NamedTuple):
    """Each row of `phrases`, and of `words @ runs`, has about unit length."""

    phrases: sparse.csr_array  # Sentences by the words and pairs of the vocabulary.
    words: sparse.csr_array  # Sentences by their own distinct words.
    runs: sparse.csr_array  # Those words by the vocabulary's runs.


@dataclasses.dataclass(frozen=True, eq=False)
class Vocabulary:
    """Terms that stand in at least two sentences. One more weight, the last, is for all others."""

    terms: Sequence[str]
    idf: Float[np.ndarray, " terms_and_one"]

    @classmethod
    def of(cls, counts: collections.Counter[str], sentences: int, most: int) -> Self:
        kept = {term: count for term, count in counts.most_common(most) if count > 1}
        idf = np.log((sentences + 1) / (np.array([*kept.values(), 1]) + 1)) + 1
        return cls(list(kept), idf.astype(np.float32))

    @functools.cached_property
    def columns(self) -> Mapping[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def weights(self, rows: Iterable[Iterable[str]]) -> tuple[sparse.csr_array, np.ndarray]:
        """The known terms' weights, and each row's squared length, unknown terms included."""
        ids, ends, unknown = array.array("i"), [0], itertools.repeat(len(self.terms))
        for terms in rows:
            ids.extend(map(self.columns.get, terms, unknown))  # type: ignore[arg-type]
            ends.append(len(ids))
        columns = np.frombuffer(ids, np.int32)
        matrix = sparse.csr_array(
            (self.idf[columns], columns, np.array(ends, np.int32)), (len(ends) - 1, len(self.idf))
        )
        row_of = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        energy = np.bincount(row_of, self.idf[columns] ** 2, len(ends) - 1)
        return matrix[:, :-1], energy.astype(np.float32)


def phrases_of(words: Sequence[str]) -> list[str]:
    """The pair that opens a sentence is marked, since "how many" there means more."""
    pairs = map(" ".join, itertools.pairwise(["^", *words]))
    return list(dict.fromkeys(itertools.chain(words, pairs)))


def runs_of(word: str) -> list[str]:
    padded = f" {word[:_LONGEST_WORD]} "
    runs = (padded[at : at + n] for n in range(2, 6) for at in range(len(padded) - n + 1))
    return list(dict.fromkeys(runs))


def vocabularies(sentences: Sequence[Sequence[str]], most: int) -> tuple[Vocabulary, Vocabulary]:
    """Of phrases, and of runs."""
    phrases = collections.Counter(itertools.chain.from_iterable(map(phrases_of, sentences)))
    runs: collections.Counter[str] = collections.Counter()
    for word in dict.fromkeys(itertools.chain.from_iterable(sentences)):
        for run in runs_of(word):
            runs[run] = min(runs[run] + phrases[word], len(sentences))
    return Vocabulary.of(phrases, len(sentences), most), Vocabulary.of(runs, len(sentences), most)


def weigh(sentences: Sequence[Sequence[str]], phrases: Vocabulary, runs: Vocabulary) -> Terms:
    by_phrase, energy = phrases.weights(map(phrases_of, sentences))
    distinct = list(dict.fromkeys(itertools.chain.from_iterable(sentences)))
    by_run, word_energy = runs.weights(map(runs_of, distinct))
    of_words = Vocabulary(distinct, np.ones(len(distinct) + 1, np.float32))
    by_word, _ = of_words.weights(map(dict.fromkeys, sentences))
    return Terms(_divided(by_phrase, energy), _divided(by_word, by_word @ word_energy), by_run)


def _divided(matrix: sparse.csr_array, energy: np.ndarray) -> sparse.csr_array:
    matrix.data /= np.repeat(np.sqrt(energy), np.diff(matrix.indptr))
    return matrix
