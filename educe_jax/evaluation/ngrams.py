"""TF-IDF weights of word 1-2-grams and character 2-5-grams, as a product of sparse matrices.

A text's character n-grams are those of its words. So they are found once for each distinct word,
and the matrix of texts by character n-grams, which would take gigabytes, is never held whole.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import norm
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

_HASHES = 2**22
_LONGEST_WORD = 40  # Past this it is a code or a link.
_WORDS_PER_BLOCK = 100_000

PerText = Float[np.ndarray, "texts columns"]


@dataclasses.dataclass(frozen=True)
class Ngrams:
    """Each text is a row of `terms` beside a row of `words @ spellings`, both of unit length."""

    terms: sparse.csr_array
    words: sparse.csr_array
    spellings: sparse.csr_array

    def __getitem__(self, rows: slice) -> "Ngrams":
        return Ngrams(self.terms[rows], self.words[rows], self.spellings)

    def similarities(self, others: "Ngrams", amounts: PerText) -> PerText:
        """`X @ Y.T @ amounts`, where X has these texts' rows and Y the others'."""
        by_ngram = self.spellings.T @ (others.words.T @ amounts)
        return self.terms @ (others.terms.T @ amounts) + self.words @ (self.spellings @ by_ngram)


def tfidf(texts: Sequence[str], known: int, split: Callable[[str], list[str]]) -> Ngrams:
    """Only the first `known` texts decide which n-grams count, and how much."""
    # The last text is for scikit-learn, which refuses an empty vocabulary.
    counter = CountVectorizer(analyzer=split, dtype=np.float32)
    words = sparse.csr_array(counter.fit_transform([*texts, "_"]))[:-1]
    vocabulary = [word[:_LONGEST_WORD] for word in counter.get_feature_names_out()]
    spellings = _hashed(vocabulary, analyzer="char_wb", ngram_range=(2, 5))
    pairs = _hashed(texts, analyzer=lambda text: word_pairs(split(text)))
    terms = sparse.hstack([words, pairs], "csr")
    del pairs
    for counts in (words, terms):
        counts.data[:] = 1 + np.log(counts.data)
    terms.data *= _idf(_blocks(terms[:known]), known, terms.shape[1], 1)[terms.indices]
    # Counts of character n-grams cannot be damped, so those of nearly every text get no floor.
    spelt = (block @ spellings for block in _blocks(words[:known]))
    spellings.data *= _idf(spelt, known, spellings.shape[1], 0)[spellings.indices]
    _normalise(terms, _blocks(terms))
    _normalise(words, (block @ spellings for block in _blocks(words)))
    return Ngrams(terms, words, spellings)


def word_pairs(words: list[str]) -> list[str]:
    return list(map(" ".join, itertools.pairwise(words)))


def _hashed(texts: Sequence[str], **analysis: object) -> sparse.csr_array:
    """Counts, with a column for each hash that occurs."""
    hasher = HashingVectorizer(
        n_features=_HASHES, alternate_sign=False, norm=None, dtype=np.float32, **analysis
    )
    counts, used = hasher.transform(texts), np.zeros(_HASHES, bool)
    used[counts.indices] = True
    columns = np.cumsum(used, dtype=np.int32)[counts.indices] - 1
    return sparse.csr_array((counts.data, columns, counts.indptr), (len(texts), used.sum()))


def _blocks(matrix: sparse.csr_array) -> Iterator[sparse.csr_array]:
    step = max(_WORDS_PER_BLOCK * matrix.shape[0] // max(matrix.nnz, 1), 1)
    return (matrix[start : start + step] for start in range(0, matrix.shape[0], step))


def _idf(blocks: Iterator[sparse.csr_array], texts: int, width: int, floor: float) -> np.ndarray:
    """Each column's inverse document frequency; 0 for one that no text has."""
    having = sum((np.bincount(block.indices, minlength=width) for block in blocks), np.zeros(width))
    return ((having > 0) * (floor + np.log((1 + texts) / (1 + having)))).astype(np.float32)


def _normalise(matrix: sparse.csr_array, blocks: Iterator[sparse.csr_array]) -> None:
    """Divides each row, in place, by the length of that row of the blocks."""
    lengths = np.concatenate([norm(block, axis=1) for block in blocks])
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
