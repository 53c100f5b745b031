"""Makes a trained gate's concepts fit to present: none idle, none twice, and each with a name."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from scipy import sparse

from educe_jax.evaluation import naming, shortcuts
from educe_jax.features.sentence_reader import SentenceReader
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Params
from educe_jax.models.prototypes import clustering, output
from educe_jax.prediction.predictor import Predictor
from educe_jax.workflows.preparing import Prepared
from educe_jax.workflows.prototypes.split import ConceptOf, Split

logger = logging.getLogger(__name__)

_LEAST_WORTH = 2.0  # Nats of the training loss. A concept of no use earns about one by chance.
_FILLER_WORTH, _FILLER_ALONE = 0.35, 0.3
_SAME_TOPIC, _SAME_EFFECT = 0.8, 0.8  # Cosines.
_LEAST_COSINE = 0.1
_PULLS, _COST_OF_TURNING = (1.0, 0.4), 0.015
_LEAST_LETTERS = 0.5
_READ_PER_CONCEPT = 400
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{Extended_Pictographic}]|\S*(?:://|=)\S*")

Members = list[np.ndarray]  # A sample of each concept's sentences.


def finish(prepared: Prepared, predictor: Predictor) -> Predictor:
    assert isinstance(predictor.reader, SentenceReader)
    train = Split.of(prepared, prepared.train, prepared.corpus.train)
    sentences = predictor.reader.cut(prepared.corpus.train.inputs).sentences
    gate, count = predictor.params["gate"], len(predictor.weights)
    prototype_of, sinks = train.assign(gate, count), np.full(len(gate["bias"]) - count, -1)
    given = tuple(parse_seeds(predictor.settings.seed_concepts))
    owner = _owners(
        train, sentences, prototype_of, count, len(given), predictor.settings.min_effect
    )
    owner = np.append(owner, sinks)
    concept_of, kept = np.append(owner, -1)[prototype_of], int(owner.max() + 1)
    if kept < count:
        logger.info("Kept %d of %d concepts: the others were weightless or alike.", kept, count)
    members = _members(concept_of, kept)
    excerpts = [[sentences[row] for row in rows] for rows in members]
    effects = _effects(train, train.fit_output(concept_of, kept)["output"])
    tones = effects * _are_mixed(train, members)[:, None]
    names, keywords = naming.name(excerpts, predictor.reader, given, tones)
    # A seed keeps its own meaning, and the name of a mixed concept is no topic.
    aims = predictor.reader.vectors(names) * ~tones.any(1, keepdims=True)
    aims[: len(given)] = 0
    params = _towards_names(prepared, train, gate, owner, aims)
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


def _owners(
    train: Split,
    sentences: Sequence[str],
    prototype_of: ConceptOf,
    count: int,
    seeded: int,
    min_effect: float,
) -> np.ndarray:
    """Each prototype's concept, or -1. After the seeded ones, the most useful come first."""
    owner, members = np.arange(count), _members(prototype_of, count)
    effects = _effects(train, train.fit_output(prototype_of, count)["output"])
    topics = clustering.unit(np.array([train.vectors(rows).sum(0) for rows in members]))
    directions = clustering.unit(effects)
    alike = (topics @ topics.T > _SAME_TOPIC) & (directions @ directions.T > _SAME_EFFECT)
    if train.task.is_exclusive:
        alike &= effects.argmax(1) == effects.argmax(1)[:, None]
    for later in range(seeded, count):
        earlier = np.flatnonzero(alike[later, :later] & (owner[:later] == np.arange(later)))
        owner[later] = earlier[0] if len(earlier) else later
    concept_of = np.append(owner, -1)[prototype_of]
    head = train.fit_output(concept_of, count)
    present = output.presence(concept_of, train.texts, count)
    worth = output.worth(train.task, head, present, train.texts)
    size = np.abs(_effects(train, head["output"])).max(1)
    typical = size @ worth.clip(0) / max(worth.clip(0).sum(), 1e-9)
    # Where the texts are few or the labels hard, no concept can earn much.
    useful = (worth >= min(_LEAST_WORTH, worth.mean() / 8)) & (size >= min_effect * typical)
    useful &= ~_is_filler(present, worth)
    useful &= [_is_wording([sentences[row] for row in rows]) for rows in members]
    ranked = [c for c in np.argsort(-worth, kind="stable") if c >= seeded and useful[c]]
    kept = [*range(seeded), *ranked] or [worth.argmax()]
    number = np.full(count, -1)
    number[kept] = np.arange(len(kept))
    return number[owner]


def _is_filler(present: sparse.csr_array, worth: np.ndarray) -> np.ndarray:
    """Like "Can you help?": seldom a text's only concept, and worth little each time."""
    uses, alone = present.sum(0), present.T @ (present.sum(1) == 1)
    is_slight = worth * uses.sum() < _FILLER_WORTH * worth.sum() * uses
    # In long texts no concept stands alone, and slight ones add up.
    return is_slight & (alone < _FILLER_ALONE * uses) & (alone.sum() > uses.sum() / 4)


def _towards_names(
    prepared: Prepared, train: Split, gate: Params, owner: np.ndarray, aims: clustering.Vectors
) -> Params:
    """Turns each topic towards its name, so that a concept takes the sentences that it promises.

    It goes as far as validation shows to cost little. The bias makes up for what a prototype's
    own sentences lose on average. Returns all the parameters, with the output layer fitted anew.
    """
    validation = Split.of(prepared, prepared.validation, prepared.corpus.validation)
    topics, count, owned = clustering.unit(gate["topic"]), len(owner), np.append(owner, -1)
    members = _members(train.assign(gate, count), count)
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
    most = least + _COST_OF_TURNING * prepared.settings.topic_weight
    return next((params for params, errors in map(pulled, _PULLS) if errors <= most), unturned)


def _are_mixed(train: Split, members: Members) -> Any:
    """Whether a concept's sentences are, two by two, hardly more alike than any others."""
    totals = np.array([np.square(train.vectors(rows).sum(0)).sum() for rows in members])
    counts = np.array([len(rows) for rows in members])
    return totals - counts < _LEAST_COSINE * counts * (counts - 1)


def _effects(train: Split, weights: np.ndarray) -> np.ndarray:
    """Adding the same to every class changes nothing."""
    return weights - weights.mean(1, keepdims=True) * train.task.is_exclusive


def _is_wording(excerpts: Sequence[str]) -> bool:
    """Rather than markup, links, numbers or punctuation."""
    shares = [len(_NOT_A_LETTER.sub("", text)) / max(len(text), 1) for text in excerpts]
    return bool(shares) and bool(np.median(shares) >= _LEAST_LETTERS)


def _members(concept_of: ConceptOf, count: int) -> Members:
    order = np.random.default_rng(0).permutation(len(concept_of))
    return [order[concept_of[order] == concept][:_READ_PER_CONCEPT] for concept in range(count)]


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
