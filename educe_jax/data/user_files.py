"""Loads a user's own labelled files, or folders with one subfolder per class."""

import collections
import dataclasses
import itertools
import logging
from collections.abc import Sequence

import numpy as np

from educe_jax.config.options import option
from educe_jax.data import copies, replies, splits
from educe_jax.data.examples import Corpus, Examples, rare_labels
from educe_jax.data.tables import cells, labelled, measurements, reading, spans
from educe_jax.data.tables.columns import fold
from educe_jax.data.tables.labelled import Labelled
from educe_jax.data.tables.labels import class_names, encode, require_plain_classes, some
from educe_jax.errors import UserError
from educe_jax.tasks import TASKS

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions(reading.TableOptions):
    """Which files to learn from, and what their labels mean."""

    train_file: str | None = option(None, "A table, or a folder with a subfolder per class.")
    validation_file: str | None = option(None, "Default: held out from the training file.")
    test_file: str | None = option(None, "Scored once, after training.")
    label_column: str | None = option(
        None,
        "Name or 1-based number of the label column; or several, comma-separated, with a number "
        "or a label each, or as the levels of one label. Default: the column called label.",
    )
    group_column: str | None = option(
        None, "Rows with the same value here, such as a customer, stay on one side of every split."
    )
    task: str | None = option(
        None,
        "What to predict. Default: classes, unless the labels look like lists or measurements.",
        choices=("classes", "multilabel", "regression"),
    )
    label_separator: str | None = option(
        None, "What stands between the labels of one row. Default: whichever of , ; | # occurs."
    )
    decimal: str | None = option(
        None, "The decimal mark of regression targets. Default: detected.", choices=(".", ",")
    )
    rationale_column: str | None = option(
        None, "Stretches that people marked in each text, to score the excerpts against."
    )
    offset_unit: str | None = option(
        None, "What the offsets of those marks count. Default: detected.", choices=spans.UNITS
    )
    question: str | None = option(None, "The one to learn, where annotations answer several.")
    as_first_released: bool = option(
        False, "Split and read words as version 0.1 did, for a run begun then.", is_flag=False
    )


def load_corpus(options: FileOptions) -> Corpus:
    if not options.train_file:
        raise UserError("--train_file is missing.")
    if options.label_separator and options.task != "multilabel":
        raise UserError("--label_separator needs --task=multilabel.")
    # Marks serve only to score, so a training file may lack them if another file has them.
    has_other = options.validation_file or options.test_file
    unmarked = dataclasses.replace(options, rationale_column=None) if has_other else options
    file = _read(options.train_file, unmarked)
    if options.group_column and not any(file.groups):
        raise UserError(
            f"{file.path} has no filled column {options.group_column!r}. Set --group_column to "
            "the name or number of one column."
        )
    task, labels, train = _training_examples(file, unmarked)
    held = {}
    for name, path in (("validation", options.validation_file), ("test", options.test_file)):
        if path:
            is_marked = path == (options.test_file or path)
            held[name] = load_examples(path, options if is_marked else unmarked, task, labels)
            _report_overlap(path, held[name], train)
    if not options.validation_file:
        train, held["validation"] = hold_out(train, options)
    is_held_out = not options.validation_file
    return Corpus(
        task, labels, train, held["validation"], held.get("test"), is_held_out, file.text_column
    )


def hold_out(train: Examples, options: FileOptions) -> tuple[Examples, Examples]:
    """The rows to train on and those to validate on, where there is no validation file."""
    size = splits.validation_size(len(train))
    return splits.hold_out(train, size, 0, not options.earlier_rules, options.as_first_released)


def load_examples(path: str, options: FileOptions, task: str, labels: Sequence[str]) -> Examples:
    """A labelled file, with its targets in the order of a model's `labels`."""
    if TASKS[task].has_labels:
        file = _read(path, options)
        file, _, rows = _label_lists(file, dataclasses.replace(options, task=task))
        return _examples(file, encode(rows, labels, file.place), options)
    file = _with_numbers(_read(path, options, labels))
    if len(file.cells) != len(labels):
        raise UserError(f"{path}: --label_column must give one column for each of {list(labels)}.")
    return _examples(file, _numbers(file, _by_name(file, labels), options.decimal), options)


def _read(path: str, options: FileOptions, default: Sequence[str] = ("label",)) -> Labelled:
    columns = [options.label_column] if options.label_column else default
    extras = options.rationale_column, options.question, options.group_column
    return labelled.read(path, options, columns, *extras)


