"""Changes that an owner makes to a trained model, by flag, by file or in Python."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.data import splits
from educe_jax.data.examples import Examples, example_weights
from educe_jax.errors import UserError
from educe_jax.features.words.reader import WordReader
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.losses import task_losses
from educe_jax.prototypes import solver
from educe_jax.runtime.encoder.reader import EncoderReader
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.review import fingerprint
from educe_jax.runtime.text.tokens import Tokenizer
from educe_jax.tasks import Task
from educe_jax.workflows import deployment, editing, owner_files
from educe_jax.workflows.fitting import tune_thresholds

_REFIT_EXAMPLES = 20_000
_RIDGE = 1e-5  # Keeps the weights finite where concepts separate the labels perfectly.

Concept = int | str  # An id or a name.


class Changes(NamedTuple):
    """Concepts go by id or by name."""

    renamed: Mapping[Any, str] = {}
    dropped: Sequence[Any] = ()
    merged: Sequence[Sequence[Any]] = ()
    ignored: str = ""  # Words, comma-separated.
    file: Definitions | None = None

    def with_file(self, file: Definitions | None, model: Predictor) -> "Changes":
        """A concept file may bring more words to ignore."""
        further = owner_files.further_words(file, model.settings) if file else ""
        return self._replace(file=file, ignored=", ".join(filter(None, [further, self.ignored])))


def corrected(
    predictor: Predictor,
    changes: Changes,
    train: Examples | None = None,
    validation: Examples | None = None,
) -> Predictor:
    """The changed model, fitted again as far as these rows allow.

    A model with a concept file takes only the rows that it was trained on, and a file needs them.
    """
    file, words = changes.file, changes.ignored
    if changes.renamed:
        predictor = _rename(predictor, changes.renamed)
    if changes.dropped or changes.merged:
        predictor = _regroup(predictor, changes.dropped, changes.merged)
    if words:
        predictor = _ignore(predictor, words)
    needs_refit = bool(changes.dropped or changes.merged or words)
    if not (needs_refit or file):
        return predictor
    if train and validation and (file or editing.is_editable(predictor)):
        model = editing.editable(predictor)
        editor, file = editing.Editor(model, train, validation), file or model.exported()
        return editor.refit(file) if needs_refit else editor.rebuild(file)
    return _refit(predictor, train, validation)


def _rename(predictor: Predictor, names: Mapping[Concept, str]) -> Predictor:
    renamed = list(predictor.concept_names)
    for concept, name in names.items():
        renamed[predictor.concept_index(concept)] = name.strip()
    for name in names.values():
        if not name.strip() or name.strip().isdigit() or renamed.count(name.strip()) > 1:
            raise UserError(
                f"A concept's name must be its own, and not empty or a number, but is {name!r}."
            )
    return predictor.with_names(tuple(renamed))


def _regroup(
    predictor: Predictor, dropped: Sequence[Concept], merged: Sequence[Sequence[Concept]]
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


def _ignore(predictor: Predictor, words: str) -> Predictor:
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


def _refit(predictor: Predictor, train: Examples | None, validation: Examples | None) -> Predictor:
    """Fits EDUCE's output layer, and on `validation` the thresholds and the calibration.

    A local model keeps its weights: its concepts do not share excerpts, and on the texts that it
    has learnt from, they would look surer than they are.
    """
    if predictor.has_concepts and not predictor.kind.is_local:
        if train is None:
            raise UserError("EDUCE's output layer must be fitted anew. Give texts and labels.")
        predictor, validation = _refit_output(predictor, train), validation or train
    if validation is None:
        return deployment.without_thresholds(predictor)
    encoded = predictor.for_validation.reader.encode(validation.inputs)
    predictor = tune_thresholds(predictor, encoded, validation.targets)
    return deployment.fit(predictor, validation, encoded)


def _merge(predictor: Predictor, group: list[int]) -> Predictor:
    """The first takes the others' excerpts, and the mean of all their weights."""
    predictor = predictor.with_owner(group)
    head, notes = dict(predictor.params["head"]), list(predictor.concept_notes)
    joined, first = [notes[concept] for concept in group], group[0]
    sizes = [note["sentences"] + 1 for note in joined]
    head["output"] = head["output"].copy()
    head["output"][first] = np.average(head["output"][group], 0, sizes)
    keywords = itertools.chain(*itertools.zip_longest(*(note["keywords"] for note in joined)))
    notes[first] = notes[first] | {
        "keywords": list(dict.fromkeys(filter(None, keywords))),
        "sentences": sum(note["sentences"] for note in joined),
    }
    if "examples" in joined[0]:
        notes[first]["examples"] = [text for note in joined for text in note["examples"]]
    if leanings := dict.fromkeys(note["leaning"] for note in joined if "leaning" in note):
        notes[first]["leaning"] = " or ".join(leanings)
    params = {**predictor.params, "head": head}
    return dataclasses.replace(predictor, params=params, concept_notes=tuple(notes))


def _refit_output(predictor: Predictor, train: Examples) -> Predictor:
    """Fits the output layer alone, to the concepts found in these examples."""
    rows, settings = splits.subset(train, _REFIT_EXAMPLES, seed=0), predictor.settings
    present = predictor.presence(predictor.reader.encode(rows.inputs))
    weights = example_weights(rows.targets, settings.balance_classes)
    columns = present, predictor.network_targets(rows.targets), weights
    data = [column.astype(np.float32) for column in columns]
    head = predictor.params["head"]
    start = {"output": head["output"], "base": head["base"] * settings.intercept}
    layer = solver.minimise(_output_loss, (predictor.task, settings.intercept), start, data)
    params = {**predictor.params, "head": {**head, **layer}}
    return dataclasses.replace(predictor, params=params, refitted_on=fingerprint(train.inputs))


def _output_loss(fixed: tuple[Task, bool], layer: Any, data: list[jax.Array]) -> jax.Array:
    (task, has_intercept), (present, targets, weights) = fixed, data
    losses = task_losses(task, present @ layer["output"] + layer["base"] * has_intercept, targets)
    return (weights * losses).mean() + _RIDGE * (layer["output"] ** 2).sum()
