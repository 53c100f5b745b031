"""Reads a sweep's TOML file, and expands its grids into rows.

docs/training.md has an example. The classes below are the file's tables, and their fields its keys.
"""

import dataclasses
import functools
import itertools
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic

from educe_jax.errors import UserError

SWEEPS = Path(__file__).parent.parent / "sweeps"

Flags = tuple[str, ...]


class _Table(pydantic.BaseModel, extra="forbid"):
    pass


class Column(_Table):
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


class Plot(_Table):
    """The `kind` is one of these three.

    curves: column `y` against column `x`. `curves` and `levels` map a legend's entry to a regular
        expression on row labels. A level is a horizontal line.
    history: entry `y` of the training history against entry `x`, with a curve for each row.
    concepts: each concept's frequency by class, weights and gold labels, for the first row that
        has concepts and its seed that is best on validation.
    """

    kind: Literal["curves", "history", "concepts"]
    x: str = ""
    y: str = ""
    curves: dict[str, re.Pattern] = {}
    levels: dict[str, re.Pattern] = {}


@dataclasses.dataclass(frozen=True, eq=False)
class Row:
    label: str
    # The flags of each tuned configuration, by name. An untuned row has one, named "".
    candidates: dict[str, Flags]
    paper: dict[str, str]


class _Choice(_Table):
    """A value of an axis that sets several flags: { label = "S", flags = "--a=1 --b=2" }."""

    label: str
    flags: str


_Value = str | bool | int | float
_Axes = dict[str, Annotated[list[_Value | _Choice], pydantic.Field(min_length=1)]]


class _Defaults(_Table):
    """Every row gets these `flags`, and this `grid` and `tune` unless it has its own.

    An axis of `grid` or `tune` is a flag's name, with a list of values. Later flags win, in this
    order: defaults, row, grid, tune, --train_flags, --data_dir, --seeds.

    grid: makes a row for each combination. The last axis varies fastest.
    tune: shows the combination with the best mean validation score, among those with the most
        finished seeds.
    """

    flags: str = ""
    grid: _Axes = {}
    tune: _Axes = {}


class _RowEntry(_Defaults):
    """One row, or with a grid several.

    label: unique, once each {axis} is filled in. Rows are grouped by the text before a colon.
    paper: by column, the published figure as text, or a list with one for each row of the grid.
    """

    label: str
    paper: dict[str, _Value | list[_Value]] = {}


class Sweep(_Table):
    """`note` adds a paragraph, and `concept_tables` lists the concepts of each row's best seed."""

    name: str  # The file's.
    title: str
    note: str = ""
    concept_tables: bool = False
    columns: dict[str, Column]
    defaults: _Defaults = _Defaults()
    entries: list[_RowEntry] = pydantic.Field(alias="rows")
    plots: dict[str, Plot] = {}

    @functools.cached_property
    def rows(self) -> list[Row]:
        rows = [row for entry in self.entries for row in _rows(entry, self.defaults)]
        groups = [row.label.partition(":")[0] for row in rows]
        return sorted(rows, key=lambda row: groups.index(row.label.partition(":")[0]))

    @pydantic.model_validator(mode="after")
    def _check_references(self) -> Self:
        labels = [row.label for row in self.rows]
        for row in self.rows:
            if labels.count(row.label) > 1:
                raise UserError(f"Two rows are labelled {row.label!r}. Name each {{axis}} in it.")
            for key in row.paper:
                _require_among(key, list(self.columns))
        for column in self.columns.values():
            if column.relative_to:
                _require_among(column.relative_to, labels)
        for plot in self.plots.values():
            for key in (plot.x, plot.y) if plot.kind == "curves" else ():
                _require_among(key, list(self.columns))
            for pattern in (*plot.curves.values(), *plot.levels.values()):
                if not any(map(pattern.search, labels)):
                    raise UserError(f"The pattern {pattern.pattern!r} matches no row.")
        return self


def shipped() -> list[str]:
    return sorted(path.stem for path in SWEEPS.glob("*.toml"))


def load(name: str) -> Sweep:
    places = (Path(name).expanduser(), SWEEPS / name, SWEEPS / f"{name}.toml")
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise UserError(f"There is no sweep {name!r}. The shipped ones: {', '.join(shipped())}.")
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
        return Sweep.model_validate(content | {"name": path.stem})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the rows"
        raise UserError(f"In {path}, at {place}: {first['msg']}") from error
    except ValueError as error:
        raise UserError(f"In {path}: {error}") from error


def split_flags(text: str) -> Flags:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UserError(f"Cannot split the flags {text!r}: {error}.") from error


def _rows(entry: _RowEntry, defaults: _Defaults) -> Iterator[Row]:
    grid = _combinations(entry.grid if "grid" in entry.model_fields_set else defaults.grid)
    tuned = _combinations(entry.tune if "tune" in entry.model_fields_set else defaults.tune)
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


def _combinations(axes: _Axes) -> list[dict[str, _Choice]]:
    choices = [[_choice(axis, value) for value in values] for axis, values in axes.items()]
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*choices)]


def _choice(axis: str, value: _Value | _Choice) -> _Choice:
    if isinstance(value, _Choice):
        return value
    return _Choice(label=str(value), flags=shlex.quote(f"--{axis}={value}"))


def _flags(point: dict[str, _Choice]) -> str:
    return " ".join(choice.flags for choice in point.values())


def _name(point: dict[str, _Choice]) -> str:
    return ", ".join(f"{axis}={choice.label}" for axis, choice in point.items())


def _require_among(name: str, names: list[str]) -> None:
    if name not in names:
        raise UserError(f"{name!r} is not one of {', '.join(map(repr, names))}.")
