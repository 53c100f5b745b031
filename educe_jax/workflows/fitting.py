"""From a prepared corpus to a trained predictor."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Weights, example_weights
from educe_jax.evaluation import concepts
from educe_jax.features.batches import Batches
from educe_jax.features.encoded import Encoded
from educe_jax.models.concepts.model import Educe
from educe_jax.models.interface import Params, Schedule
from educe_jax.models.kinds import build_model, kind_of
from educe_jax.models.prototypes.model import Prototypes
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import TASKS, Targets
from educe_jax.training import loop, step
from educe_jax.training.checkpoints import Progress
from educe_jax.workflows import concept_steps, deployment
from educe_jax.workflows.preparing import Prepared
from educe_jax.workflows.prototypes import planting, presenting


class Steps(NamedTuple):
    """What a model needs done with the data, before the loop and after it.

    `start` may fill in settings that it chooses by validation, and gives the function that puts
    first values in the parameters.
    """

    start: Callable[[Prepared], tuple[Settings, Callable[[Params], Params]]]
    finish: Callable[[Prepared, Predictor], Predictor]


_NO_STEPS = Steps(lambda prepared: (prepared.settings, dict), lambda _, predictor: predictor)
_STEPS: dict[Any, Steps] = {
    Educe: Steps(concept_steps.start, concept_steps.name_concepts),
    Prototypes: Steps(planting.start, presenting.finish),
}


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[Predictor, Progress]:
    corpus, steps = prepared.corpus, _STEPS.get(kind_of(prepared.settings).build, _NO_STEPS)
    task, (settings, plant) = TASKS[corpus.task], steps.start(prepared)
    offset, scale = task.units(corpus.train.targets)
    untrained = Predictor(
        settings, corpus.task, corpus.labels, prepared.reader, {}, offset, scale, 0 * scale
    )
    targets = untrained.network_targets(corpus.train.targets)
    batches = training_batches(prepared.train, targets, settings, corpus.train.weights)
    schedule = Schedule(batches.steps_per_epoch, resolved(settings.epochs))
    model = build_model(settings, task, len(corpus.labels), schedule)
    optimizer = step.make_optimizer(settings, schedule)
    dimension = prepared.train.table.shape[1]
    state = step.initial_state(
        model, optimizer, settings.seed, dimension, task.prior(batches.targets)
    )
    state = step.with_params(state, plant(state.params), optimizer)
    validate = functools.partial(_validate, untrained, prepared)
    params, progress = loop.train(model, optimizer, state, batches, settings, validate, hooks)
    predictor = steps.finish(prepared, dataclasses.replace(untrained, params=params))
    predictor = tune_thresholds(predictor, prepared.validation, corpus.validation.targets)
    return deployment.make_ready(predictor, corpus, prepared.train, prepared.validation), progress


def training_batches(
    encoded: Encoded, targets: Targets, settings: Settings, given: Weights | None = None
) -> Batches:
    weights = example_weights(targets, settings.balance_classes, given)
    sizes = resolved(settings.batch_size), settings.steps_per_dispatch
    return Batches(encoded, targets, weights, *sizes, settings.seed, settings.word_dropout)


def tune_thresholds(predictor: Predictor, validation: Encoded, targets: Targets) -> Predictor:
    if not predictor.task.has_thresholds:
        return predictor
    thresholds = predictor.task.thresholds(predictor.decide(validation).logits, targets)
    return dataclasses.replace(predictor, thresholds=thresholds)


def _validate(untrained: Predictor, prepared: Prepared, params: Params) -> dict[str, float]:
    predictor = dataclasses.replace(untrained, params=params)
    task, targets = predictor.task, prepared.corpus.validation.targets
    decision = predictor.decide(prepared.validation)
    figures = task.scores(decision.logits, targets, task.thresholds(decision.logits, targets))
    if decision.concepts is not None:
        figures |= concepts.usage(decision.concepts.present, targets if task.has_labels else None)
    elif decision.selected is not None:
        figures["selected_fraction"] = float(decision.selected.mean())
    # In the network's units, so that the user's choice of units does not outweigh lambda.
    criterion = task.criterion(
        predictor.network_targets(decision.logits), predictor.network_targets(targets)
    )
    return {**figures, "score": predictor.model.validation_score(criterion, decision)}
