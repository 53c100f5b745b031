"""From a corpus and settings to a trained predictor."""

import dataclasses
import functools
import logging
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from educe_jax.config import defaults
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.evaluation import concepts, keywords
from educe_jax.features.batches import Batches
from educe_jax.features.encoded import Encoded
from educe_jax.features.readers import (
    Reader,
    TextReader,
    digest,
    read_training_inputs,
    warn_of_cuts,
)
from educe_jax.models.concepts.seeds import parse_seeds, seed_direction
from educe_jax.models.interface import Params, Schedule
from educe_jax.models.kinds import build_model
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import TASKS, Labelling, Targets
from educe_jax.training import loop, step
from educe_jax.training.checkpoints import Progress

logger = logging.getLogger(__name__)

_NAMING_TEXTS = 4_000


class Prepared(NamedTuple):
    """A corpus that has been read, with the settings resolved for it."""

    corpus: Corpus
    settings: Settings
    reader: Reader
    train: Encoded
    validation: Encoded
    facts: dict[str, Any]
    hashes: dict[str, str]  # Fingerprints of the data that training depends on.


def prepare(corpus: Corpus, settings: Settings) -> Prepared:
    if settings.backbone and (settings.model != "educe" or settings.seed_concepts):
        raise UserError("Photos need --model=educe, without --seed_concepts.")
    if settings.model == "svm":
        raise UserError("The SVM is a baseline of experiments.train only, and makes no model.")
    reader, train, facts, hashes = read_training_inputs(
        corpus.train.inputs, corpus.train.targets, settings
    )
    settings = defaults.resolve(settings, train.lengths, len(corpus.labels))
    if isinstance(reader, TextReader):
        settings = dataclasses.replace(settings, max_words=reader.max_words)
    validation = reader.encode(corpus.validation.inputs)
    warn_of_cuts(int(validation.cut.sum()), len(validation), "validation")
    hashes |= {
        "validation": digest(validation.ids, validation.lengths, corpus.validation.targets),
        "labels": digest(np.array(corpus.labels)),
    }
    return Prepared(corpus, settings, reader, train, validation, facts, hashes)


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[Predictor, Progress]:
    corpus, settings = prepared.corpus, prepared.settings
    assert settings.epochs
    task = TASKS[corpus.task]
    offset, scale = task.units(corpus.train.targets)
    untrained = Predictor(
        settings, corpus.task, corpus.labels, prepared.reader, {}, offset, scale, 0 * scale
    )
    batches = training_batches(
        prepared.train, untrained.network_targets(corpus.train.targets), settings
    )
    schedule = Schedule(batches.steps_per_epoch, settings.epochs)
    model = build_model(settings, task, len(corpus.labels), schedule)
    optimizer = step.make_optimizer(settings, schedule)
    dimension = prepared.train.table.shape[1]
    state = step.initial_state(
        model, optimizer, settings.seed, dimension, task.prior(batches.targets)
    )
    if settings.model == "educe":
        _plant_seeds(state.params["head"], prepared)
    validate = functools.partial(_validate, untrained, prepared)
    params, progress = loop.train(model, optimizer, state, batches, settings, validate, hooks)
    predictor = dataclasses.replace(untrained, params=params)
    predictor = tune_thresholds(predictor, prepared.validation, corpus.validation.targets)
    return _name_concepts(predictor, prepared), progress


def training_batches(encoded: Encoded, targets: Targets, settings: Settings) -> Batches:
    assert settings.batch_size
    weights = example_weights(targets, settings.balance_classes)
    sizes = settings.batch_size, settings.steps_per_dispatch
    return Batches(encoded, targets, weights, *sizes, settings.seed, settings.word_dropout)


def example_weights(targets: Targets, balance: bool) -> Float[np.ndarray, " examples"]:
    """With `balance`, inverse to the frequency of an example's labels. Their mean is 1."""
    if not balance:
        return np.ones(len(targets))
    if targets.dtype.kind == "f":
        raise UserError("--balance_classes needs classes, but this is a regression.")
    per_label = 1 / np.maximum(targets.sum(0), 1)
    counts = targets.sum(1)
    weights = np.where(counts, targets @ per_label / np.maximum(counts, 1), per_label.min())
    return weights / weights.mean()


def tune_thresholds(predictor: Predictor, validation: Encoded, targets: Targets) -> Predictor:
    if predictor.task_name != "multilabel":
        return predictor
    thresholds = predictor.task.thresholds(predictor.decide(validation).logits, targets)
    return dataclasses.replace(predictor, thresholds=thresholds)


def _validate(untrained: Predictor, prepared: Prepared, params: Params) -> dict[str, float]:
    predictor = dataclasses.replace(untrained, params=params)
    task, targets = predictor.task, prepared.corpus.validation.targets
    decision = predictor.decide(prepared.validation)
    figures = task.scores(decision.logits, targets, task.thresholds(decision.logits, targets))
    if decision.concepts is not None:
        figures |= concepts.usage(
            decision.concepts.present, targets if isinstance(task, Labelling) else None
        )
    elif decision.selected is not None:
        figures["selected_fraction"] = float(decision.selected.mean())
    # In the network's units, so that the user's choice of units does not outweigh lambda.
    criterion = task.criterion(
        predictor.network_targets(decision.logits), predictor.network_targets(targets)
    )
    return {**figures, "score": predictor.model.validation_score(criterion, decision)}


def _plant_seeds(head: Params, prepared: Prepared) -> None:
    settings, train = prepared.settings, prepared.train
    seeds = parse_seeds(settings.seed_concepts)
    if not seeds:
        return
    if len(seeds) > head["presence"].shape[1]:
        raise UserError(
            f"--seed_concepts gives {len(seeds)} concepts, but --concepts is {settings.concepts}."
        )
    rng = np.random.default_rng(settings.seed)
    rows = rng.choice(np.flatnonzero(train.lengths), 4_000)
    start = rng.integers(train.lengths[rows])
    background = train.excerpts(rows, start, np.minimum(start + 3, train.lengths[rows])).means()
    for concept, phrases in enumerate(seeds.values()):
        head["presence"][:, concept] = seed_direction(
            prepared.reader.encode(phrases).means(), background
        )


def _name_concepts(predictor: Predictor, prepared: Prepared) -> Predictor:
    """Seeded concepts keep their given names; the others are named from training excerpts."""
    if predictor.settings.model != "educe":
        return predictor
    rows = np.random.default_rng(0).permutation(len(prepared.train))[:_NAMING_TEXTS]
    sample: Examples = prepared.corpus.train.take(rows)
    found = predictor.decide(prepared.train.take(rows)).concepts
    assert found is not None
    given = tuple(parse_seeds(predictor.settings.seed_concepts))
    names = keywords.automatic_names(predictor, sample.inputs, found)
    return dataclasses.replace(predictor, concept_names=given + names[len(given) :])
