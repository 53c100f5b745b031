"""Streams rows that may have labels, and reads those as the answers that a model should give.

Unlike in training, a row may lack a label, or have one that the model does not know.
"""

import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from educe_jax.data import replies
from educe_jax.data.tables import cells, columns, folders, measurements, reading
from educe_jax.data.tables.labels import label_key
from educe_jax.errors import UserError
from educe_jax.files import paths
from educe_jax.tasks import Task

Item = TypeVar("Item")

_ROWS_AT_ONCE = 1_024


class Row(NamedTuple):
    text: str
    group: str
    labels: dict[str, str]  # Its label cells, by column.

    @property
    def is_labelled(self) -> bool:
        return any(map(str.strip, self.labels.values()))


def read_rows(
    path: str, options: reading.TableOptions, by: str | None, labels: str | None, usual: list[str]
) -> Iterator[Row]:
    """Unless `labels` names columns, they are the first of the `usual` ones that the file has.

    In a folder of texts, a text's subfolder is its group and its label.
    """
    source = paths.readable(path)
    if folders.holds_texts(source):
        for text, ids in reading.read_texts(path, options):
            folder = ids["path"].split("/")[0] if "/" in ids["path"] else ""
            yield Row(text, folder if by else "all", {"label": folder})
        return
    table = reading.open_table(source, options, [name for name in (by, labels) if name])
    labels = labels or next((n for n in usual if columns.find(table.names, n) is not None), None)
    grouping = table.locate([by], "--by") if by else []
    labelling = table.locate([labels], "--label_column") if labels else []
    names = [table.names[at] for at in labelling]
    treat = replies.reply_filter(path, options.quoted_replies)
    for _, (text, *others) in table.rows([*grouping, *labelling]):
        group = " / ".join(others[: len(grouping)]) if by else "all"
        yield Row(treat(text), group, dict(zip(names, others[len(grouping) :], strict=True)))


def usual_columns(task: Task, labels: Sequence[str]) -> list[str]:
    """Where a file may hold a model's labels. Values are in the columns of their names."""
    return ["label"] if task.has_labels else [",".join(labels), *["label"] * (len(labels) == 1)]


def in_chunks(rows: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(rows)
    while chunk := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        yield chunk


def true_answers(rows: Sequence[Row], task: Task, labels: Sequence[str]) -> list[Any]:
    """Each row's answer in the form of a record's `prediction`, or None if it has none."""
    if not (filled := [row.labels for row in rows if row.is_labelled]):
        return [None] * len(rows)
    if not task.has_labels:
        found = iter([_values(row, labels) for row in filled])
    else:
        found = (respelt(_answer(names, task), labels) for names in _names(filled, task))
    return [next(found) if row.is_labelled else None for row in rows]


def are_of(answers: Iterable[Any], labels: Sequence[str]) -> bool:
    """Whether any answer names one of these labels."""
    return any(names_in(answer).intersection(labels) for answer in answers)


def names_in(answer: Any) -> set[str]:
    return {answer} if isinstance(answer, str) else set(answer or ())


def respelt(answer: Any, labels: Sequence[str]) -> Any:
    """With each label as it is spelt among these, where only case or spacing differs."""
    if isinstance(answer, list):
        return [respelt(name, labels) for name in answer]
    if not isinstance(answer, str) or answer in labels:
        return answer
    return next((label for label in labels if label_key(label) == label_key(answer)), answer)


def _names(rows: list[dict[str, str]], task: Task) -> list[list[str]]:
    if len(rows[0]) == 1:
        column = [cell for row in rows for cell in row.values()]
        separators = [] if task.is_exclusive else cells.likely_separators(column)
        separator = next(iter(separators), None)
        return cells.read(column, lambda _: "The labels", separator, not task.is_exclusive).rows
    if all(cells.flag(cell) is not None for row in rows for cell in row.values()):
        return [[name for name, cell in row.items() if cells.flag(cell)] for row in rows]
    names = [[cell.strip() for cell in row.values() if cell.strip()] for row in rows]
    return [[" > ".join(levels)] for levels in names] if task.is_exclusive else names


def _answer(names: list[str], task: Task) -> Any:
    """Several names for one class are the answers of several annotators."""
    if not task.is_exclusive:
        return names
    return statistics.mode(names) if names else None


def _values(row: dict[str, str], labels: Sequence[str]) -> dict[str, Any] | None:
    if len(row) != len(labels):
        raise UserError(f"--label_column must give one column for each of {list(labels)}.")
    in_order = [row[label] for label in labels] if row.keys() == set(labels) else row.values()
    values = list(map(measurements.amount, in_order))
    return None if None in values else dict(zip(labels, values, strict=True))
