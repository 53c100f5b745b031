"""Builds a prototype model anew from an edited concept file, and says what that changes."""

import dataclasses
import functools
import logging
from typing import Any

from educe_jax.config.definitions import Definitions
from educe_jax.data.examples import Examples
from educe_jax.errors import UserError
from educe_jax.evaluation.assessment import Assessment
from educe_jax.prototypes import building, concepts, leanings, notes
from educe_jax.prototypes.editing import changes
from educe_jax.prototypes.leanings import Learner, Rows
from educe_jax.runtime import comparison
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.prototypes import formulas
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.training.prepared import Prepared
from educe_jax.workflows import deployment
from educe_jax.workflows.fitting import tune_thresholds

logger = logging.getLogger(__name__)

_SHOWN_CHANGES = 20


def is_editable(predictor: Predictor) -> bool:
    return isinstance(predictor, PrototypePredictor) and not predictor.is_export


def editable(predictor: Predictor, ability: str = "has a concept file") -> PrototypePredictor:
    if predictor.is_export:
        raise UserError("This model is an export. Use the model from which it was made.")
    if not isinstance(predictor, PrototypePredictor):
        raise UserError(
            f"Only a model of --model=prototypes {ability}. If this is one from release 0.2, "
            "train it again."
        )
    return predictor


class Editor:
    """It reads the rows once, so that each edit takes seconds. The view and the background stay."""

    def __init__(self, model: PrototypePredictor, train: Examples, validation: Examples) -> None:
        self.model, self.train, self.validation = model, train, validation
        self.held = model.reader.without_validation().encode(validation.inputs)

    @functools.cached_property
    def builder(self) -> building.Builder:
        model, train = self.model, self.train
        rows = Rows(train, model.reader.encode(train.inputs)), Rows(self.validation, self.held)
        offset, scale = model.task.units(train.targets)
        plain = dataclasses.replace(model, offset=offset, scale=scale, thresholds=0 * scale)
        return building.Builder.of(plain, Learner(model.sides, model.settings, *rows))

    def assess(self, model: PrototypePredictor) -> Assessment:
        """On the validation rows, which are read again only if the model has another reader."""
        reader = model.reader.without_validation()
        is_same = model.reader is self.model.reader
        held = self.held if is_same else reader.encode(self.validation.inputs)
        return Assessment(model, self.validation, held)

    def rebuild(self, file: Definitions) -> PrototypePredictor:
        """The model of these definitions. If only names change, its answers stay as they are."""
        file, model = file.with_other() if self.model.topics.other >= 0 else file, self.model
        if _deciding(file, model) != _deciding(model.exported(), model):
            return self.refit(file)
        bare = tuple(topic._replace(concepts=()) for topic in file.topics)
        model = dataclasses.replace(model, file=file._replace(topics=bare))
        return notes.named(model, concepts.listed(file.topics, model.sides, model.labels))

    def refit(self, file: Definitions) -> PrototypePredictor:
        """Fits the output layer, the thresholds and the calibration to these definitions."""
        model = self.model
        if not file.topics:
            raise UserError("The concept file has no topics.")
        stock = _formulas(file, model)
        stock = stock and formulas.without(stock, file.corrections)
        if stock != model.reader.formulas:
            reader = dataclasses.replace(model.reader, formulas=stock)
            editor = Editor(dataclasses.replace(model, reader=reader), self.train, self.validation)
            return editor.refit(file)
        built: Predictor = self.builder.build(file)
        built = tune_thresholds(built, self.held, self.validation.targets)
        return editable(deployment.fit(built, self.validation, self.held))


def is_trained_on(model: PrototypePredictor, train: Examples) -> bool:
    """A model of format 3 knows only its excerpts, which words ignored since then have changed."""
    if len(model.unseen.rows):
        return bool(model.unseen.rows == leanings.key_of_rows(train))
    is_known = leanings.are_known(model.unseen, model.reader.cut(train.inputs).texts)
    return bool(is_known.mean() > (0.5 if model.settings.ignore_words else 0.97))


def _deciding(file: Definitions, model: PrototypePredictor) -> Any:
    """All that the answers depend on, which names and approvals do not."""
    numbers = {topic.name: at for at, topic in enumerate(file.topics)}
    topics = [(topic.examples, topic.ignore, topic.is_other) for topic in file.topics]
    entries = [[(e.leaning, e.id, e.ignore) for e in topic.concepts] for topic in file.topics]
    fixes = [(f.text, numbers.get(f.topic or "", f.topic), f.leaning) for f in file.corrections]
    return topics, entries, fixes, _formulas(file, model)


def _formulas(file: Definitions, model: PrototypePredictor) -> tuple[str, ...] | None:
    return model.reader.formulas if file.formulas is None else file.formulas


def changed_answers(before: Assessment, after: Assessment) -> dict[str, Any]:
    """How many answers to the same rows change, for better and for worse, with the first few."""
    model, texts, targets = before.predictor, before.examples.inputs, before.examples.targets
    old, new = (side.predictor.predictions(side.decision.logits) for side in (before, after))
    found = comparison.compare(model, old, new, comparison.true_answers(model, targets))
    shown = found.changed.nonzero()[0][:_SHOWN_CHANGES]
    examples = [{"text": texts[row], "before": old[row], "after": new[row]} for row in shown]
    return {"texts": len(texts), **found.summary(), "examples": examples}


def checked(model: Predictor, before: Predictor) -> list[str]:
    """Logs and returns the warnings about topics that are new since `before`."""
    return _logged(changes.warnings(editable(model), before.file))


def after_training(model: Predictor, prepared: Prepared) -> dict[str, Any]:
    """`concept_changes`, if training began from topics."""
    if not (prepared.given.topics and isinstance(model, PrototypePredictor)):
        return {}
    train = model.reader.encode(prepared.corpus.train.inputs)
    found = changes.compare(prepared.given, model, train)
    _logged(found["warnings"])
    return {"concept_changes": found}


def _logged(warnings: list[str]) -> list[str]:
    for warning in warnings:
        logger.warning("%s", warning)
    return warnings
