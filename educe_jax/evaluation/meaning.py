"""Whether the concepts mean something: how many are really used, and how well their names fit."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.runtime.encoded import unit
from educe_jax.runtime.predictor import Predictor

Embed = Callable[[Sequence[str]], Float[np.ndarray, "texts dimension"]]
PerExcerpt = Int[np.ndarray, " excerpts"]


def effective_concepts(present: Bool[np.ndarray, "examples concepts"]) -> float:
    """exp(-sum_c f_c log f_c), where f_c is concept c's share of all presences."""
    counts = present.sum(0)[present.any(0)]
    shares = counts / counts.sum()
    return float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0


def name_fit(
    predictor: Predictor, excerpts: Sequence[str], concept: PerExcerpt, embed: Embed
) -> dict[str, float | None]:
    """`fit_scores` of the concepts' names, as `embed` sees them."""
    vectors = unit(embed([*predictor.concept_names, *excerpts]).astype(np.float32))
    names, excerpt_vectors = np.split(vectors, [len(predictor.concept_names)])
    weights = predictor.weights
    favours = (weights if predictor.task.has_labels else np.hstack([weights, -weights])).argmax(1)
    return fit_scores(excerpt_vectors @ names.T, concept, favours)


def reader_agreement(
    predictor: Predictor, excerpts: Sequence[str], concept: PerExcerpt, judge: Embed
) -> float | None:
    """How often an excerpt is nearest to the mean of its own concept's name and examples."""
    shown = zip(predictor.concept_names, predictor.notes, strict=True)
    groups = [[name, *note.get("examples", ())] for name, note in shown]
    vectors = unit(judge([*itertools.chain(*groups), *excerpts]).astype(np.float32))
    *described, excerpt_vectors = np.split(vectors, np.cumsum([len(group) for group in groups]))
    centres = unit(np.array([group.mean(0) for group in described]))
    nearest = (excerpt_vectors @ centres.T).argmax(1)
    return float(np.mean(nearest == concept)) if excerpts else None


def fit_scores(
    cosines: Float[np.ndarray, "excerpts concepts"],
    concept: PerExcerpt,
    favours: Int[np.ndarray, " concepts"],
) -> dict[str, float | None]:
    """How often an excerpt's own name beats all others, another, and another for the same label."""
    beaten = cosines[np.arange(len(concept)), concept][:, None] > cosines
    others = concept[:, None] != np.arange(len(favours))

    def share(rivals: np.ndarray) -> float | None:
        counts, wins = rivals.sum(1), (beaten & rivals).sum(1)
        return float(np.mean(wins[counts > 0] / counts[counts > 0])) if counts.any() else None

    return {
        "own_name_nearest": float((beaten | ~others).all(1).mean()) if len(concept) else None,
        "nearer_than_another": share(others),
        "nearer_than_same_label": share(others & (favours[concept, None] == favours)),
    }
