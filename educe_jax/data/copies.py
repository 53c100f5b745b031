"""Finds repeats and near copies, which must not be scored by a model that learnt from their twin.

Two texts are near copies if they share 70% of their words, leaving aside case, punctuation,
numbers, addresses, and the words that most texts have. Copies of copies belong together too.
"""

import array
import collections
import functools
import itertools
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from jaxtyping import Int
from scipy import sparse
from scipy.sparse import csgraph

Groups = Int[np.ndarray, " texts"]

SIMILARITY = 0.7
_FEW_TEXTS = 50
_BANDS, _BAND_WIDTH = 16, 3  # Together, they find 99.9% of the pairs that just reach SIMILARITY.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([\w--[_{_UNSPACED}]]+)", regex.V1)
_UNSEEN = regex.compile(r"['’\p{Cf}\p{Variation_Selector}]|</?[a-z]+/?>|&#?\w+;")
_ADDRESS = regex.compile(r"(https?://|www\.|[a-z\d.+-]{0,64}@)[!-~]+")
_NUMBER = regex.compile(r"\d.*|(\D*\d){3}.*")  # Also an id such as AB123.


def exact(texts: Sequence[str]) -> Groups:
    """Equal numbers for texts that differ by case and spacing at most, in alphabetical order."""
    spellings = np.array([" ".join(text.casefold().split()) for text in texts], object)
    return np.unique(spellings, return_inverse=True)[1]


def near(texts: Sequence[str]) -> Groups:
    """Equal numbers for near copies. Where there are none, the numbers are those of `exact`."""
    repeats = exact(texts)
    if not len(texts):
        return repeats
    distinct = [texts[row] for row in np.unique(repeats, return_index=True)[1]]
    words, alike = _word_sets(distinct)
    return in_order_of_appearance(_families(words)[alike])[repeats]


def linked(first: Groups, second: Groups) -> Groups:
    """Equal numbers for texts that are together in either, or are linked by a chain of such."""
    count = len(first)
    links = sparse.coo_array((np.ones(count, bool), (first, count + second)), (2 * count,) * 2)
    return in_order_of_appearance(csgraph.connected_components(links, directed=False)[1][first])


def in_order_of_appearance(groups: Groups) -> Groups:
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _word_sets(texts: Sequence[str]) -> tuple[sparse.csr_array, Groups]:
    """A row for each distinct set of words, and each text's row."""
    id_of: dict[str, int] = collections.defaultdict(lambda: len(id_of))
    ids_in = functools.cache(lambda chunk: [id_of[word] for word in _words(chunk)])
    row_of: dict[bytes, int] = collections.defaultdict(lambda: len(row_of))
    rows = []
    for text in texts:
        found = list(map(ids_in, text.split()))
        ids = set(itertools.chain.from_iterable(found))
        if 3 * len(ids) < found.count([]) or not ids:  # Its numbers or signs are what it says.
            ids = {id_of[chunk] for chunk in text.casefold().split() or [""]}
        rows.append(row_of[array.array("i", sorted(ids)).tobytes()])
    columns = np.frombuffer(b"".join(row_of), np.int32).copy()
    starts = np.cumsum([0, *(len(ids) // 4 for ids in row_of)])
    return sparse.csr_array((np.ones(len(columns), np.int8), columns, starts)), np.array(rows)


def _words(chunk: str) -> list[str]:
    """The words between two spaces. In a script without spaces, each pair of characters is one."""
    if chunk.isascii() and chunk.isalpha():
        return [chunk.lower()]
    plain = _ADDRESS.sub(" ", _UNSEEN.sub("", unicodedata.normalize("NFKC", chunk).casefold()))
    words = []
    for run, word in _WORD.findall(plain):
        if run:
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif not _NUMBER.fullmatch(word):
            words.append(word)
    return words


def _families(words: sparse.csr_array) -> Groups:
    """Joins the rows that are similar, or are linked by a chain of similar ones."""
    count = words.shape[0]
    # A signature or a form that most texts carry does not make them copies.
    telling = words[:, np.flatnonzero(np.bincount(words.indices) <= max(count / 2, 10))]
    left, right = _similar_pairs(telling)
    links = sparse.coo_array((np.ones(len(left), bool), (left, right)), (count, count))
    family = csgraph.connected_components(links, directed=False)[1]
    # Short, formulaic texts chain up, until texts with nothing in common are joined.
    is_chain = np.bincount(family)[family] > max(count / 10, _FEW_TEXTS)
    return np.where(is_chain, count + np.arange(count), family)


def _similar_pairs(words: sparse.csr_array) -> Int[np.ndarray, "2 pairs"]:
    """MinHash proposes the pairs, in linear time, and their words decide."""
    sizes = np.diff(words.indptr)
    rows = np.flatnonzero(sizes)
    if len(rows) < 2:
        return np.zeros((2, 0), int)
    rng = np.random.default_rng(0)
    ranks = (rng.permutation(words.shape[1]).astype(np.int32) for _ in range(_BANDS * _BAND_WIDTH))
    least = np.array([np.minimum.reduceat(r[words.indices], words.indptr[rows]) for r in ranks])
    # Each band is one number. Wrapping around only proposes a pair too many.
    weights = rng.integers(2**62, size=(_BAND_WIDTH, 1))
    bands = [(band * weights).sum(0) for band in np.split(least, _BANDS)]
    pairs = []
    for at, band in enumerate(bands):
        # Within a crowded bucket, two more hashes bring the most similar rows side by side.
        order = np.lexsort((least[at * _BAND_WIDTH - 2], least[at * _BAND_WIDTH - 1], band))
        pair = np.array([order[:-1], order[1:]])[:, np.diff(band[order]) == 0]
        likely = (least[:, pair[0]] == least[:, pair[1]]).mean(0) > SIMILARITY / 2
        pairs.append(rows[pair[:, likely]])
    left, right = proposed = np.unique(np.hstack(pairs), axis=1)
    shared = np.diff(words[left].multiply(words[right]).indptr)
    return proposed[:, shared / (sizes[left] + sizes[right] - shared) >= SIMILARITY]
