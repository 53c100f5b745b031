"""Trains a prototype model: its leanings, then its topics, and then all that follows from them."""

import dataclasses
import logging
import time

import numpy as np

from educe_jax.prototypes import leanings, tuning
from educe_jax.prototypes.building import Builder
from educe_jax.prototypes.leanings import Learner
from educe_jax.prototypes.topics import gathering
from educe_jax.runtime.prototypes.parameters import Unseen, Weights
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.training import loop
from educe_jax.training.checkpoints import Checkpoints, Progress
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[PrototypePredictor, Progress, Prepared]:
    """Also returns the corpus as the model reads it, which tuning changes."""
    started = time.monotonic()
    model, tuned = _untrained(prepared), None
    if prepared.settings.tune_layers:
        tuned = tuning.tune(prepared, model.sides, hooks)
        prepared, model = tuned.prepared, _untrained(tuned.prepared)

    logger.info("Fitting the leanings.")
    learner = tuning.learner_of(prepared, model.sides)
    model = _with_leanings(model, learner, None if tuned else hooks.checkpoints)
    if tuned:
        model = model.with_params(unseen=model.unseen._replace(tuned_on=tuned.seen))

    logger.info("Finding the topics.")
    builder, given = Builder.of(model, learner), prepared.given.for_training()
    space, file = gathering.gather(model, given, learner.train.clauses, builder.sample)
    built = dataclasses.replace(builder, model=model.with_params(space=space)).build(file)
    if tuned:
        return built, tuned.progress, prepared
    record = {"epoch": 1, **_validated(model, learner)}
    hooks.on_epoch(record)
    progress = Progress(seconds=time.monotonic() - started, history=[record], best_epoch=0)
    return built, progress, prepared


def _untrained(prepared: Prepared) -> PrototypePredictor:
    model = PrototypePredictor.untrained(prepared.settings, prepared.corpus, prepared.reader)
    return dataclasses.replace(model, positions=tuple(prepared.facts["scale"]))


def _with_leanings(
    model: PrototypePredictor, learner: Learner, checkpoints: Checkpoints | None
) -> PrototypePredictor:
    out_of_fold, start = learner.out_of_fold()
    model = model.with_params(**learner.fit(_resumed(checkpoints, start)))
    train, held = learner.train.clauses, learner.validation.clauses
    keys, found = leanings.remembered([(train, out_of_fold), (held, model.leanings(held))])
    nothing, rows = np.zeros(0, np.int64), leanings.key_of_rows(learner.train.examples)
    return model.with_params(
        unseen=Unseen(keys, found, tuned_on=nothing, rows=rows, taught=nothing)
    )


def _resumed(checkpoints: Checkpoints | None, start: Weights) -> Weights:
    """A run of format 3 kept the weights of its folds side by side. Its terms were other ones."""
    if not (loaded := checkpoints and checkpoints.load()):
        return start
    logger.info("Resuming from the checkpoint's weights.")
    vector, (size, axes) = loaded[0]["0-params-head-vector"], start.vector.shape
    if vector.shape[1] % axes:  # It took two subjects for a scale.
        return start
    return start._replace(vector=vector.reshape(size, -1, axes).mean(1))


def _validated(model: PrototypePredictor, learner: Learner) -> dict[str, float]:
    held, bias = learner.validation.clauses, model.leaning_weights(is_blind=True).bias
    values = learner.targets[0][len(learner.train.examples) :]
    return leanings.figures_of(
        model.sides, leanings.of_texts(model.leanings(held), bias, held), values
    )
