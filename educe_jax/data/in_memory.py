"""Texts and labels as Python programs hold them: lists, arrays, pandas and polars columns."""

import dataclasses
import logging
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from educe_jax.data.examples import COLUMN_END, Examples, rare_labels
from educe_jax.data.tables import columns, formats, measurements
from educe_jax.data.tables import labels as label_cells
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

Label = str | int | float | bool


def as_texts(texts: Any, text_column: str | None = None) -> list[str]:
    """A missing value is an empty text. A table's columns, or those named, are joined."""
    rows = _rows(_chosen(texts, text_column), "texts")
    if any(isinstance(row, bytes) for row in rows):
        raise UserError("The texts are bytes. Decode them first.")
    cells = [[str(cell) for cell in _listed(row) if not _is_missing(cell)] for row in rows]
    is_table = len(getattr(texts, "shape", ())) == 2
    are_words = not is_table and not any(" " in cell for row in cells for cell in row)
    return [(" " if are_words else COLUMN_END).join(row) for row in cells]


def text_column_of(texts: Any) -> str | None:
    """The names of a table's columns, for a model to remember."""
    names = list(getattr(texts, "columns", ()))
    are_plain = all(isinstance(name, str) and "," not in name for name in names)
    return ",".join(names) if names and are_plain else None


def _chosen(texts: Any, text_column: str | None) -> Any:
    """The named columns of a table. For a model of one column, any other table is read whole."""
    names = list(getattr(texts, "columns", ()))
    is_named = names and all(isinstance(name, str) for name in names)
    if not is_named or text_column in (None, "text"):
        return texts
    wanted = [text_column] if text_column in names else str(text_column).split(",")
    if any(map(str.isdecimal, wanted)):  # Places in a file say nothing of this table.
        return texts
    places = [columns.find(names, name) for name in wanted]
    if None not in places:
        return texts[[names[at] for at in places if at is not None]]
    if len(wanted) > 1:
        missing = wanted[places.index(None)]
        raise UserError(f"The model reads the column {missing!r}, but the table has {names}.")
    return texts


def find_classes(labels: Any) -> tuple[str, list[Label]]:
    """The task, and the distinct labels, sorted and in their own type. Warns of rare ones."""
    task, classes = _classes(labels)
    if warning := rare_labels(classes, _targets(labels, classes)[0]):
        warnings.warn(warning, stacklevel=3)
    return task, classes


def _classes(labels: Any) -> tuple[str, list[Label]]:
    rows = _label_rows(labels)
    if _is_indicator(labels, rows):
        return "multilabel", list(getattr(labels, "columns", range(len(rows[0]))))
    lists = [_listed(row) for row in rows if not _is_missing(row)]
    values = {str(label).strip(): _plain(label) for row in lists for label in row}
    if any(isinstance(value, float) and not value.is_integer() for value in values.values()):
        raise UserError("The labels are fractional numbers. Use EduceRegressor, or pass strings.")
    names = label_cells.class_names([list(map(str, row)) for row in lists])
    found = [values[name] for name in names]
    if any(isinstance(value, str) for value in found):
        found = list(names)
    return "multilabel" if any(map(_is_list, rows)) else "classes", sorted(found)


def labelled(texts: Any, labels: Any, classes: Sequence[Label]) -> tuple[Examples, np.ndarray]:
    """All rows as examples, and which of them have a label."""
    targets, known = _targets(labels, classes)
    return _examples(texts, targets), known


def _targets(labels: Any, classes: Sequence[Label]) -> tuple[np.ndarray, np.ndarray]:
    rows = _label_rows(labels)
    if _is_indicator(labels, rows):
        rows = _label_rows(in_order(labels, list(map(str, classes))))
        if len(rows[0]) != len(classes):
            raise UserError(f"The labels have {len(rows[0])} columns, and not {len(classes)}.")
        return np.array(rows, np.uint8), np.ones(len(rows), bool)
    known = np.array([not _is_missing(row) for row in rows], bool)
    lists = [
        list(map(str, _listed(row))) if ok else [] for row, ok in zip(rows, known, strict=True)
    ]
    return label_cells.encode(lists, list(map(str, classes))), known


