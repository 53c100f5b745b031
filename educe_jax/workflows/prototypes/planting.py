"""Chooses the number of prototypes and their first places, by validation."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from educe_jax.config.settings import MAX_CONCEPTS, Settings
from educe_jax.errors import UserError
from educe_jax.features.sentence_reader import SentenceReader
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Params
from educe_jax.models.prototypes import clustering
from educe_jax.models.prototypes.clustering import Plan
from educe_jax.workflows.preparing import Prepared
from educe_jax.workflows.prototypes.split import Split

logger = logging.getLogger(__name__)

_VARIED = ("has_sinks", "silent_share", "strengths", "prototypes", "leaning_weight")
_CLUSTERED_SENTENCES = 20_000
_MARGIN = 0.015
_COST_OF_STRAYS = 0.3
_COST_OF_DOUBLING = 0.04  # Twice the concepts must lower the errors by this share.


def start(prepared: Prepared) -> tuple[Settings, Callable[[Params], Params]]:
    """The settings with the number of concepts, and a function that puts the prototypes in."""
    settings, corpus = prepared.settings, prepared.corpus
    train = Split.of(prepared, prepared.train, corpus.train)
    validation = Split.of(prepared, prepared.validation, corpus.validation)
    if not len(train.readable):
        raise UserError(f"--vectors={settings.vectors} can read none of the training texts.")
    seeds = _seed_vectors(prepared)
    logger.info("Finding the topics within each leaning.")

    @functools.cache
    def planted(plan: Plan) -> Params:
        return _plant(train, seeds, plan, settings.seed)

    @functools.cache
    def cost(plan: Plan, field: str) -> float:
        errors, strays, cosine = _judge(validation, planted(plan))
        # More prototypes may buy tighter topics. Silence or a weaker leaning would only fake them.
        looseness = {"prototypes": -cosine, "silent_share": 0}.get(field, _COST_OF_STRAYS * strays)
        size = _COST_OF_DOUBLING * np.log2(max(plan.prototypes, 1))
        return errors + settings.topic_weight * looseness + size

    plan = _first_plan(train)
    if settings.concepts:
        plan = plan._replace(prototypes=settings.concepts - len(seeds))
    for field in [name for name in _VARIED if name != "prototypes" or not settings.concepts]:
        own = functools.partial(cost, field=field)
        while own(best := min(_neighbours(plan, field), key=own)) < own(plan) - _MARGIN:
            plan = best
    params = planted(plan)
    logger.debug("Starting from %s.", plan)
    chosen = dataclasses.replace(settings, concepts=len(params["head"]["output"]))
    return chosen, lambda _: params


def _first_plan(train: Split) -> Plan:
    """Enough prototypes for topics within each label; and the longer the texts, the more silent."""
    sentences, sides = len(train.readable), len(train.shift) * (1 if train.task.has_labels else 2)
    count = max(round(0.6 * sentences ** (1 / 3)) + 4, sides + min(sides, sentences // 400))
    per_text = sentences / len(train.encoded)
    silent = max(0.04, 1 - 1.6 / per_text**0.5)
    return Plan(min(count, MAX_CONCEPTS // 2), 1 + int(per_text > 1.4), round(silent, 3), 1.0)


def _neighbours(plan: Plan, field: str) -> Iterator[Plan]:
    """The plan itself, and with one step up or down in this field."""
    odds = plan.silent_share / (1 - plan.silent_share)
    steps: dict[str, list[Any]] = {
        "silent_share": [round(odds * k / (1 + odds * k), 3) for k in (1 / 3, 3)],
        "has_sinks": [False],
        "strengths": [n for n in (plan.strengths - 1, plan.strengths + 1) if 1 <= n <= 3],
        "prototypes": [min(round(1.5 * plan.prototypes), MAX_CONCEPTS // 2)],
        "leaning_weight": [w for w in (plan.leaning_weight / 2, plan.leaning_weight * 2) if w < 9],
    }
    yield plan
    yield from (plan._replace(**{field: value}) for value in steps[field])


def _plant(train: Split, seeds: list[clustering.Vectors], plan: Plan, seed: int) -> Params:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(train.readable)[:_CLUSTERED_SENTENCES]
    vectors, is_signed = train.vectors(rows), not train.task.has_labels
    some = plan._replace(prototypes=max(plan.prototypes, 1))
    gate = clustering.cluster(vectors, train.leanings(rows), is_signed, some, rng)
    gate = {name: value[: plan.prototypes] for name, value in gate.items()}
    for phrases in reversed(seeds):
        gate = clustering.with_seed(gate, phrases, vectors)
    count = len(gate["bias"])
    if plan.has_sinks:
        bystanders = rng.permutation(train.bystanders)[:_CLUSTERED_SENTENCES]
        gate = clustering.with_sinks(
            gate, train.vectors(bystanders), vectors[train.is_alone[rows]], rng
        )
    head = train.fit_output(train.assign(gate, count), count)
    head["owners"] = np.eye(len(gate["bias"]), count, dtype="f")
    return {"gate": gate | {"shift": train.shift}, "head": head}


def _judge(validation: Split, params: Params) -> tuple[float, float, float]:
    """The errors, the share of sentences nearer to another's topic, and their mean cosine."""
    count = len(params["head"]["output"])
    chosen = validation.assign(params["gate"], count)
    rows = np.flatnonzero(chosen >= 0)
    cosines = validation.vectors(rows) @ clustering.unit(params["gate"]["topic"][:count]).T
    return (
        validation.errors(params["head"], chosen),
        (cosines.argmax(1) != chosen[rows]).sum() / max(len(rows), 1),
        cosines[np.arange(len(rows)), chosen[rows]].sum() / max(len(rows), 1),
    )


def _seed_vectors(prepared: Prepared) -> list[clustering.Vectors]:
    assert isinstance(prepared.reader, SentenceReader)
    seeds = parse_seeds(prepared.settings.seed_concepts)
    cuts = [prepared.reader.cut(phrases).sentences or [""] for phrases in seeds.values()]
    return [prepared.reader.vectors(sentences).astype(np.float32) for sentences in cuts]
