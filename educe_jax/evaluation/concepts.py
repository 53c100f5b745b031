"""How many concepts are in use, and how distinct and stable they are."""

import warnings

import numpy as np
from jaxtyping import Bool, Float
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import Encoded
from educe_jax.tasks import Targets

Presence = Bool[np.ndarray, "examples concepts"]

RAREST_LIVE, COMMONEST_LIVE = 0.01, 0.95
_MAX_PROBED_EXCERPTS = 60_000


def live(present: Presence, labels: Targets | None = None) -> Bool[np.ndarray, " concepts"]:
    """Present in 1% to 95% of texts. The 1% drops to the rarest label's share, if that is less."""
    shares = np.ones(1) if labels is None else labels.mean(0)
    frequency, rarest = present.mean(0), shares[shares > 0].min(initial=RAREST_LIVE)
    return (frequency >= rarest) & (frequency <= COMMONEST_LIVE)


def usage(present: Presence, labels: Targets | None = None) -> dict[str, float]:
    return {
        "concepts_per_text": float(present.sum(1).mean()),
        "live_concepts": int(live(present, labels).sum()),
    }


def a_posteriori_accuracy(encoded: Encoded, concepts: Concepts) -> float | None:
    """The paper's concept accuracy: how well a new linear classifier tells whose an excerpt is.

    It is fitted on the excerpts of a random half of the texts and scored on the other half's.
    None where there are no two concepts to tell apart.
    """
    order = np.random.default_rng(0).permutation(len(encoded))
    position, concept = np.argwhere(concepts.present[order])[:_MAX_PROBED_EXCERPTS].T
    rows, fitted = order[position], position % 2 == 0
    if len(set(concept[fitted])) < 2 or fitted.all():
        return None
    start, stop = concepts.start[rows, concept], concepts.stop[rows, concept]
    vectors = encoded.excerpts(rows, start, stop).means()
    with warnings.catch_warnings(action="ignore"):  # Of having few excerpts for each concept.
        classifier = LogisticRegression(fit_intercept=False, max_iter=1000)
        classifier.fit(vectors[fitted], concept[fitted])
    return float(classifier.score(vectors[~fitted], concept[~fitted]))


def jaccard(first: Presence, second: Presence) -> Float[np.ndarray, "concepts concepts"]:
    """For each pair of concepts, the texts with both over the texts with either."""
    both = first.T.astype(float) @ second
    return both / np.maximum(first.sum(0)[:, None] + second.sum(0) - both, 1)


def overlap(present: Presence) -> float | None:
    """The mean Jaccard index of each concept with the one most like it."""
    if present.shape[1] < 2:
        return None
    return float((jaccard(present, present) * (1 - np.eye(present.shape[1]))).max(1).mean())


def stability(first: Presence, second: Presence) -> float:
    """The mean Jaccard index of two models' live concepts, best matched. A leftover scores 0."""
    similarity = jaccard(first[:, live(first)], second[:, live(second)])
    matched = similarity[linear_sum_assignment(similarity, maximize=True)]
    return float(matched.sum() / max(*similarity.shape, 1))
