"""Writes a sweep's results as Markdown and JSON."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from educe_jax.files import storage
from educe_jax.report.escaping import printable
from experiments.sweeping.spec import Sweep
from experiments.sweeping.summary import (
    Candidate,
    Estimate,
    Metrics,
    Result,
    concepts_of,
    lookup,
    measure,
)

Line = dict[str, str]


def write(sweep: Sweep, results: Sequence[Result], folder: Path) -> None:
    parts = [
        f"# {sweep.title}",
        "Mean ± standard error over the seeds shown.",
        sweep.note.strip(),
        _table(_result_line(sweep, result, results) for result in results),
        _section("Runs", (_facts_line(r) for r in results if r.picked.finished)),
        _section("Every tuned configuration", _tuning_lines(sweep, results)),
    ]
    excerpts = []
    for result in results if sweep.concept_tables else ():
        concepts = concepts_of(result.best_run)
        title = f"{result.row.label}: seed {lookup(result.best_run, 'seed')}, best on validation"
        parts.append(_section(f"Concepts of {title}", map(_concept_line, concepts)))
        excerpts.append(_section(f"Excerpts of {title}", map(_excerpt_line, concepts)))
    _write_markdown(folder / "results.md", parts)
    if any(excerpts):
        # Apart, so that the results can be published without quoting the data set.
        _write_markdown(folder / "excerpts.md", excerpts)
    rows = [_row_record(sweep, result, results) for result in results]
    storage.write_json(folder / "results.json", {"title": sweep.title, "rows": rows})


def format_estimate(figure: Estimate | None, scale: int = 1, digits: int = 3) -> str:
    """Percentages get one decimal, and other figures `digits` significant ones."""
    if figure is None:
        return "n/a"
    magnitude = math.floor(math.log10(abs(figure.mean) or 1))
    decimals = 1 if scale == 100 else max(digits - 1 - magnitude, 0)
    numbers = (figure.mean, figure.standard_error)
    return " ± ".join(f"{number * scale:.{decimals}f}" for number in numbers if number is not None)


def _result_line(sweep: Sweep, result: Result, results: Sequence[Result]) -> Line:
    line = {"Row": result.row.label}
    for key, column in sweep.columns.items():
        line[column.title] = _cell(sweep, key, result.picked, results)
        if any(row.paper.get(key) for row in sweep.rows):
            line[f"{column.title}, paper"] = result.row.paper.get(key, "")
    return line | {"Seeds": _seeds(result.picked)}


def _facts_line(result: Result) -> Line:
    facts = _facts(result.picked)
    line = {
        "Row": result.row.label,
        **{name.replace("_", " ").capitalize(): "; ".join(map(str, facts[name])) for name in facts},
    }
    if len(result.candidates) > 1:
        tried = sum(bool(candidate.finished) for candidate in result.candidates)
        line["Picked"] = f"{result.picked.name} ({tried} of {len(result.candidates)} tried)"
    return line


def _tuning_lines(sweep: Sweep, results: Sequence[Result]) -> list[Line]:
    return [
        {
            "Row": result.row.label,
            "Configuration": candidate.name,
            "Picked": "yes" if candidate is result.picked and candidate.finished else "",
            "Validation score": format_estimate(candidate.score, digits=4),
            **{c.title: _cell(sweep, key, candidate, results) for key, c in sweep.columns.items()},
            "Seeds": _seeds(candidate),
        }
        for result in results
        for candidate in result.candidates
        if len(result.candidates) > 1
    ]


def _cell(sweep: Sweep, key: str, candidate: Candidate, results: Sequence[Result]) -> str:
    if not candidate.finished:
        return "not run"
    figure = measure(sweep.columns[key], candidate, results)
    text = format_estimate(figure, sweep.columns[key].scale)
    # A seed whose concepts collapsed has no figure, which must not pass unseen.
    if figure and figure.runs < len(candidate.finished):
        return f"{text} (n={figure.runs})"
    return text


def _concept_line(concept: Metrics) -> Line:
    shares = {"present": concept["frequency"], **concept.get("gold_precision", {})}
    return {
        "Concept": f"{concept['id']}: {concept['name']}",
        **{f"{name.capitalize()} (%)": f"{100 * share:.1f}" for name, share in shares.items()},
    }


def _excerpt_line(concept: Metrics) -> Line:
    return {"Concept": str(concept["id"]), "Excerpts": " / ".join(concept.get("excerpts", []))}


def _row_record(sweep: Sweep, result: Result, results: Sequence[Result]) -> dict[str, Any]:
    def plain(figure: Estimate | None) -> dict[str, Any] | None:
        return figure._asdict() if figure else None

    def record(candidate: Candidate) -> dict[str, Any]:
        return {
            "configuration": candidate.name,
            "validation_score": plain(candidate.score),
            "figures": {k: plain(measure(c, candidate, results)) for k, c in sweep.columns.items()},
            "seeds": [metrics["seed"] for metrics in candidate.metrics],
            "outdated": candidate.is_outdated,
            "folders": list(candidate.finished),
            **_facts(candidate),
        }

    return {
        "label": result.row.label,
        "paper": result.row.paper,
        "picked": record(result.picked) if result.picked.finished else None,
        "candidates": [record(candidate) for candidate in result.candidates],
    }


def _seeds(candidate: Candidate) -> str:
    seeds = ", ".join(str(metrics["seed"]) for metrics in candidate.metrics)
    return seeds + " (outdated)" * candidate.is_outdated


def _facts(candidate: Candidate) -> dict[str, list[Any]]:
    """The distinct values over the seeds, which is usually one."""
    runs = candidate.metrics
    facts = {
        "training_rows": [lookup(run, "train_examples") for run in runs],
        "test_rows": [lookup(run, "test.examples") for run in runs],
        "vectors": [lookup(run, "settings.vectors") for run in runs],
        "devices": [_devices(run["devices"]) for run in runs],
    }
    return {name: [v for v in dict.fromkeys(values) if v] for name, values in facts.items()}


def _devices(kinds: list[str]) -> str:
    return " + ".join(f"{count} × {kind}" for kind, count in Counter(kinds).items())


def _section(title: str, lines: Iterable[Line]) -> str:
    table = _table(lines)
    return table and f"## {title}\n\n{table}"


def _table(lines: Iterable[Line]) -> str:
    lines = list(lines)
    titles = list(dict.fromkeys(title for line in lines for title in line))
    rows = [titles, ["---"] * len(titles), *([line.get(t, "") for t in titles] for line in lines)]
    return "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows) if lines else ""


def _escaped(cell: str) -> str:
    return printable(" ".join(cell.split())).translate({ord(c): f"\\{c}" for c in "\\|<[*`"})


def _write_markdown(path: Path, parts: Sequence[str]) -> None:
    with storage.atomic_file(path) as file:
        file.write("\n\n".join(filter(None, parts)) + "\n")
