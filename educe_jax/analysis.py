"""`educe suggest`, `educe topics` and `educe compare`, for texts in memory. See docs/trends.md."""

import os
from collections.abc import Sequence
from typing import Any

from educe_jax.data import in_memory
from educe_jax.data.tables.answers import Row
from educe_jax.errors import UserError
from educe_jax.report.trends import Trends
from educe_jax.runtime import saved
from educe_jax.runtime.predictor import Predictor
from educe_jax.workflows import comparing, suggesting, trends
from educe_jax.workflows.comparing import Comparison
from educe_jax.workflows.suggesting import Suggestion


def suggest(
    texts: Any, rows: int, model: Any = None, *, labels: Any = None, seed: int = 0
) -> list[Suggestion]:
    """The texts to label next: typical ones, or with a model, those that it is unsure of.

    A model is an estimator or a saved model's folder. Texts that have `labels` are left out.

    >>> [suggestion.row for suggestion in suggest(texts, 3)]
    [208, 17, 95]
    """
    predictor = None if model is None else _predictor(model)
    given = _rows(texts, predictor, None, labels)
    labelled = [row.text for row in given if row.is_labelled]
    return suggesting.choose([row.text for row in given], rows, predictor, labelled, seed)


def topics(
    texts: Any,
    by: Any = None,
    model: Any = None,
    *,
    concept_file: str | os.PathLike | None = None,
    period: str | None = None,
    date_order: str | None = None,
    labels: Any = None,
) -> Trends:
    """Counts the topics of a model, or of a concept file, in each group or period.

    `by` holds each text's group, or with a `period` of "week" or "month", its date.

    >>> topics(table["text"], table["date"], model, period="month").save("trends.html")
    """
    if (model is None) == (concept_file is None):
        raise UserError("Give either a model or a concept_file.")
    predictor = None if model is None else _predictor(model)
    rows = _rows(texts, predictor, by, labels)
    if predictor:
        return trends.of_model(predictor, lambda: rows, period, date_order)
    file = trends.read_concepts(str(concept_file))
    return trends.of_concept_file(file, lambda: rows, period, date_order)


def compare(old: Any, new: Any, texts: Any, labels: Any = None) -> Comparison:
    """Which answers differ between two models; with labels, also which model is the better.

    >>> compare("runs/march/model", "runs/april/model", texts, labels)["broken"]
    12
    """
    old, new = _predictor(old), _predictor(new)
    new_texts = in_memory.as_texts(texts, new.settings.text_column)
    return comparing.compare(old, new, _rows(texts, old, None, labels), new_texts)


def _predictor(model: Any) -> Predictor:
    if isinstance(model, str | os.PathLike):
        return saved.load(model)
    if not hasattr(model, "_predictor"):
        raise UserError("A model is a fitted estimator, or the folder of a saved one.")
    return model._predictor


def _rows(texts: Any, model: Predictor | None, by: Any, labels: Any) -> Sequence[Row]:
    texts = in_memory.as_texts(texts, model.settings.text_column if model else None)
    groups = ["all"] * len(texts) if by is None else in_memory.as_texts(by)
    names = model.labels if model else ()
    cells = [{}] * len(texts) if labels is None else in_memory.as_label_cells(labels, names)
    if not len(texts) == len(groups) == len(cells):
        raise UserError(f"There are {len(texts)} texts, but not as many groups or labels.")
    return list(map(Row, texts, groups, cells))
