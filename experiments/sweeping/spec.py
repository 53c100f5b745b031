"""Reads a sweep's TOML file, and expands its grids into rows.

docs/training.md has an example. The classes below are the file's tables, and their fields its keys.
"""

import dataclasses
import itertools
import re
import shlex
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from educe_jax.errors import UserError

SWEEPS = Path(__file__).parent.parent / "sweeps"

Flags = tuple[str, ...]
Table = TypeVar("Table")


@dataclasses.dataclass(frozen=True)
class Column:
    """A title that ends in "(%)" shows the figure times 100.

    path: keys and list positions in metrics.json, joined by dots. A figure that no seed has reads
        "n/a", and one that only two have is marked "(n=2)".
    relative_to: divides by the mean of the row with this label, which is taken to be exact.
    best_concept_above: reads `path` in each concept that is present in at least this share of
        the test texts, and takes the highest.
    """

    title: str
    path: str
    relative_to: str = ""
    best_concept_above: float | None = None

    @property
    def scale(self) -> int:
        return 100 if self.title.endswith("(%)") else 1


@dataclasses.dataclass(frozen=True)
class Plot:
    """The `kind` is one of these three.

    curves: column `y` against column `x`. `curves` and `levels` map a legend's entry to a regular
        expression on row labels. A level is a horizontal line.
    history: entry `y` of the training history against entry `x`, with a curve for each row.
    concepts: each concept's frequency by class, weights and gold labels, for the first row that
        has concepts and its seed that is best on validation.
    """

    kind: str
    x: str = ""
    y: str = ""
    curves: dict = dataclasses.field(default_factory=dict)
    levels: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, eq=False)
class Row:
    label: str
    # The flags of each tuned configuration, by name. An untuned row has one, named "".
    candidates: dict[str, Flags]
    paper: dict[str, str]


@dataclasses.dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    note: str
    concept_tables: bool
    columns: dict[str, Column]
    rows: list[Row]
    plots: dict[str, Plot]


@dataclasses.dataclass(frozen=True)
class _File:
    """`note` adds a paragraph, and `concept_tables` lists the concepts of each row's best seed.

    `defaults` gives every row `flags`, and a `grid` and `tune` unless it has its own. Later flags
    win, in this order: defaults, row, grid, tune, --train_flags, --data_dir, --seeds.
    """

    title: str
    columns: dict
    rows: list
    note: str = ""
    concept_tables: bool = False
    defaults: dict = dataclasses.field(default_factory=dict)
    plots: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class _RowEntry:
    """An axis of `grid` or `tune` is a flag's name, with a list of values.

    A value such as { label = "smell", flags = "--aspect=smell --epochs=3" } sets several flags.

    label: unique, once each {axis} is filled in. Rows are grouped by the text before a colon.
    grid: makes a row for each combination. The last axis varies fastest.
    tune: shows the combination with the best mean validation score, among those with the most
        finished seeds.
    paper: by column, the published figure as text, or a list with one for each row of the grid.
    """

    label: str
    flags: str = ""
    grid: dict = dataclasses.field(default_factory=dict)
    tune: dict = dataclasses.field(default_factory=dict)
    paper: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class _Choice:
    """One value of an axis."""

    label: str
    flags: str


def shipped() -> list[str]:
    return sorted(path.stem for path in SWEEPS.glob("*.toml"))


def load(name: str) -> Sweep:
    places = (Path(name).expanduser(), SWEEPS / name, SWEEPS / f"{name}.toml")
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise UserError(f"There is no sweep {name!r}. The shipped ones: {', '.join(shipped())}.")
    try:
        return _sweep(path.stem, _build(_File, tomllib.loads(path.read_text("utf-8-sig"))))
    except (ValueError, re.error) as error:
        raise UserError(f"In {path}: {error}") from error


def split_flags(text: str) -> Flags:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UserError(f"Cannot split the flags {text!r}: {error}.") from error


