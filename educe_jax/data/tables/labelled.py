"""The rows of a user's file that are examples: not its totals, and not what was turned down."""

import dataclasses
import json
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from educe_jax.data.tables import folders, formats, measurements, reading
from educe_jax.data.tables.cells import is_withdrawn, parsed
from educe_jax.data.tables.columns import find, fold
from educe_jax.errors import UserError
from educe_jax.files import paths

logger = logging.getLogger(__name__)

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation"), "validation")
_SIGNS = {"result", "was_cancelled", "status"}  # Keys of an annotator's answer.
_TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean)( \w+)?:?")


@dataclasses.dataclass(frozen=True)
class Labelled:
    """Some rows of one file, with their label cells by column name."""

    path: Path
    rows: Sequence[int | str]
    texts: list[str]
    cells: dict[str, list[str]]
    marks: list[str]  # The cells of the rationale column, or empty ones.
    groups: list[str]  # Likewise of the group column.
    text_column: str | None = None  # None for a folder of texts.

    @property
    def is_table(self) -> bool:
        return self.text_column is not None

    def place(self, index: int, column: str | None = None) -> str:
        place = formats.place(self.path, self.rows[index])
        return f"{place}, column {column or next(iter(self.cells))!r}" if self.is_table else place

    def without(self, unwanted: Sequence[bool], why: str) -> "Labelled":
        """Says how many rows go, and why."""
        if not (kept := [index for index, goes in enumerate(unwanted) if not goes]):
            raise UserError(f"{self.path} has no row with both a text and a label.")
        if gone := [row for row, goes in zip(self.rows, unwanted, strict=True) if goes]:
            message = "%s: skipped %d of %d rows %s, starting with %s."
            logger.warning(message, self.path, len(gone), len(self.rows), why, gone[:5])

        def taken(column: Sequence[Any]) -> list[Any]:
            return [column[index] for index in kept]

        cells = {name: taken(column) for name, column in self.cells.items()}
        rows, texts, marks, groups = map(taken, (self.rows, self.texts, self.marks, self.groups))
        return Labelled(self.path, rows, texts, cells, marks, groups, self.text_column)


def read(
    path: str,
    options: reading.TableOptions,
    columns: Sequence[str],
    marks: str | None = None,
    question: str | None = None,
    group: str | None = None,
) -> Labelled:
    if folders.holds_texts(source := paths.readable(path)):
        return _class_folders(source, options)
    table = reading.open_table(source, options, columns)
    chosen = list(dict.fromkeys(table.locate(columns, "--label_column")))
    if set(chosen) & set(table.texts):
        raise UserError(f"{source}: --text_column and --label_column must be different columns.")
    names = [table.names[at].strip() or str(at + 1) for at in chosen]
    # Prodigy keeps its verdict under "answer", and Argilla the answers' states under LABEL.status.
    extras = [find(table.names, name) for name in (marks, group, "answer", f"{names[0]}.status")]
    rows = [(number, *row) for number, row in table.rows([*chosen, *extras])]
    if not rows:
        raise UserError(f"{source} has no row with both a text and a label.")
    numbers, texts, *labels, marked, groups, verdicts, statuses = map(list, zip(*rows, strict=True))
    if len(labels) > 1 and len(set(map(fold, names))) == 1:
        labels, names = [_as_lists(labels)], names[:1]
    labels[0] = _submitted(labels[0], statuses, question)
    labels[0], turned_down = _accepted(labels[0], verdicts)
    cells, groups = dict(zip(names, labels, strict=True)), list(map(fold, groups))
    file = Labelled(source, numbers, texts, cells, marked, groups, table.text_column)
    file = file.without(turned_down, "that were not accepted")
    return file.without(_totals(file), "that hold totals")


def _as_lists(columns: Sequence[Sequence[str]]) -> list[str]:
    """One column for several of the same name, which hold a label each, as Jira writes them."""
    rows = (list(filter(str.strip, row)) for row in zip(*columns, strict=True))
    return [json.dumps(row) if row else "" for row in rows]