def _training_examples(
    file: Labelled, options: FileOptions
) -> tuple[str, tuple[str, ...], Examples]:
    path = str(file.path)
    if options.task == "regression":
        file, columns = _with_numbers(file), tuple(file.cells)
        logger.info("%s: %d rows, with numbers in %s.", path, len(file.rows), some(columns))
        values = _numbers(file, columns, options.decimal)
        return "regression", columns, _examples(file, values, options)
    file, task, rows = _label_lists(file, options)
    labels = class_names(rows, path)
    examples = _examples(file, encode(rows, labels, file.place), options)
    kind = {"classes": "classes", "multilabel": "labels, of which a row may have several"}[task]
    logger.info("%s: %d rows, and %d %s: %s.", path, len(rows), len(labels), kind, some(labels))
    if warning := rare_labels(labels, examples.targets):
        logger.warning("%s: %s", path, warning)
    _report_conflicts(path, examples)
    return task, labels, examples


def _label_lists(file: Labelled, options: FileOptions) -> tuple[Labelled, str, list[list[str]]]:
    """The rows that have a text and an answer, the task, and each of those rows' labels."""
    # Among several columns with no zero in them, a blank is the way to say no.
    blanks_answer = len(file.cells) > 1 and not any("0" in column for column in file.cells.values())
    is_blank = [
        not text.strip() or not (blanks_answer or "".join(answers).strip())
        for text, *answers in zip(file.texts, *file.cells.values(), strict=True)
    ]
    file = file.without(is_blank, "without text or label")
    column = (_several_columns if len(file.cells) > 1 else _one_column)(file, options)
    if column.shape != "names":
        by_place = ", named by position from 0" * (column.shape == "one-hot lists")
        logger.info("%s: the labels are given as %s%s.", file.path, column.shape, by_place)
    several = [at for at, row in enumerate(column.rows) if len(set(row)) > 1]
    is_open = column.shape == "lists"  # Which may also hold one answer for each annotator.
    if options.task is None and several and is_open:
        raise UserError(
            f"{file.place(several[0])}: {some(column.rows[several[0]])} could be several labels "
            "(--task=multilabel), or the answers of several annotators (--task=classes). Pass one."
        )
    if options.task == "multilabel" or (options.task is None and several):
        if not several:
            logger.warning("%s: no row has several labels. Is --label_separator right?", file.path)
        return file, "multilabel", column.rows
    if several and not is_open:
        raise UserError(f"{file.place(several[0])} has several labels. Pass --task=multilabel.")
    votes = list(map(_majority, column.rows))
    file = file.without([not vote for vote in votes], "with no label, or a tie between labels")
    return file, "classes", [vote for vote in votes if vote]


def _one_column(file: Labelled, options: FileOptions) -> cells.Column:
    (written,) = file.cells.values()
    if not file.is_table:
        return cells.Column([[cell] for cell in written], "names")
    if options.task != "multilabel":
        column = cells.read(written, file.place)
        if options.task is None and column.shape == "names":
            require_plain_classes(written, file.place)
        return column
    if options.label_separator:
        return cells.read(written, file.place, options.label_separator, are_lists=True)
    found = cells.likely_separators(written)
    if len(found) > 1:
        raise UserError(
            f"{file.path}: the labels hold {some(found)}. Set --label_separator to one."
        )
    column = cells.read(written, file.place, "".join(found), are_lists=True)
    if found:
        _report_cut_names(file, column.rows, found[0])
    return column


def _several_columns(file: Labelled, options: FileOptions) -> cells.Column:
    """A yes or no for each label; or names, which are the levels of one label or several labels."""

    def holds_names(column: Sequence[str]) -> bool:
        filled = [cell for cell in column if cell.strip()]
        names = [cell for cell in filled if cells.flag(cell) is None]
        if options.task is None:  # Numbers may be values to predict.
            names = [cell for cell in names if measurements.amount(cell) is None]
        return len(names) > len(filled) / 2

    if not any(map(holds_names, file.cells.values())):
        return _flag_columns(file)
    rows = [[cell.strip() for cell in row] for row in zip(*file.cells.values(), strict=True)]
    if options.task == "multilabel":
        return cells.Column([list(filter(None, row)) for row in rows], "a name in each column")
    for at, row in enumerate(rows):
        for name, level, below in zip(file.cells, row, row[1:], strict=False):
            if below and not level:  # As merged cells leave it.
                raise UserError(f"{file.place(at, name)} is empty, above the level {below[:40]!r}.")
    paths = (" > ".join(filter(None, row)) for row in rows)
    return cells.Column([[path] if path else [] for path in paths], "levels, which are joined")


