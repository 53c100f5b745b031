"""The rows of a user's file that are examples: not its totals, and not what was turned down."""

import dataclasses
import json
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path

from educe_jax.data.tables import answers, folders, formats, measurements, reading
from educe_jax.data.tables.columns import find, fold
from educe_jax.errors import UserError
from educe_jax.files import paths

logger = logging.getLogger(__name__)

_SPLIT_NAMES = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean)( \w+)?:?")


@dataclasses.dataclass(frozen=True)
class Labelled:
    """Some rows of one file, with their label cells by column name."""

    path: Path
    rows: Sequence[int | str]
    texts: list[str]
    cells: dict[str, list[str]]
    marks: list[str]  # The cells of the rationale column, or empty ones.
    is_table: bool = True

    def place(self, index: int, column: str | None = None) -> str:
        place = formats.place(self.path, self.rows[index])
        return f"{place}, column {column or next(iter(self.cells))!r}" if self.is_table else place

    def without(self, unwanted: Sequence[bool], why: str) -> "Labelled":
        """Says how many rows go, and why."""
        kept = [index for index, goes in enumerate(unwanted) if not goes]
        if not kept:
            raise UserError(f"{self.path} has no row with both a text and a label.")
        if gone := [row for row, goes in zip(self.rows, unwanted, strict=True) if goes]:
            message = "%s: skipped %d of %d rows %s, starting with %s."
            logger.warning(message, self.path, len(gone), len(self.rows), why, gone[:5])
        cells = {name: [column[at] for at in kept] for name, column in self.cells.items()}
        rows, texts, marks = (
            [part[at] for at in kept] for part in (self.rows, self.texts, self.marks)
        )
        return Labelled(self.path, rows, texts, cells, marks, self.is_table)  # type: ignore[arg-type]


def read(
    path: str,
    options: reading.TableOptions,
    columns: Sequence[str],
    marks: str | None = None,
    question: str | None = None,
) -> Labelled:
    if folders.holds_texts(source := paths.readable(path)):
        return _class_folders(source, options.encoding)
    table = reading.Table(source, options, columns)
    chosen = list(dict.fromkeys(table.locate(columns, "--label_column")))
    if set(chosen) & set(table.texts):
        raise UserError(f"{source}: --text_column and --label_column must be different columns.")
    names = [table.names[at].strip() or str(at + 1) for at in chosen]
    extras = [find(table.names, name) for name in (marks, "answer", f"{names[0]}.status")]
    if not (rows := [(number, *row) for number, row in table.rows([*chosen, *extras])]):
        raise UserError(f"{source} has no row with both a text and a label.")
    numbers, texts, *labels, marked, verdicts, statuses = map(list, zip(*rows, strict=True))
    if len(labels) > 1 and len(set(map(fold, names))) == 1:  # A column for each of a row's labels.
        lists = (list(filter(str.strip, row)) for row in zip(*labels, strict=True))
        labels, names = [[json.dumps(own) if own else "" for own in lists]], names[:1]
    labels[0] = answers.submitted(labels[0], statuses, question)
    labels[0], turned_down = answers.accepted(labels[0], verdicts)
    file = Labelled(source, numbers, texts, dict(zip(names, labels, strict=True)), marked)
    file = file.without(turned_down, "that were not accepted")
    return file.without(_totals(file), "that hold totals")


def _totals(file: Labelled) -> list[bool]:
    """Rows that say Total where a text or a label should be, or that sum those above them."""
    totals = [bool(_TOTAL.fullmatch(fold(text[:40]))) for text in file.texts]
    for column in file.cells.values():
        amounts = [measurements.amount(cell) for cell in column[-10_000:]]
        is_numeric = sum(one is not None for one in amounts) > len(amounts) / 2
        for at in range(len(column)):
            # "Average" is a fine text or label, so long as its row is like the others.
            totals[at] &= is_numeric or at >= len(column) - 3 and column.count(column[at]) == 1
        for at in range(max(len(column) - 3, 0), len(column)):
            is_total = _TOTAL.fullmatch(fold(column[at])) and "total" in fold(column[at])
            totals[at] |= bool(is_total) and column.count(column[at]) == 1
        known = [one for one in amounts[:-1] if one]
        if len(known) > 5 and len(column) == len(amounts) and (last := amounts[-1]):
            totals[-1] |= math.isclose(sum(known), last) and abs(last) > 2 * max(map(abs, known))
    return totals


def _class_folders(folder: Path, encoding: str | None) -> Labelled:
    """A file outside the subfolders, such as a README, has no label."""
    names, texts = map(list, zip(*folders.texts(folder, encoding), strict=True))
    labels = [name.split("/")[0] if "/" in name else "" for name in names]
    require_no_splits(folder, set(labels) - {""})
    return Labelled(folder, names, texts, {"label": labels}, [""] * len(names), is_table=False)


def require_no_splits(folder: Path, subfolders: set[str]) -> None:
    splits = sorted(name for name in subfolders if name.lower() in _SPLIT_NAMES)
    nested = [name for name in splits if any(path.is_dir() for path in (folder / name).iterdir())]
    if nested or (len(splits) > 1 and len(splits) == len(subfolders)):
        flags = [f"--{_split_of(name)}_file={folder / name}" for name in splits]
        raise UserError(
            f"{folder} has a folder for each split, not each class. Pass {' '.join(flags)}"
        )


def _split_of(name: str) -> str:
    return next((split for split in ("train", "test") if split in name.lower()), "validation")
