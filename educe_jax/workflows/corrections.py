"""Changes that a user makes to a trained concept model. Each returns a new predictor."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from scipy import optimize

from educe_jax.data import splits
from educe_jax.data.examples import Examples, example_weights
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.models.concepts import network
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import ConceptModel
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import Targets
from educe_jax.workflows.fitting import tune_thresholds

_REFIT_EXAMPLES = 20_000
_RIDGE = 1e-5  # Keeps the weights finite where concepts separate the labels perfectly.


def rename(predictor: Predictor, names: Mapping[int | str, str]) -> Predictor:
    renamed = list(predictor.concept_names)
    for concept, name in names.items():
        renamed[predictor.concept_index(concept)] = name.strip()
    for name in names.values():
        if not name.strip() or name.strip().isdigit() or renamed.count(name.strip()) > 1:
            raise UserError(
                f"A concept's name must be its own, and not empty or a number, but is {name!r}."
            )
    return dataclasses.replace(predictor, concept_names=tuple(renamed))


def drop(predictor: Predictor, concepts: Sequence[int | str]) -> Predictor:
    """Removes concepts. The others find the same excerpts as before, and are numbered anew."""
    dropped = {predictor.concept_index(concept) for concept in concepts}
    kept = [index for index in range(len(predictor.concept_names)) if index not in dropped]
    if not kept:
        raise UserError("At least one concept must remain.")
    assert isinstance(predictor.model, ConceptModel)
    seeds = list(parse_seeds(predictor.settings.seed_concepts).items())
    listed = "; ".join(f"{seeds[i][0]}: {', '.join(seeds[i][1])}" for i in kept if i < len(seeds))
    return dataclasses.replace(
        predictor,
        settings=dataclasses.replace(predictor.settings, concepts=len(kept), seed_concepts=listed),
        params=predictor.model.keep_concepts(predictor.params, kept),
        concept_names=tuple(predictor.concept_names[index] for index in kept),
    )


def drop_and_refit(
    predictor: Predictor, concepts: Sequence[int | str], train: Examples, validation: Examples
) -> Predictor:
    """Drops concepts, and fits the output layer and any thresholds to those that remain."""
    train, encode = splits.subset(train, _REFIT_EXAMPLES, seed=0), predictor.reader.encode
    refitted = refit_output(drop(predictor, concepts), encode(train.inputs), train.targets)
    if not predictor.task.has_thresholds:
        return refitted
    return tune_thresholds(refitted, encode(validation.inputs), validation.targets)


def refit_output(predictor: Predictor, encoded: Encoded, targets: Targets) -> Predictor:
    """Fits the output layer alone, to the concepts found in these training examples."""
    z = presence(predictor, encoded).astype(np.float32)
    weights = example_weights(targets, predictor.settings.balance_classes)
    data = z, predictor.network_targets(targets).astype(np.float32), weights.astype(np.float32)
    head, intercept = predictor.params["head"], predictor.settings.intercept

    def layer(flat: Any) -> dict[str, Any]:
        matrix = flat.reshape(-1, len(predictor.labels))
        return {"output": matrix[1:], "base": matrix[0] * intercept}

    @jax.jit
    @jax.value_and_grad
    def loss(flat: jax.Array, z: jax.Array, targets: jax.Array, weights: jax.Array) -> jax.Array:
        losses = jax.vmap(predictor.task.loss)(network.output_logits(layer(flat), z), targets)
        return (weights * losses).mean() + _RIDGE * (layer(flat)["output"] ** 2).sum()

    start = np.vstack([head["base"], head["output"]]).ravel()
    fitted = optimize.minimize(
        lambda flat: jax.tree.map(np.float64, loss(flat, *data)),
        start,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 200},
    )
    head = {**head, **layer(fitted.x.astype(np.float32))}
    return dataclasses.replace(predictor, params={**predictor.params, "head": head})


def pattern_table(predictor: Predictor, encoded: Encoded) -> list[dict[str, Any]]:
    """The model as a lookup table: each set of concepts met, its prediction, and how often."""
    support = collections.Counter(map(tuple, presence(predictor, encoded).tolist())).most_common()
    patterns = np.array([pattern for pattern, _ in support])
    predicted = predictor.predictions(predictor.logits(patterns))
    return [
        {"concepts": np.flatnonzero(pattern).tolist(), "prediction": prediction, "support": count}
        for (pattern, count), prediction in zip(support, predicted, strict=True)
    ]


def presence(predictor: Predictor, encoded: Encoded) -> np.ndarray:
    found = predictor.decide(encoded).concepts
    if found is None:
        raise UserError(f"A model of --model={predictor.settings.model} has no concepts.")
    return found.present
