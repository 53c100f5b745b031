"""Checks that the excerpts caused a prediction, rather than being picked to fit it."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Logits

MAX_TEXTS = 2_000

Selected = Bool[np.ndarray, " words"]
PerText = Float[np.ndarray, " texts"]


def measure(predictor: Predictor, encoded: Encoded) -> dict[str, Any]:
    """All checks that apply to the model, on a fixed sample of the texts."""
    rng = np.random.default_rng(0)
    encoded = encoded.take(rng.permutation(len(encoded))[:MAX_TEXTS])
    decision = predictor.decide(encoded)
    if decision.selected is None:
        return {}
    chosen, random = decision.selected, random_excerpts(encoded, decision.selected, rng)

    def drop(kept: Selected) -> PerText:
        return _drop(predictor, decision.logits, predictor.decide(encoded.keep(kept)).logits)

    checks = {
        "examples": len(encoded),
        "comprehensiveness": paired(drop(~chosen), drop(~random)),
        "sufficiency": paired(drop(chosen), drop(random)),
    }
    if predictor.task.has_labels:
        predicted = _top_label(predictor, decision.logits)
        checks["recovery"] = recovery(predictor.reader.alone(encoded), predicted, chosen, random)
        if decision.concepts is not None:
            checks["transfer"] = transfer(predictor, encoded, decision.concepts, predicted, rng)
    return checks


def random_excerpts(encoded: Encoded, selected: Selected, rng: np.random.Generator) -> Selected:
    """Each text's selection rotated by a random distance: as many words, in runs as long."""
    text = encoded.text_of_word()
    position = np.arange(len(text)) - encoded.offsets[text]
    shift = rng.integers(np.maximum(encoded.lengths, 1))
    return selected[encoded.offsets[text] + (position + shift[text]) % encoded.lengths[text]]


def paired(excerpts: PerText, random: PerText) -> dict[str, Any]:
    """Both means, and their difference with its 95% normal confidence interval."""
    difference = excerpts.astype(float) - random
    margin = 1.96 * difference.std(ddof=len(difference) > 1) / np.sqrt(len(difference))
    return {
        "excerpts": float(excerpts.mean()),
        "random": float(random.mean()),
        "difference": float(difference.mean()),
        "interval": [float(difference.mean() - margin), float(difference.mean() + margin)],
    }


def recovery(
    encoded: Encoded, predicted: np.ndarray, chosen: Selected, random: Selected
) -> dict[str, Any] | None:
    """How often a new classifier, shown only the excerpts, arrives at the model's prediction.

    It learns from whole texts. One that learnt from excerpts would learn a cheating model's code.
    """
    fitted = np.arange(len(encoded)) % 2 == 0
    if len(set(predicted[fitted])) < 2:
        return None
    whole = normalize(encoded.means())[fitted]
    with warnings.catch_warnings(action="ignore"):  # Of having few texts for each label.
        classifier = LogisticRegression(C=30, class_weight="balanced", max_iter=1000)
        classifier.fit(whole, predicted[fitted])

    def agrees(kept: Selected) -> np.ndarray:
        return (classifier.predict(normalize(encoded.keep(kept).means())) == predicted)[~fitted]

    return paired(agrees(chosen), agrees(random))


def transfer(
    predictor: Predictor,
    encoded: Encoded,
    found: Concepts,
    predicted: np.ndarray,
    rng: np.random.Generator,
) -> float | None:
    """How often an excerpt switches its concept on in a text of another class that lacked it."""
    present, start, stop, _ = found
    source, concept = rng.permutation(np.argwhere(present))[:MAX_TEXTS].T
    candidates = rng.integers(len(encoded), size=(len(source), 16))
    is_of_other_class = predicted[candidates] != predicted[source, None]
    suits = is_of_other_class & ~present[candidates, concept[:, None]]
    has_host = suits.any(1)
    if not has_host.any():
        return None
    source, concept = source[has_host], concept[has_host]
    hosts = encoded.take(candidates[has_host, suits[has_host].argmax(1)])
    excerpts = encoded.excerpts(source, start[source, concept], stop[source, concept])
    places = hosts.offsets + rng.integers(hosts.lengths + 1)
    ids = np.insert(hosts.ids, np.repeat(places, excerpts.lengths), excerpts.ids)
    grafted = dataclasses.replace(hosts, ids=ids, lengths=hosts.lengths + excerpts.lengths)
    return float(predictor.presence(grafted)[np.arange(len(concept)), concept].mean())


def _top_label(predictor: Predictor, logits: Logits) -> np.ndarray:
    return (logits - predictor.thresholds).argmax(1)


def _drop(predictor: Predictor, before: Logits, after: Logits) -> PerText:
    """The fall in the top label's probability; for regression, how far the prediction moves."""
    change = predictor.task.link(before) - predictor.task.link(after)
    if not predictor.task.has_labels:
        return np.abs(change).mean(1)
    return change[np.arange(len(change)), _top_label(predictor, before)]
