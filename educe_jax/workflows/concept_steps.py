"""What EDUCE needs before and after the training loop: seeds, pruning and names."""

import dataclasses
import logging

import numpy as np
from jaxtyping import Bool, Float

from educe_jax.evaluation import keywords
from educe_jax.models.concepts.seeds import parse_seeds, require_room, seed_direction
from educe_jax.models.losses import task_losses
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Targets, Task
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)

_NAMING_TEXTS = 4_000


def plant_seeds(prepared: Prepared, params: Params) -> Params:
    settings, reader, train = prepared.settings, prepared.reader, prepared.train
    seeds, presence = parse_seeds(settings.seed_concepts), params["head"]["presence"].copy()
    if not seeds:
        return params
    require_room(seeds, settings.concepts)
    rng = np.random.default_rng(settings.seed)
    rows = rng.choice(np.flatnonzero(train.lengths), 4_000)
    start = rng.integers(train.lengths[rows])
    excerpts = train.excerpts(rows, start, np.minimum(start + 3, train.lengths[rows]))
    background = reader.alone(excerpts).means()
    for concept, phrases in enumerate(seeds.values()):
        direction = seed_direction(reader.alone(reader.encode(phrases)).means(), background)
        presence[: len(direction), concept] = direction
    return {**params, "head": {**params["head"], "presence": presence}}


def prune(prepared: Prepared, predictor: Predictor) -> Predictor:
    """Drops the concepts that the validation rows do not need. Seeded ones stay."""
    settings, head = predictor.settings, predictor.params["head"]
    present = predictor.presence(prepared.validation)
    # A dropped concept's mean effect moves into the base, if there is one.
    means = present.mean(0) * settings.intercept
    targets = predictor.network_targets(prepared.corpus.validation.targets)
    seeded = len(parse_seeds(settings.seed_concepts))
    kept = needed_concepts(predictor.task, head, present, means, targets, seeded)
    logger.info("The validation rows need %d of the %d concepts.", len(kept), len(means))
    params = predictor.with_concepts(kept)
    moved = np.delete(means, kept) @ np.delete(head["output"], kept, axis=0)
    params["head"]["base"] = (head["base"] + moved).astype(np.float32)
    settings = dataclasses.replace(settings, concepts=len(kept))
    return dataclasses.replace(predictor, settings=settings, params=params)


def needed_concepts(
    task: Task,
    head: Params,
    present: Bool[np.ndarray, "texts concepts"],
    means: Float[np.ndarray, " concepts"],
    targets: Targets,
    seeded: int = 0,
) -> list[int]:
    """Backward elimination, while the loss stays within a standard error of the whole model's."""

    def losses(kept: list[int]) -> Float[np.ndarray, " texts"]:
        amounts = np.where(np.isin(np.arange(len(means)), kept), present, means)
        logits = amounts @ head["output"] + head["base"]
        return np.asarray(task_losses(task, logits, targets.astype(float)))  # type: ignore[arg-type]

    kept = list(range(len(means)))
    whole = losses(kept)
    while len(kept) > max(seeded, 1):
        options = ([concept for concept in kept if concept != gone] for gone in kept[seeded:])
        fewer = min(options, key=lambda option: losses(option).mean())
        rise = losses(fewer) - whole
        if rise.mean() > rise.std() / np.sqrt(len(rise)):
            break
        kept = fewer
    return kept


def name_concepts(prepared: Prepared, predictor: Predictor) -> Predictor:
    """Seeded concepts keep their given names; the others are named from training excerpts."""
    rows = np.random.default_rng(0).permutation(len(prepared.train))[:_NAMING_TEXTS]
    found = predictor.decide(prepared.train.take(rows)).concepts
    assert found is not None
    given = tuple(parse_seeds(predictor.settings.seed_concepts))
    names = keywords.automatic_names(predictor, prepared.corpus.train.take(rows).inputs, found)
    return dataclasses.replace(predictor, concept_names=given + names[len(given) :])
