"""Loads a user's own labelled files, or folders with one subfolder per class."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from educe_jax.config.options import option
from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.data.tables import formats, measurements, reading
from educe_jax.data.tables.labels import class_names, encode, require_plain_classes, split_lists
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

_NUMERIC_TASKS = ("regression", "ratings")


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions(reading.TableOptions):
    """Which files to learn from, and what their labels mean."""

    train_file: str | None = option(None, "A table, or a folder with a subfolder per class.")
    validation_file: str | None = option(None, "Default: held out from the training file.")
    test_file: str | None = option(None, "Scored once, after training.")
    label_column: str | None = option(
        None,
        "Name or 1-based number of the label column; for regression, several, comma-separated. "
        "Default: the column called label.",
    )
    task: str | None = option(
        None,
        "What to predict. Default: classes, unless the labels look like lists or measurements.",
        choices=("classes", "multilabel", "regression"),
    )
    label_separator: str | None = option(
        None, "What stands between the labels of one row. Default: whichever of , ; | occurs."
    )
    decimal: str | None = option(
        None, "The decimal mark of regression targets. Default: detected.", choices=(".", ",")
    )


@dataclasses.dataclass(frozen=True)
class _Labelled:
    """The usable rows of one file, with their label cells by column name."""

    path: Path
    rows: Sequence[int | str]
    texts: list[str]
    cells: dict[str, list[str]]

    def place(self, index: int, column: str | None = None) -> str:
        row = self.rows[index]
        if isinstance(row, str):
            return str(self.path / row)
        return f"{self.path}, row {row}, column {column or next(iter(self.cells))!r}"


def validation_size(rows: int) -> int:
    """How many rows to hold out when there is no validation file."""
    return min(4_000, max(1, round(0.15 * rows)))


def load_corpus(options: FileOptions) -> Corpus:
    if not options.train_file:
        raise UserError("--train_file is missing.")
    task = options.task or "classes"
    if options.label_separator and task != "multilabel":
        raise UserError("--label_separator needs --task=multilabel.")
    labels, train = _load_training(options.train_file, options, task)
    if options.validation_file:
        validation = load_examples(options.validation_file, options, task, labels)
        _report_overlap(options.validation_file, validation, train)
    test = None
    if options.test_file:
        test = load_examples(options.test_file, options, task, labels)
        _report_overlap(options.test_file, test, train)
    if not options.validation_file:
        train, validation = splits.hold_out(train, validation_size(len(train)))
    return Corpus(task, labels, train, validation, test, not options.validation_file)


def load_examples(path: str, options: FileOptions, task: str, labels: Sequence[str]) -> Examples:
    """A labelled file, with its targets in the order of a model's `labels`."""
    if task not in _NUMERIC_TASKS:
        file = _read(path, options, task, [options.label_column or "label"])
        return Examples(file.texts, encode(_label_lists(file, options, task), labels, file.place))
    file = _read(path, options, task, [options.label_column] if options.label_column else labels)
    if len(file.cells) != len(labels):
        raise UserError(f"{path}: --label_column must give one column for each of {list(labels)}.")
    order = labels if set(labels) == set(file.cells) else list(file.cells)
    return Examples(file.texts, _numbers(file, order, options.decimal))


def _load_training(path: str, options: FileOptions, task: str) -> tuple[tuple[str, ...], Examples]:
    file = _read(path, options, task, [options.label_column or "label"])
    if task == "regression":
        columns = tuple(file.cells)
        return columns, Examples(file.texts, _numbers(file, columns, options.decimal))
    values = _label_lists(file, options, task)
    if options.task is None and not file.path.is_dir():
        require_plain_classes([label for (label,) in values], file.place)
    labels = class_names(values, path)
    return labels, Examples(file.texts, encode(values, labels, file.place))


def _read(path: str, options: FileOptions, task: str, columns: Sequence[str]) -> _Labelled:
    source = reading.existing(path)
    rows: Sequence[tuple[int | str, list[str]]]
    if source.is_dir():
        names, rows = ["label"], _class_folders(source, options.encoding)
    else:
        names, stream = reading.read_table(source, options, columns, "--label_column")
        rows = list(stream)
    is_missing = measurements.is_missing if task in _NUMERIC_TASKS else lambda c: not c.strip()
    kept, skipped = [], []
    for row, cells in rows:
        if cells[0].strip() and not any(map(is_missing, cells[1:])):
            kept.append((row, cells))
        else:
            skipped.append(row)
    if not kept:
        raise UserError(f"{path} has no row with both a text and a label.")
    if skipped:
        message = "%s: skipped %d of %d rows without text or label, starting with %s."
        logger.warning(message, path, len(skipped), len(rows), skipped[:5])
    texts, *labels = ([cells[at] for _, cells in kept] for at in range(1 + len(names)))
    return _Labelled(source, [row for row, _ in kept], texts, dict(zip(names, labels, strict=True)))


def _class_folders(folder: Path, encoding: str | None) -> list[tuple[str, list[str]]]:
    """A file outside the subfolders, such as a README, has no label."""
    texts = formats.folder_texts(folder, encoding)
    return [(name, [text, name.split("/")[0] if "/" in name else ""]) for name, text in texts]


def _label_lists(file: _Labelled, options: FileOptions, task: str) -> list[list[str]]:
    if len(file.cells) > 1:
        raise UserError("Several columns in --label_column need --task=regression.")
    (cells,) = file.cells.values()
    if task == "multilabel":
        return split_lists(cells, options.label_separator, str(file.path))
    return [[cell] for cell in cells]


def _numbers(file: _Labelled, columns: Sequence[str], decimal: str | None) -> np.ndarray:
    def parse(name: str) -> list[float]:
        return measurements.parse_column(file.cells[name], decimal, lambda i: file.place(i, name))

    return np.column_stack([parse(name) for name in columns])


def _report_overlap(path: str, examples: Examples, train: Examples) -> None:
    if shared := splits.overlap(examples, train):
        message = "%s: %d of %d texts are also in the training file, which flatters the scores."
        logger.warning(message, path, shared, len(examples))