def _submitted(cells: list[str], statuses: Sequence[str], question: str | None) -> list[str]:
    """The cells without other answers. One that has none left is blank, as if never annotated.

    `statuses` holds a list for each cell, where they have a column of their own.
    """
    if not any(statuses) and not any("{" in cell for cell in cells):
        return cells
    rows = [_answers(cell, status) for cell, status in zip(cells, statuses, strict=True)]
    if not any(_SIGNS & answer.keys() for row in rows for answer in row):
        return cells
    rows = [[answer for answer in row if not is_withdrawn(answer)] for row in rows]
    asked = sorted({name for row in rows for answer in row for name in _choices(answer)})
    if question not in asked if question else len(asked) > 1:
        raise UserError(f"The annotations answer the questions {asked}. Set --question to one.")
    # Where there are only spans, they stay, for the error that names --rationale_column.
    for answer in (answer for row in rows for answer in row if asked and "result" in answer):
        answer["result"] = _choices(answer).get(question or asked[0], [])
    return [json.dumps(row, ensure_ascii=False, default=str) if row else "" for row in rows]


def _accepted(cells: list[str], verdicts: list[str]) -> tuple[list[str], list[bool]]:
    """The cells and which to skip, by Prodigy's verdicts. Rejecting the only label is an answer."""
    if not set(verdicts) <= {"accept", "reject", "ignore", ""}:
        return cells, [False] * len(cells)
    if len(set(cells)) == 1 and cells[0] and isinstance(parsed(cells[0]), str):
        cells = [f"not {cells[0]}" if one == "reject" else cells[0] for one in verdicts]
    elif cells != verdicts:
        return cells, [one in ("reject", "ignore") for one in verdicts]
    return cells, [one == "ignore" for one in verdicts]


def _answers(cell: str, status: str) -> list[dict[str, Any]]:
    values, states = _listed(parsed(cell)), _listed(parsed(status))
    if states and len(states) == len(values):
        return [{"value": one, "status": state} for one, state in zip(values, states, strict=True)]
    return [one if isinstance(one, dict) else {"value": one} for one in values]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _choices(answer: dict[str, Any]) -> dict[str, list[Any]]:
    """Label Studio's results by question, without spans, relations and written comments."""
    found: dict[str, list[Any]] = {}
    for result in answer["result"] if isinstance(answer.get("result"), list) else ():
        value = result.get("value") if isinstance(result, dict) else None
        if isinstance(value, dict) and not {"start", "text"} & value.keys():
            found.setdefault(str(result.get("from_name")), []).append(value)
    return found


def _totals(file: Labelled) -> list[bool]:
    """Rows that say Total where a text or a label should be, or that sum those above them."""
    totals = [bool(_TOTAL.fullmatch(fold(text[:40]))) for text in file.texts]
    for column in file.cells.values():
        amounts = [measurements.amount(cell) for cell in column[-10_000:]]
        is_numeric = sum(one is not None for one in amounts) > len(amounts) / 2
        for at, cell in enumerate(column):
            # "Average" is a fine text or label, so long as its row is like the others.
            is_odd = at >= len(column) - 3 and column.count(cell) == 1
            is_total = is_odd and "total" in fold(cell) and bool(_TOTAL.fullmatch(fold(cell)))
            totals[at] = is_total or (totals[at] and (is_numeric or is_odd))
        known = [one for one in amounts[:-1] if one]
        if len(known) > 5 and len(column) == len(amounts) and (last := amounts[-1]):
            totals[-1] |= math.isclose(sum(known), last) and abs(last) > 2 * max(map(abs, known))
    return totals


def _class_folders(folder: Path, options: reading.TableOptions) -> Labelled:
    """A file outside the subfolders, such as a README, has no label."""
    found = folders.texts(folder, options.encoding, options.earlier_rules)
    names, texts = map(list, zip(*found, strict=True))
    labels = [name.split("/")[0] if "/" in name else "" for name in names]
    require_no_splits(folder, set(labels) - {""})
    return Labelled(folder, names, texts, {"label": labels}, [""] * len(names), [""] * len(names))


def require_no_splits(folder: Path, subfolders: set[str]) -> None:
    splits = sorted(name for name in subfolders if name.lower() in _SPLITS)
    nested = [name for name in splits if any(path.is_dir() for path in (folder / name).iterdir())]
    if nested or (len(splits) > 1 and len(splits) == len(subfolders)):
        flags = " ".join(f"--{_SPLITS[name.lower()]}_file={folder / name}" for name in splits)
        raise UserError(f"{folder} has a folder for each split, not each class. Pass {flags}")
