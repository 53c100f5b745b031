"""What the scikit-learn estimators do that needs JAX: training, scoring and correcting."""

import logging
from typing import Any

from educe_jax.config.settings import Settings
from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.evaluation import breakdown, health, swaps
from educe_jax.evaluation.assessment import Assessment
from educe_jax.files import storage
from educe_jax.runtime.predictor import Predictor
from educe_jax.training import loop
from educe_jax.workflows import corrections, editing, fitting, owner_files, preparing

logger = logging.getLogger(__name__)

check_swaps, pattern_table = swaps.check, breakdown.pattern_table

_OTHER_ROWS = (
    "These are not the rows that the model was fitted to. Give the same texts, labels, groups and "
    "validation rows in the same order"
)


def fit(
    settings: Settings, task: str, labels: tuple[str, ...], rows: Examples, held: Examples | None
) -> Predictor:
    train, validation = _split(rows, held)
    corpus = Corpus(task, labels, train, validation, None, held is None)
    prepared = preparing.prepare(corpus, settings)
    predictor, _ = fitting.fit(prepared, loop.Hooks())
    health.warn(Assessment(predictor.for_validation, validation, prepared.validation))
    editing.after_training(predictor, prepared)
    predictor.reader.remember(False)
    return predictor


def evaluate(predictor: Predictor, examples: Examples) -> dict[str, Any]:
    return Assessment(predictor, examples, predictor.reader.encode(examples.inputs)).metrics


def write_concepts(predictor: Predictor, path: storage.Location) -> None:
    owner_files.write_concepts(editing.editable(predictor), path)


def correct(
    predictor: Predictor,
    rows: Examples | None,
    held: Examples | None,
    path: str | None = None,
    **named: Any,
) -> Predictor:
    """With the concept file at `path`, or with the `named` fields of `Changes`."""
    changes, fitted = corrections.Changes(**named), _as_fitted(predictor, rows, held)
    if path is not None:
        changes = changes.with_file(owner_files.read_concepts(path), editing.editable(predictor))
        if not fitted:
            raise UserError(f"{_OTHER_ROWS}, or fit anew with concept_file=PATH.")
        built = corrections.corrected(predictor, changes, *fitted)
        editing.checked(built, predictor)
        return built
    if not editing.is_editable(predictor):
        return corrections.corrected(predictor, changes, rows, held)
    if rows and not fitted:
        logger.warning("%s, if its weights are to be fitted anew.", _OTHER_ROWS)
    return corrections.corrected(predictor, changes, *fitted)


def _as_fitted(
    model: Predictor, rows: Examples | None, held: Examples | None
) -> tuple[Examples, ...]:
    """The training and validation rows that a prototype model had. Empty if these are others."""
    if rows and editing.is_editable(model):
        for tests_rare in (True, False):  # Release 0.3 held out no rare label.
            train, validation = _split(rows, held, tests_rare)
            if editing.is_trained_on(editing.editable(model), train):
                return train, validation
    return ()


def _split(
    rows: Examples, held: Examples | None, tests_rare: bool = True
) -> tuple[Examples, Examples]:
    if held is None:
        return splits.hold_out(rows, splits.validation_size(len(rows)), 0, tests_rare)
    return rows, held
