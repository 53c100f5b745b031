"""Finds what the training clauses are about. A topic is a few real examples, and nothing else."""

import warnings
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.features.encoded import unit
from educe_jax.prototypes.view import Vectors

PerClause = Int[np.ndarray, " clauses"]

_EXAMPLE_CHARACTERS = (12, 140)  # Shorter ones seldom read well alone, and longer ones tire.


def how_many(clauses: int, groups: int) -> int:
    """The clusters to begin with: plenty, since twins are merged, and some for every group."""
    return max(round(1.5 * clauses ** (1 / 3)), groups + min(groups // 6, clauses // 300))


def cluster(seen: Vectors, group: PerClause, count: int, seed: int) -> PerClause:
    """k-means within each group. A group's clusters grow in number with the root of its size."""
    from sklearn.cluster import KMeans  # Slow to import.

    groups, sizes = np.unique(group, return_counts=True)
    shares = np.ones(len(groups), int)
    for _ in range(count - len(groups)):
        shares[np.argmax(np.sqrt(sizes) / (shares + 0.5))] += 1
    found, first = np.zeros(len(seen), int), 0
    for own, share in zip(groups, np.minimum(shares, np.maximum(sizes // 4, 1)), strict=True):
        with warnings.catch_warnings(action="ignore"):  # Of clauses that are all the same.
            kmeans = KMeans(share, n_init=3, max_iter=30, random_state=seed)
            found[group == own] = first + kmeans.fit_predict(seen[group == own])
        first += share
    return _renumbered(found)


def merge_twins(seen: Vectors, cluster: PerClause, group: PerClause, most: float) -> PerClause:
    """Joins the two most alike clusters of one group, until no two have a cosine over `most`."""
    count = cluster.max() + 1
    totals, group_of, joined = means(seen, cluster), np.zeros(count, int), np.arange(count)
    totals *= np.bincount(cluster)[:, None]
    group_of[cluster] = group
    may_join = np.triu(group_of[:, None] == group_of, 1)
    while (cosines := unit(totals) @ unit(totals).T * may_join).max() > most:
        kept, gone = np.unravel_index(cosines.argmax(), cosines.shape)
        totals[kept] += totals[gone]
        totals[gone], joined[joined == gone] = 0, kept
    return _renumbered(joined[cluster])


def means(vectors: Vectors, cluster: PerClause) -> Float[np.ndarray, "clusters dimension"]:
    return np.array([vectors[cluster == own].mean(0) for own in range(cluster.max() + 1)])


def pick_examples(seen: Vectors, texts: Sequence[str], count: int) -> list[int]:
    """One by one, the clause that brings the examples' mean nearest to the mean of all."""
    shortest, longest = _EXAMPLE_CHARACTERS
    is_free = _first_uses(texts)
    has_size = [shortest <= len(text) <= longest for text in texts]
    for reads_well in (has_size, [not text[:1].islower() for text in texts]):
        is_free = is_free & reads_well if (is_free & reads_well).sum() >= 2 * count else is_free
    aim, total, chosen = seen.mean(0), np.zeros_like(seen[0]), []
    for _ in range(min(count, is_free.sum())):
        chosen.append(int(np.where(is_free, unit(total + seen) @ aim, -np.inf).argmax()))
        total, is_free[chosen[-1]] = total + seen[chosen[-1]], False
    return chosen


def _first_uses(texts: Sequence[str]) -> Bool[np.ndarray, " clauses"]:
    plain = np.array([text.casefold().strip(" .!?") for text in texts], object)
    return np.isin(np.arange(len(texts)), np.unique(plain, return_index=True)[1])


def _renumbered(cluster: PerClause) -> PerClause:
    return np.unique(cluster, return_inverse=True)[1]
