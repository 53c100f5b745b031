"""Makes a trained gate's concepts fit to present: none idle, none twice, and each with a name."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from educe_jax.legacy import clustering, naming, silencing, tidying
from educe_jax.legacy.reader import SentenceReader
from educe_jax.legacy.split import ConceptOf, Split, sample_members
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.decisions import Params
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes import shortcuts
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)

_LEAST_COSINE = 0.1
_PULLS, _COST_OF_TURNING = (1.0, 0.4), 0.015

Members = list[np.ndarray]  # A sample of each concept's sentences.


def finish(prepared: Prepared, predictor: Predictor) -> Predictor:
    assert isinstance(predictor.reader, SentenceReader)
    train = Split.of(prepared, prepared.train, prepared.corpus.train)
    validation = Split.of(prepared, prepared.validation, prepared.corpus.validation)
    sentences = predictor.reader.cut(prepared.corpus.train.inputs).sentences
    gate, count = predictor.params["gate"], len(predictor.weights)
    prototype_of, sinks = train.assign(gate, count), np.full(len(gate["bias"]) - count, -1)
    given = tuple(parse_seeds(predictor.settings.seed_concepts))
    least_effect = predictor.settings.min_effect
    owner = tidying.owners(train, validation, sentences, predictor.params, len(given), least_effect)
    owner = np.append(owner, sinks)
    concept_of, kept = np.append(owner, -1)[prototype_of], int(owner.max() + 1)
    if kept < count:
        logger.info("Kept %d of %d concepts: the others were weightless or alike.", kept, count)
    members = sample_members(concept_of, kept)
    excerpts = [[sentences[row] for row in rows] for rows in members]
    effects = train.effects(train.fit_output(concept_of, kept))
    tones = effects * _are_mixed(train, members)[:, None]
    names, keywords = naming.name(excerpts, predictor.reader, given, tones)
    # A seed keeps its own meaning, and the name of a mixed concept is no topic.
    aims = predictor.reader.vectors(names) * ~tones.any(1, keepdims=True)
    aims[: len(given)] = 0
    params = _towards_names(train, validation, gate, owner, aims, predictor.settings.topic_weight)
    params = silencing.with_higher_bar(train, validation, params, len(given))
    concept_of = np.append(owner, -1)[train.assign(params["gate"], count)]
    leanings = _leanings(train, concept_of, kept, predictor.labels)
    places = shortcuts.places(train.encoded.lengths)
    notes: list[dict[str, Any]] = [
        {"keywords": keywords[concept], "sentences": int((concept_of == concept).sum())}
        | ({} if concept < len(given) else {"leaning": leanings[concept]})
        | ({"shortcut": sign} if (sign := shortcuts.sign(excerpts[concept], places[rows])) else {})
        for concept, rows in enumerate(members)
    ]
    return dataclasses.replace(
        predictor,
        settings=dataclasses.replace(predictor.settings, concepts=kept),
        params=params,
        concept_names=names,
        concept_notes=tuple(notes),
    )


def _towards_names(
    train: Split,
    validation: Split,
    gate: Params,
    owner: np.ndarray,
    aims: clustering.Vectors,
    topic_weight: float,
) -> Params:
    """Turns each topic towards its name, so that a concept takes the sentences that it promises.

    It goes as far as validation shows to cost little. The bias makes up for what a prototype's
    own sentences lose on average. Returns all the parameters, with the output layer fitted anew.
    """
    topics, count, owned = clustering.unit(gate["topic"]), len(owner), np.append(owner, -1)
    members = sample_members(train.assign(gate, count), count)
    means = np.array([train.vectors(rows).sum(0) / max(len(rows), 1) for rows in members])

    def pulled(pull: float) -> tuple[Params, float]:
        turned = clustering.unit(topics + pull * aims[owner] * (owner >= 0)[:, None])
        bias = gate["bias"] + gate["gain"] * ((topics - turned) * means).sum(1)
        new = gate | {"topic": turned.astype("f"), "bias": bias.astype("f")}
        head = train.fit_output(owned[train.assign(new, count)], len(aims))
        head["owners"] = (owner[:, None] == np.arange(len(aims))).astype(np.float32)
        errors = validation.errors(head, owned[validation.assign(new, count)])
        return {"gate": new, "head": head}, errors

    unturned, least = pulled(0)
    most = least + _COST_OF_TURNING * topic_weight
    return next((params for params, errors in map(pulled, _PULLS) if errors <= most), unturned)


def _are_mixed(train: Split, members: Members) -> Any:
    """Whether a concept's sentences are, two by two, hardly more alike than any others."""
    totals = np.array([np.square(train.vectors(rows).sum(0)).sum() for rows in members])
    counts = np.array([len(rows) for rows in members])
    return totals - counts < _LEAST_COSINE * counts * (counts - 1)


def _leanings(train: Split, concept_of: ConceptOf, count: int, labels: Sequence[str]) -> list[str]:
    """The label that a concept's sentences lean towards, with the next one if it is close."""
    means = train.mean_leanings(concept_of, count)
    strengths = means if train.task.has_labels else np.abs(means)
    leanings = []
    for mean, strength in zip(means, strengths, strict=True):
        top = [at for at in np.argsort(-strength)[:2] if strength[at] >= 0.6 * strength.max()]
        sides = ["" if train.task.has_labels else "high " if v > 0 else "low " for v in mean]
        joint = " or " if train.task.is_exclusive else " and "
        leanings.append(joint.join(sides[at] + labels[at] for at in top))
    return leanings