def _sweep(name: str, file: _File) -> Sweep:
    defaults = _build(_RowEntry, {"label": "", **file.defaults})
    rows = [row for entry in file.rows for row in _rows(entry, defaults)]
    groups = [row.label.partition(":")[0] for row in rows]
    rows.sort(key=lambda row: groups.index(row.label.partition(":")[0]))
    columns = {key: _build(Column, table) for key, table in file.columns.items()}
    plots = {key: _build(Plot, table) for key, table in file.plots.items()}
    sweep = Sweep(name, file.title, file.note, file.concept_tables, columns, rows, plots)
    _check_references(sweep)
    return sweep


def _rows(table: Any, defaults: _RowEntry) -> Iterator[Row]:
    entry = _build(_RowEntry, table)
    grid = list(_combinations(table.get("grid", defaults.grid)))
    tuned = list(_combinations(table.get("tune", defaults.tune)))
    if any(isinstance(v, list) and len(v) != len(grid) for v in entry.paper.values()):
        raise UserError(f"{entry.label!r} needs {len(grid)} figures in each list under `paper`.")
    for index, point in enumerate(grid):
        label = entry.label
        for axis, choice in point.items():
            label = label.replace(f"{{{axis}}}", choice.label)
        flags = " ".join([defaults.flags, entry.flags, _flags(point)])
        yield Row(
            label,
            {_name(setting): split_flags(f"{flags} {_flags(setting)}") for setting in tuned},
            {key: str(v[index] if isinstance(v, list) else v) for key, v in entry.paper.items()},
        )


def _combinations(axes: dict[str, Any]) -> Iterator[dict[str, _Choice]]:
    if not all(isinstance(values, list) and values for values in axes.values()):
        raise UserError(f"Each axis must be a list of values, but they are {axes}.")
    for values in itertools.product(*axes.values()):
        yield {axis: _choice(axis, value) for axis, value in zip(axes, values, strict=True)}


def _choice(axis: str, value: Any) -> _Choice:
    if isinstance(value, dict):
        return _build(_Choice, value)
    return _Choice(str(value), shlex.quote(f"--{axis}={value}"))


def _flags(point: dict[str, _Choice]) -> str:
    return " ".join(choice.flags for choice in point.values())


def _name(point: dict[str, _Choice]) -> str:
    return ", ".join(f"{axis}={choice.label}" for axis, choice in point.items())


def _check_references(sweep: Sweep) -> None:
    labels = [row.label for row in sweep.rows]
    for row in sweep.rows:
        if labels.count(row.label) > 1:
            raise UserError(f"Two rows are labelled {row.label!r}. Name each {{axis}} in a label.")
        for key in row.paper:
            _require_among(key, list(sweep.columns))
    for column in sweep.columns.values():
        if column.relative_to:
            _require_among(column.relative_to, labels)
    for plot in sweep.plots.values():
        _require_among(plot.kind, ["curves", "history", "concepts"])
        for key in (plot.x, plot.y) if plot.kind == "curves" else ():
            _require_among(key, list(sweep.columns))
        for pattern in (*plot.curves.values(), *plot.levels.values()):
            if not (isinstance(pattern, str) and any(re.search(pattern, x) for x in labels)):
                raise UserError(f"The pattern {pattern!r} matches no row.")


def _require_among(name: str, names: list[str]) -> None:
    if name not in names:
        raise UserError(f"{name!r} is not one of {', '.join(map(repr, names))}.")


def _build(kind: type[Table], table: Any) -> Table:
    """The dataclass that a TOML table describes, if its keys and their types fit."""
    types = typing.get_type_hints(kind)
    if not isinstance(table, dict):
        raise UserError(f"Expected a table of {', '.join(types)}, but found {table!r}.")
    for key, value in table.items():
        _require_among(key, list(types))
        if not isinstance(float(value) if type(value) is int else value, types[key]):
            raise UserError(f"`{key}` has a value of the wrong type, {value!r}.")
    try:
        return kind(**table)
    except TypeError as error:
        raise UserError(f"A table lacks {str(error).rpartition(': ')[2]}.") from error
