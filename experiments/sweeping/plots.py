"""Draws a sweep's plots. Markers, dashes and printed values keep them readable without colour."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from educe_jax.files import storage
from experiments.sweeping.spec import Plot, Sweep
from experiments.sweeping.summary import Estimate, Result, concepts_of, estimate, lookup, measure

_MARKERS = "os^DvPX*<>"
_DASHES = ("-", "--", ":", "-.")
_CONCEPT_PANELS = {
    "frequency_by_label": "Share of each class's texts with the concept",
    "weights": "Weight in the output layer",
    "gold_precision": "Share of the concept's words with each label",
}

Point = tuple[Estimate | None, Estimate | None]


def write(sweep: Sweep, results: Sequence[Result], folder: Path) -> None:
    """Writes NAME.png for each plot that has something to show."""
    for name, plot in sweep.plots.items():
        figure = draw(plot, sweep, results)
        if any(axes.has_data() for axes in figure.axes):
            with storage.atomic_file(folder / f"{name}.png", binary=True) as file:
                figure.savefig(file, format="png", dpi=130)
        else:
            (folder / f"{name}.png").unlink(missing_ok=True)


def draw(plot: Plot, sweep: Sweep, results: Sequence[Result]) -> Figure:
    drawers = {"curves": _curves, "history": _history, "concepts": _concepts}
    figure = Figure(figsize=(9, 5), layout="constrained")
    drawers[plot.kind](figure, plot, sweep, results)
    return figure


def _curves(figure: Figure, plot: Plot, sweep: Sweep, results: Sequence[Result]) -> None:
    x, y = sweep.columns[plot.x], sweep.columns[plot.y]

    def points(pattern: re.Pattern) -> list[Point]:
        picks = [result.picked for result in results if pattern.search(result.row.label)]
        return [(measure(x, pick, results), measure(y, pick, results)) for pick in picks]

    axes = figure.subplots()
    for index, (name, pattern) in enumerate(plot.curves.items()):
        _draw_curve(axes, name, index, points(pattern), (x.scale, y.scale))
    for index, (name, pattern) in enumerate(plot.levels.items()):
        for level in (height for _, height in points(pattern) if height):
            dashes = _DASHES[index % len(_DASHES)]
            axes.axhline(level.mean * y.scale, color="0.4", linestyle=dashes, lw=1, label=name)
    _label(axes, x.title, y.title)


def _history(figure: Figure, plot: Plot, _: Sweep, results: Sequence[Result]) -> None:
    axes = figure.subplots()
    for index, result in enumerate(results):
        # Early stopping makes histories differ in length; only epochs of every seed are drawn.
        epochs = zip(*(metrics["history"] for metrics in result.picked.metrics), strict=False)
        points = [
            (estimate(e.get(plot.x) for e in seeds), estimate(e.get(plot.y) for e in seeds))
            for seeds in epochs
        ]
        _draw_curve(axes, result.row.label, index, points)
    name = plot.y.removeprefix("test_")
    _label(axes, plot.x, f"{name} on {'validation' if name == plot.y else 'test'} data")


def _concepts(figure: Figure, _: Plot, __: Sweep, results: Sequence[Result]) -> None:
    """Of the first row that has concepts. Seeds number theirs differently, so it shows one."""
    result = next((result for result in results if concepts_of(result.best_run)), None)
    if result is None:
        return
    concepts = concepts_of(result.best_run)
    keys = [key for key in _CONCEPT_PANELS if key in concepts[0]]
    figure.set_size_inches(2.5 + 3.7 * len(keys), 2 + 0.35 * len(concepts))
    figure.suptitle(f"{result.row.label}, seed {lookup(result.best_run, 'seed')}")
    panels = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for axes, key in zip(panels, keys, strict=True):
        _draw_matrix(axes, [concept[key] for concept in concepts])
        axes.set_title(_CONCEPT_PANELS[key], fontsize=10)
    names = [f"{concept['id']}: {concept['name']}" for concept in concepts]
    panels[0].set_yticks(range(len(names)), names, parse_math=False)


def _draw_curve(
    axes: Axes, name: str, index: int, points: Sequence[Point], scales: tuple[int, int] = (1, 1)
) -> None:
    known = [[(e.mean, e.standard_error or 0) for e in (x, y)] for x, y in points if x and y]
    if not known:
        return
    (x, x_error), (y, y_error) = (np.array(known) * np.array(scales)[:, None]).transpose(1, 2, 0)
    style: dict[str, Any] = {
        "color": f"C{index}",
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }
    axes.errorbar(x, y, y_error, x_error, label=name, elinewidth=0.7, **style)


def _draw_matrix(axes: Axes, rows: Sequence[dict[str, float]]) -> None:
    labels = list(rows[0])
    matrix = np.array([[row[label] for label in labels] for row in rows])
    axes.imshow(matrix, cmap="Greys", aspect="auto")
    for (row, column), value in np.ndenumerate(matrix):
        ink = "white" if value > matrix.min() + 0.55 * np.ptp(matrix) else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, fontsize=8)
    axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right", parse_math=False)


def _label(axes: Axes, x_title: str, y_title: str) -> None:
    axes.set(xlabel=x_title, ylabel=y_title)
    axes.grid(alpha=0.25)
    if axes.has_data():
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=4)
