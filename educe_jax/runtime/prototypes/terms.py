"""A clause's terms: its words, their stems, and its pairs of neighbouring words."""

import array
import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

# The most terms of a clause, which has up to 60 words, and of a passage, with up to twice that.
CLAUSE_TERMS, PASSAGE_TERMS = 192, 384
_STEM_LETTERS = 4

Words = Sequence[str]


class Terms(NamedTuple):
    """Clauses by terms, as the parts of a sparse matrix. An exported model runs without SciPy."""

    weights: Float[np.ndarray, " entries"]
    ids: Int[np.ndarray, " entries"]
    starts: Int[np.ndarray, " clauses+1"]
    vocabulary: int


def terms_by_word(words: Words) -> list[list[str]]:
    """For each word, the terms that end in it. The first word's pair says that it is first."""
    return [
        [word, f"{before} {word}", *([word[:_STEM_LETTERS] + "-"] * (len(word) >= _STEM_LETTERS))]
        for before, word in itertools.pairwise(["", *words])
    ]


def terms_of(words: Words, most: int) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(terms_by_word(words))))[:most]


@dataclasses.dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms of at least two training clauses, with inverse document frequencies of mean 1."""

    terms: Sequence[str]
    idf: Float[np.ndarray, " terms"]

    @classmethod
    def of(cls, clauses: Sequence[Words], most: int) -> Self:
        counts = collections.Counter(t for words in clauses for t in terms_of(words, PASSAGE_TERMS))
        kept = {term: count for term, count in counts.most_common(most) if count > 1}
        uses = np.array(list(kept.values()), float)
        idf = np.log(len(clauses) / uses) + 1
        return cls(list(kept), (idf * uses.sum() / max(idf @ uses, 1)).astype(np.float32))

    @functools.cached_property
    def columns(self) -> Mapping[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def weigh(self, clauses: Iterable[Words], most: int = CLAUSE_TERMS) -> Terms:
        """Clauses by terms: a term's idf, over the root of the clause's number of terms."""
        ids, ends, roots = array.array("i"), [0], []
        for terms in (terms_of(words, most) for words in clauses):
            ids.extend(self.columns[term] for term in terms if term in self.columns)
            ends.append(len(ids))
            roots.append(math.sqrt(len(terms)))
        columns = np.frombuffer(ids, np.int32)
        weights = self.idf[columns] / np.repeat(np.array(roots, np.float32), np.diff(ends))
        return Terms(weights, columns, np.array(ends, np.int32), max(len(self.terms), 1))
