"""Builds a prototype model anew from an edited concept file, and says what that changes."""

import dataclasses
import itertools
import logging
from typing import Any

from educe_jax.config.definitions import Definitions
from educe_jax.data.examples import Examples
from educe_jax.errors import UserError
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes import assembly, changes
from educe_jax.prototypes.exported import ExportedPredictor
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.workflows import deployment
from educe_jax.workflows.fitting import tune_thresholds

logger = logging.getLogger(__name__)

_SHOWN_CHANGES = 20


def editable(predictor: Predictor, ability: str = "has a concept file") -> PrototypePredictor:
    if isinstance(predictor, ExportedPredictor):
        raise UserError("This model is an export. Use the model from which it was made.")
    if not isinstance(predictor, PrototypePredictor):
        raise UserError(
            f"Only a model of --model=prototypes {ability}. If this is one from release 0.2, "
            "train it again."
        )
    return predictor


class Editor:
    """It reads the rows once, so that each edit takes seconds. The leanings and the view stay."""

    def __init__(self, model: PrototypePredictor, train: Examples, validation: Examples) -> None:
        self.model, self.validation = model, validation
        self.train = assembly.Training.of(model, train, model.reader.encode(train.inputs))
        self.held = model.reader.encode(validation.inputs)

    def rebuild(self, file: Definitions) -> PrototypePredictor:
        """Fits the output layer, the thresholds and the calibration to these definitions."""
        if not file.topics:
            raise UserError("The concept file has no topics.")
        model, known = self.model, {topic.examples: topic for topic in self.model.exported().topics}
        # A topic that was left as it is gains no concept, or one that was deleted would come back.
        closed = {
            at
            for at, own in enumerate(file.topics)
            if (old := known.get(own.examples))
            and not old.ignore
            and (own.concepts or not old.concepts)
        }
        offset, scale = model.task.units(self.train.examples.targets)
        plain = dataclasses.replace(model, offset=offset, scale=scale, thresholds=0 * scale)
        built: Predictor = assembly.assemble(plain, file, self.train, closed=closed)
        built = tune_thresholds(built, self.held, self.validation.targets)
        return editable(deployment.fit(built, self.validation, self.held))


def changed_answers(before: Predictor, after: Predictor, texts: list[str]) -> dict[str, Any]:
    """How many labels change, with the first few. A value must move by a tenth of its spread."""
    old, new = (model.decide(model.reader.encode(texts)).logits for model in (before, after))
    said = before.predictions(old), after.predictions(new)
    differs = [first != second for first, second in zip(*said, strict=True)]
    if not before.task.has_labels:
        differs = (abs(new - old) > old.std(0) / 10).any(1).tolist()
    rows = list(itertools.compress(range(len(texts)), differs))
    shown = rows[:_SHOWN_CHANGES]
    return {
        "texts": len(texts),
        "changed": len(rows),
        "examples": [{"text": texts[r], "before": said[0][r], "after": said[1][r]} for r in shown],
    }


def compared(given: Definitions, model: Predictor, before: Definitions) -> dict[str, Any]:
    """Logs the warnings of `changes.compare`, and returns all of it."""
    found = changes.compare(given, editable(model), before)
    for warning in found["warnings"]:
        logger.warning("%s", warning)
    return found


def after_training(model: Predictor, given: Definitions) -> dict[str, Any]:
    """`concept_changes`, if training began from topics. Only hand-written ones get warnings."""
    if not (given.topics and isinstance(model, PrototypePredictor)):
        return {}
    earlier = Definitions(tuple(topic for topic in given.topics if topic.concepts))
    return {"concept_changes": compared(given, model, earlier)}
