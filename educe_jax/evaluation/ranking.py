"""Scores of a ranking of similar questions."""

from collections.abc import Sequence

import numpy as np

from educe_jax.data.published.askubuntu import Query
from educe_jax.errors import UserError


def ranking_scores(queries: Sequence[Query], scores: Sequence[Sequence[float]]) -> dict[str, float]:
    """MAP, MRR, P@1 and P@5, over the queries that have a similar candidate."""
    rng, rows = np.random.default_rng(0), []
    for query, of_query in zip(queries, scores, strict=True):
        # Candidates are stored in BM25's order, which a tie must not inherit.
        order = np.lexsort((rng.random(len(of_query)), -np.asarray(of_query)))
        hits = np.isin(query.candidates, query.similar)[order]
        if hits.any():
            ranks = np.flatnonzero(hits) + 1
            precisions = np.arange(1, len(ranks) + 1) / ranks
            rows.append([precisions.mean(), 1 / ranks[0], hits[0], hits[:5].sum() / 5])
    if not rows:
        raise UserError("No query has a similar question among its candidates.")
    means = zip(("map", "mrr", "p_at_1", "p_at_5"), np.mean(rows, axis=0).tolist(), strict=True)
    return {"queries": len(rows), **dict(means)}