def _flag_columns(file: Labelled) -> cells.Column:
    rows: list[list[str]] = [[] for _ in file.rows]
    for name, column in file.cells.items():
        for at, is_set in enumerate(map(cells.flag, column)):
            if is_set is None:
                raise UserError(
                    f"{file.place(at, name)}: {column[at][:40]!r} is neither 0 nor 1. Several "
                    "label columns must hold those, numbers to predict (--task=regression), or the "
                    "levels of one label (--task=classes)."
                )
            rows[at] += [name] * is_set
    return cells.Column(rows, "a column for each")


def _majority(names: Sequence[str]) -> list[str]:
    top = collections.Counter(names).most_common(2)
    return [top[0][0]] if len(top) == 1 or (top and top[0][1] > top[1][1]) else []


def _mean_rating(cell: str, place: str) -> str:
    """Where a cell lists annotators' ratings, as `[{"rating": 3}]` does, their mean."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    listed = cells.names_in(cells.parsed(cell), place)
    ratings = measurements.parse_column(listed, ".", lambda _: place)
    return f"{np.mean(ratings):.15e}" if ratings else ""


def _with_numbers(file: Labelled) -> Labelled:
    means = {
        name: [_mean_rating(cell, file.place(at, name)) for at, cell in enumerate(column)]
        for name, column in file.cells.items()
    }
    file = dataclasses.replace(file, cells=means)
    rows = zip(file.texts, *file.cells.values(), strict=True)
    lacking = [not text.strip() or any(map(measurements.is_missing, row)) for text, *row in rows]
    return file.without(lacking, "without text or label")


def _by_name(file: Labelled, labels: Sequence[str]) -> list[str]:
    """The file's columns for these of a model. Those with other names keep their order."""
    named = {fold(name): name for name in file.cells}
    others = (name for key, name in named.items() if key not in map(fold, labels))
    return [named.get(fold(label)) or next(others) for label in labels]


def _numbers(file: Labelled, columns: Sequence[str], decimal: str | None) -> np.ndarray:
    def parse(name: str) -> list[float]:
        return measurements.parse_column(file.cells[name], decimal, lambda i: file.place(i, name))

    return np.column_stack([parse(name) for name in columns])


def _examples(file: Labelled, targets: np.ndarray, options: FileOptions) -> Examples:
    texts = list(map(replies.reply_filter(file.path, options.quoted_replies), file.texts))
    groups = file.groups if any(file.groups) else None
    examples = Examples(texts, targets, rows=file.rows, groups=groups)
    if not (column := options.rationale_column):
        return examples
    marks = spans.read(
        file.marks, file.texts, lambda at: file.place(at, column), options.offset_unit
    )
    if not any(marks):
        raise UserError(f"{file.path}: no row has a mark in --rationale_column={column}.")
    return dataclasses.replace(examples, annotations=[{spans.NAME: ranges} for ranges in marks])


def _report_cut_names(file: Labelled, rows: Sequence[Sequence[str]], separator: str) -> None:
    """Two labels that only ever stand one after the other may be the halves of one name."""
    counts = collections.Counter(name for row in rows for name in row)
    pairs = collections.Counter(pair for row in rows for pair in itertools.pairwise(row))
    if halves := [(a, b) for (a, b), count in pairs.items() if counts[a] == counts[b] == count > 1]:
        logger.warning(
            "%s: %r and %r only occur together. If they are one name, which was cut at %r, set "
            "--label_separator to another character.",
            *(file.path, *halves[0], separator),
        )


def _report_conflicts(path: str, examples: Examples) -> None:
    group = copies.exact(examples.inputs)
    first = np.unique(group, return_index=True)[1]
    differs = (examples.targets != examples.targets[first[group]]).any(1)
    if differs.any():
        message = "%s: %d of the %d different texts have conflicting labels, such as %r."
        example = examples.inputs[differs.argmax()][:60]
        logger.warning(message, path, len(set(group[differs])), len(first), example)


def _report_overlap(path: str, examples: Examples, train: Examples) -> None:
    if shared := splits.overlap(examples, train):
        message = "%s: %d of %d texts are also in the training file, which flatters the scores."
        logger.warning(message, path, shared, len(examples))
    if shared := splits.in_groups_of(examples, train):
        message = "%s: %d of %d texts share a group with training rows, which flatters the scores."
        logger.warning(message, path, shared, len(examples))
