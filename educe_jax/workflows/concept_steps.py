"""What EDUCE needs before and after the training loop: its seeds planted, its concepts named."""

import dataclasses

import numpy as np

from educe_jax.evaluation import keywords
from educe_jax.models.concepts.seeds import parse_seeds, require_room, seed_direction
from educe_jax.models.decisions import Params
from educe_jax.prediction.predictor import Predictor
from educe_jax.training.prepared import Prepared

_NAMING_TEXTS = 4_000


def plant_seeds(prepared: Prepared, params: Params) -> Params:
    settings, train = prepared.settings, prepared.train
    seeds, presence = parse_seeds(settings.seed_concepts), params["head"]["presence"].copy()
    if not seeds:
        return params
    require_room(seeds, settings.concepts)
    rng = np.random.default_rng(settings.seed)
    rows = rng.choice(np.flatnonzero(train.lengths), 4_000)
    start = rng.integers(train.lengths[rows])
    background = train.excerpts(rows, start, np.minimum(start + 3, train.lengths[rows])).means()
    for concept, phrases in enumerate(seeds.values()):
        presence[:, concept] = seed_direction(prepared.reader.encode(phrases).means(), background)
    return {**params, "head": {**params["head"], "presence": presence}}


def name_concepts(prepared: Prepared, predictor: Predictor) -> Predictor:
    """Seeded concepts keep their given names; the others are named from training excerpts."""
    rows = np.random.default_rng(0).permutation(len(prepared.train))[:_NAMING_TEXTS]
    found = predictor.decide(prepared.train.take(rows)).concepts
    assert found is not None
    given = tuple(parse_seeds(predictor.settings.seed_concepts))
    names = keywords.automatic_names(predictor, prepared.corpus.train.take(rows).inputs, found)
    return dataclasses.replace(predictor, concept_names=given + names[len(given) :])
