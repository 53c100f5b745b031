"""From a prepared corpus to a trained predictor."""

import dataclasses
import functools
from collections.abc import Callable

from educe_jax.config.kinds import Grounds, kind_of
from educe_jax.config.options import resolved
from educe_jax.evaluation import concepts
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.batches import training_batches
from educe_jax.legacy import resuming
from educe_jax.legacy.predictor import SentencePredictor
from educe_jax.models.interface import Schedule
from educe_jax.networks.predictor import NetworkPredictor
from educe_jax.prototypes import fitting as prototypes
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Targets
from educe_jax.training import loop, step
from educe_jax.training.checkpoints import Progress
from educe_jax.training.prepared import Prepared
from educe_jax.workflows import concept_steps, deployment, rationale_steps


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[Predictor, Progress]:
    predictor: Predictor
    if kind_of(prepared.settings).is_local and not prepared.is_format_2:
        predictor, progress, prepared = prototypes.fit(prepared, hooks)
    else:
        predictor, progress = _fit_weights(prepared, hooks)
    corpus = prepared.corpus
    predictor = tune_thresholds(predictor, prepared.validation, corpus.validation.targets)
    return deployment.make_ready(predictor, corpus, prepared.train, prepared.validation), progress


def tune_thresholds(predictor: Predictor, validation: Encoded, targets: Targets) -> Predictor:
    if not predictor.task.has_thresholds:
        return predictor
    thresholds = predictor.task.thresholds(predictor.decide(validation).logits, targets)
    return dataclasses.replace(predictor, thresholds=thresholds)


def _fit_weights(prepared: Prepared, hooks: loop.Hooks) -> tuple[Predictor, Progress]:
    corpus, settings, reader = prepared[:3]
    if prepared.is_format_2:
        settings, first = resuming.start(settings, hooks.checkpoints)
        old = SentencePredictor.untrained(settings, corpus, reader)
        predictor, progress = _fit_network(old, prepared, hooks, lambda _: first)
        return resuming.finish(prepared, predictor), progress
    untrained = NetworkPredictor.untrained(settings, corpus, reader)
    if kind_of(settings).grounds is not Grounds.CONCEPTS:
        return _fit_network(untrained, prepared, hooks, dict)
    seeded = functools.partial(concept_steps.plant_seeds, prepared)
    predictor, progress = _fit_network(untrained, prepared, hooks, seeded)
    if settings.prune:
        predictor = concept_steps.prune(prepared, predictor)
    return concept_steps.name_concepts(prepared, predictor), progress


def _fit_network(
    untrained: NetworkPredictor,
    prepared: Prepared,
    hooks: loop.Hooks,
    start: Callable[[Params], Params],
) -> tuple[Predictor, Progress]:
    """`start` may change the first parameters."""
    train, settings = prepared.corpus.train, untrained.settings
    targets = untrained.network_targets(train.targets)
    batches = training_batches(prepared.train, targets, settings, train.weights)
    schedule = Schedule(batches.steps_per_epoch, resolved(settings.epochs))
    model, optimizer = untrained.network(schedule), step.make_optimizer(settings, schedule)
    dimension, prior = prepared.train.table.shape[1], untrained.task.prior(batches.targets)
    state = step.initial_state(model, optimizer, settings.seed, dimension, prior)
    state = step.with_params(state, start(state.params), optimizer)
    test = prepared.corpus.test if hooks.gold else None
    gold = Assessment(untrained, test, prepared.reader.encode(test.inputs)) if test else None
    validate = functools.partial(_validate, untrained, prepared, gold)
    params, progress = loop.train(model, optimizer, state, batches, settings, validate, hooks)
    return _trained(untrained, prepared, params), progress


def _trained(untrained: NetworkPredictor, prepared: Prepared, params: Params) -> NetworkPredictor:
    if "threshold" in params:
        params = rationale_steps.with_threshold(untrained.model, params, prepared.validation)
    return dataclasses.replace(untrained, params=params)


def _validate(
    untrained: NetworkPredictor, prepared: Prepared, gold: Assessment | None, params: Params
) -> dict[str, float]:
    predictor = _trained(untrained, prepared, params)
    task, targets = predictor.task, prepared.corpus.validation.targets
    decision = predictor.decide(prepared.validation)
    figures = task.scores(decision.logits, targets, task.thresholds(decision.logits, targets))
    if decision.concepts is not None:
        figures |= concepts.usage(decision.concepts.present, targets if task.has_labels else None)
    elif decision.selected is not None:
        figures["selected_fraction"] = float(decision.selected.mean())
    if gold and (scores := dataclasses.replace(gold, predictor=predictor).rationale_scores):
        figures["test_precision"] = scores["rationale_precision"]
    # In the network's units, so that the user's choice of units does not outweigh lambda.
    criterion = task.criterion(
        predictor.network_targets(decision.logits), predictor.network_targets(targets)
    )
    return {**figures, "score": predictor.model.validation_score(criterion, decision)}
