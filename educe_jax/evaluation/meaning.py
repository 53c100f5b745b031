"""Whether the concepts mean something: how many are really used, and how well their names fit."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.reader import concept_ranges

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
    excerpts, concept = _sampled_excerpts(predictor, texts, found)
    vectors = unit(embed([*predictor.concept_names, *excerpts]).astype(np.float32))
    names, excerpt_vectors = np.split(vectors, [len(predictor.concept_names)])
    weights = predictor.weights
    favours = (weights if predictor.task.has_labels else np.hstack([weights, -weights])).argmax(1)
    return fit_scores(excerpt_vectors @ names.T, concept, favours)


def reader(
    predictor: Predictor, texts: Sequence[str], found: Concepts, judge: Embed
) -> float | None:
    """How often an excerpt is nearest to the mean of its own concept's name and examples."""
    excerpts, concept = _sampled_excerpts(predictor, texts, found)
    shown = zip(predictor.concept_names, predictor.notes, strict=True)
    groups = [[name, *note.get("examples", ())] for name, note in shown]
    vectors = unit(judge([*itertools.chain(*groups), *excerpts]).astype(np.float32))
    *described, met = np.split(vectors, np.cumsum([len(group) for group in groups]))
    centres = unit(np.array([own.mean(0) for own in described]))
    return float(np.mean((met @ centres.T).argmax(1) == concept)) if excerpts else None


def _sampled_excerpts(
    predictor: Predictor, texts: Sequence[str], found: Concepts
) -> tuple[list[str], Int[np.ndarray, " excerpts"]]:
    """A fixed sample of the excerpts of present concepts, and the concept of each."""
    sample = np.random.default_rng(0).permutation(np.argwhere(found.present))[:MAX_EXCERPTS]
    (rows, concept), clean = sample.T, predictor.reader.tokenizer.clean
    sampled = [texts[row] for row in rows]
    ranges = concept_ranges(predictor.reader.spans(sampled), found.take(rows))
    excerpts = [
        " ".join(clean(text[slice(*own[c])]).text.split())
        for text, own, c in zip(sampled, ranges, concept, strict=True)
    ]
    return excerpts, concept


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
