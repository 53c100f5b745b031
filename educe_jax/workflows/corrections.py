"""Changes that a user makes to a trained concept model. Each returns a new predictor."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from scipy import optimize

from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.data import splits
from educe_jax.data.examples import Examples, example_weights
from educe_jax.errors import UserError
from educe_jax.evaluation import breakdown
from educe_jax.features.words.reader import WordReader
from educe_jax.models.concepts import network
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.losses import task_losses
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.encoder.reader import EncoderReader
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.review import fingerprint
from educe_jax.runtime.text.tokens import Tokenizer
from educe_jax.tasks import Targets
from educe_jax.workflows import deployment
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
    return predictor.with_names(tuple(renamed))


def regroup(
    predictor: Predictor, dropped: Sequence[int | str], merged: Sequence[Sequence[int | str]] = ()
) -> Predictor:
    """Removes concepts, and makes each merged group one, under the name of its first.

    The others find the same excerpts as before, and are numbered anew.
    """
    groups = [list(dict.fromkeys(map(predictor.concept_index, group))) for group in merged]
    gone = {predictor.concept_index(concept) for concept in dropped}
    named = [*gone, *itertools.chain(*groups)]
    if len(set(named)) < len(named) or any(len(group) < 2 for group in groups):
        raise UserError("Merge two or more concepts, none of which is dropped or merged twice.")
    for group in groups:
        predictor = _merge(predictor, group)
        gone.update(group[1:])
    kept = [index for index in range(len(predictor.concept_names)) if index not in gone]
    if not kept:
        raise UserError("At least one concept must remain.")
    seeds = list(parse_seeds(predictor.settings.seed_concepts).items())
    listed = "; ".join(f"{seeds[i][0]}: {', '.join(seeds[i][1])}" for i in kept if i < len(seeds))
    notes, count = predictor.concept_notes, min(len(kept), MAX_CONCEPTS)
    return dataclasses.replace(
        predictor,
        settings=dataclasses.replace(predictor.settings, concepts=count, seed_concepts=listed),
        params=predictor.with_concepts(kept),
        concept_names=tuple(predictor.concept_names[index] for index in kept),
        concept_notes=notes and tuple(notes[index] for index in kept),
    )


def ignore(predictor: Predictor, words: str) -> Predictor:
    """The model no longer sees these words, and no list of phrases in a name keeps one."""
    if not isinstance(predictor.reader, EncoderReader | WordReader):
        raise UserError("This model reads photos, and has no words to ignore.")
    listed = ", ".join(filter(None, [predictor.settings.ignore_words, words]))
    settings = dataclasses.replace(predictor.settings, ignore_words=listed)
    before, after = predictor.reader.tokenizer, Tokenizer.of(settings)

    def is_seen(phrase: str) -> bool:
        return before.words(phrase) == after.words(phrase)

    names = list(predictor.concept_names)
    notes = [n | {"keywords": [*filter(is_seen, n["keywords"])]} for n in predictor.concept_notes]
    for concept, note in enumerate(notes):
        left = ", ".join([*filter(is_seen, names[concept].split(", "))] or note["keywords"][:2])
        if "leaning" in note and left and left not in names:
            names[concept] = left
    return dataclasses.replace(
        predictor,
        settings=settings,
        reader=dataclasses.replace(predictor.reader, tokenizer=after),
        concept_names=tuple(names),
        concept_notes=tuple(notes),
    )


def refit(predictor: Predictor, train: Examples, validation: Examples | None) -> Predictor:
    """After a correction, fits the output layer, and on `validation` thresholds and calibration.

    A local model keeps its weights: its concepts do not share excerpts, and on the texts that it
    has learnt from, they would look surer than they are.
    """
    if not predictor.kind.is_local:
        rows = splits.subset(train, _REFIT_EXAMPLES, seed=0)
        predictor = refit_output(predictor, predictor.reader.encode(rows.inputs), rows.targets)
        predictor = dataclasses.replace(predictor, refitted_on=fingerprint(train.inputs))
        validation = validation or train
    if validation is None:
        return predictor
    encoded = predictor.for_validation.reader.encode(validation.inputs)
    predictor = tune_thresholds(predictor, encoded, validation.targets)
    return deployment.fit(predictor, validation, encoded)


def _merge(predictor: Predictor, group: list[int]) -> Predictor:
    """The first takes the others' excerpts, and the mean of all their weights."""
    predictor = predictor.with_owner(group)
    head, notes = dict(predictor.params["head"]), list(predictor.concept_notes)
    own, first = [notes[concept] for concept in group], group[0]
    sizes = [note["sentences"] + 1 for note in own]
    head["output"] = head["output"].copy()
    head["output"][first] = np.average(head["output"][group], 0, sizes)
    keywords = itertools.chain(*itertools.zip_longest(*(note["keywords"] for note in own)))
    notes[first] = notes[first] | {
        "keywords": list(dict.fromkeys(filter(None, keywords))),
        "sentences": sum(note["sentences"] for note in own),
    }
    if "examples" in own[0]:
        notes[first]["examples"] = [text for note in own for text in note["examples"]]
    if leanings := dict.fromkeys(note["leaning"] for note in own if "leaning" in note):
        notes[first]["leaning"] = " or ".join(leanings)
    params = {**predictor.params, "head": head}
    return dataclasses.replace(predictor, params=params, concept_notes=tuple(notes))


def refit_output(predictor: Predictor, encoded: Encoded, targets: Targets) -> Predictor:
    """Fits the output layer alone, to the concepts found in these training examples."""
    z = predictor.presence(encoded).astype(np.float32)
    weights = example_weights(targets, predictor.settings.balance_classes)
    data = z, predictor.network_targets(targets).astype(np.float32), weights.astype(np.float32)
    head, intercept = predictor.params["head"], predictor.settings.intercept

    def layer(flat: Any) -> dict[str, Any]:
        matrix = flat.reshape(-1, len(predictor.labels))
        return {"output": matrix[1:], "base": matrix[0] * intercept}

    @jax.jit
    @jax.value_and_grad
    def loss(flat: jax.Array, z: jax.Array, targets: jax.Array, weights: jax.Array) -> jax.Array:
        losses = task_losses(predictor.task, network.output_logits(layer(flat), z), targets)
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
    """Each set of concepts met, its prediction at their mean amounts, and how often it is met."""
    return breakdown.pattern_table(predictor, predictor.concepts_in(encoded))
