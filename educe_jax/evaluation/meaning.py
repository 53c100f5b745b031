"""Whether the concepts mean something: how many are really used, and how well their names fit."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.features.reader import TextReader, concept_ranges
from educe_jax.models.interface import Concepts
from educe_jax.models.prototypes.clustering import unit
from educe_jax.prediction.predictor import Predictor

Embed = Callable[[Sequence[str]], Float[np.ndarray, "texts dimension"]]

MAX_EXCERPTS = 3_000


def effective_concepts(present: Bool[np.ndarray, "examples concepts"]) -> float:
    """exp(-sum_c f_c log f_c), where f_c is concept c's share of all presences."""
    counts = present.sum(0)[present.any(0)]
    shares = counts / counts.sum()
    return float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0


def name_fit(
    predictor: Predictor, texts: Sequence[str], found: Concepts, embed: Embed
) -> dict[str, float | None]:
    """On a fixed sample of the excerpts of present concepts, as `embed` sees them."""
    assert isinstance(predictor.reader, TextReader)
    rows, concept = (
        np.random.default_rng(0).permutation(np.argwhere(found.present))[:MAX_EXCERPTS].T
    )
    sampled, reader = [texts[row] for row in rows], predictor.reader
    ranges = concept_ranges(reader.spans(sampled), found.take(rows))
    excerpts = [
        " ".join(reader.tokenizer.clean(text[slice(*own[c])]).text.split())
        for text, own, c in zip(sampled, ranges, concept, strict=True)
    ]
    vectors = unit(embed([*predictor.concept_names, *excerpts]).astype(np.float32))
    names, excerpt_vectors = np.split(vectors, [len(predictor.concept_names)])
    weights = predictor.weights
    favours = (weights if predictor.task.has_labels else np.hstack([weights, -weights])).argmax(1)
    return fit_scores(excerpt_vectors @ names.T, concept, favours)


def fit_scores(
    cosines: Float[np.ndarray, "excerpts concepts"],
    own: Int[np.ndarray, " excerpts"],
    favours: Int[np.ndarray, " concepts"],
) -> dict[str, float | None]:
    """How often an excerpt's own name beats all others, another, and another for the same label."""
    beaten = cosines[np.arange(len(own)), own][:, None] > cosines
    others = own[:, None] != np.arange(len(favours))

    def share(rivals: np.ndarray) -> float | None:
        has = rivals.any(1)
        return (
            float(((beaten & rivals).sum(1)[has] / rivals.sum(1)[has]).mean())
            if has.any()
            else None
        )

    return {
        "own_name_nearest": float((beaten | ~others).all(1).mean()) if len(own) else None,
        "nearer_than_another": share(others),
        "nearer_than_same_label": share(others & (favours[own, None] == favours)),
    }