def measured(texts: Any, values: Any) -> tuple[Examples, np.ndarray]:
    """All rows as examples for regression, and which of them have every value."""
    rows = [_listed(row) for row in _rows(values, "values")]
    try:
        targets = np.array([[np.nan if _is_missing(v) else v for v in row] for row in rows], float)
    except (TypeError, ValueError) as error:
        raise UserError(f"The values must be numbers, as many in each row: {error}.") from error
    if len(huge := np.argwhere(np.abs(targets) > measurements.LARGEST)):
        raise UserError(f"Example {huge[0, 0] + 1} is infinite, or past {measurements.LARGEST:g}.")
    return _examples(texts, targets), ~np.isnan(targets).any(axis=-1)


def as_label_cells(labels: Any, classes: Sequence[str]) -> list[dict[str, str]]:
    """Each row's cells by column, as a file would have them. A matrix has a column a class."""

    def cell(value: Any) -> str:
        plain = list(map(_plain, value)) if _is_list(value) else value
        return "" if _is_missing(value) else formats.as_text(plain)

    rows = _rows(labels, "labels")
    if len(getattr(labels, "shape", ())) < 2:
        return [{"label": cell(row)} for row in rows]
    width = labels.shape[1]
    names = getattr(labels, "columns", classes if len(classes) == width else range(width))
    return [dict(zip(map(str, names), map(cell, row), strict=True)) for row in rows]


def column_names(values: Any, count: int) -> tuple[str, ...]:
    if hasattr(values, "columns"):
        return tuple(map(str, values.columns))
    if count == 1:
        return (str(getattr(values, "name", None) or "value"),)
    return tuple(f"value {number}" for number in range(1, count + 1))


def in_order(table: Any, names: Sequence[str]) -> Any:
    """A table's columns in the order of these names. Where either side has none, as they are."""
    given = {str(column): column for column in getattr(table, "columns", ())}
    if len(given) < 2 or set(given) == set(names):
        return table[[given[name] for name in names]] if len(given) > 1 else table
    if any(_are_numbered(list(some)) for some in (given, names)):
        return table
    raise UserError(f"The columns are {list(given)}, but the model's are {list(names)}.")


def _are_numbered(names: list[str]) -> bool:
    counts = range(len(names))
    return names in ([str(n) for n in counts], [f"value {n + 1}" for n in counts])


def usable(
    examples: Examples, has_label: np.ndarray, sample_weight: Any = None, groups: Any = None
) -> Examples:
    if groups is not None:
        names = list(map(columns.fold, as_texts(groups)))
        if len(names) != len(examples):
            raise UserError(f"There are {len(examples)} texts and {len(names)} groups.")
        examples = dataclasses.replace(examples, groups=names)
    if sample_weight is not None:
        weights = np.asarray(sample_weight, float)
        if weights.shape != has_label.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise UserError(f"sample_weight must be {len(examples)} numbers, none below zero.")
        examples = dataclasses.replace(examples, weights=weights).take(np.flatnonzero(weights))
        has_label = has_label[weights > 0]
    has_text = np.array([bool(text.strip()) for text in examples.inputs], bool)
    kept = np.flatnonzero(has_label & has_text)
    if not len(kept):
        raise UserError("No row has both a text and a label.")
    if len(kept) < len(examples):
        skipped = len(examples) - len(kept)
        logger.warning("Skipped %d of %d rows without text or label.", skipped, len(examples))
    return examples.take(kept)


def _examples(texts: Any, targets: np.ndarray) -> Examples:
    inputs = as_texts(texts)
    if len(inputs) != len(targets) or not inputs:
        raise UserError(f"There are {len(inputs)} texts and {len(targets)} labels.")
    return Examples(inputs, targets)


def _rows(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes | dict) or not hasattr(values, "__iter__"):
        raise UserError(f"The {what} must be a list or a column, not a {type(values).__name__}.")
    if hasattr(values, "toarray"):
        values = values.toarray()
    return np.asarray(values).tolist() if hasattr(values, "columns") else list(values)


def _label_rows(labels: Any) -> list[Any]:
    rows = _rows(labels, "labels")
    return [row[0] for row in rows] if getattr(labels, "shape", ())[1:] == (1,) else rows


def _is_indicator(labels: Any, rows: list[Any]) -> bool:
    """A matrix of zeros and ones. Nested lists are lists of labels instead."""
    is_matrix = len(getattr(labels, "shape", ())) == 2 and bool(rows) and _is_list(rows[0])
    return is_matrix and all(cell in (0, 1) for row in rows for cell in row)


def _is_list(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes)


def _listed(row: Any) -> list[Any]:
    return list(row) if _is_list(row) else [row]


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    is_nan = isinstance(value, numbers.Real) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"


def _plain(label: Any) -> Label:
    """The label as a value that JSON can hold."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, int | float) else str(label).strip()
