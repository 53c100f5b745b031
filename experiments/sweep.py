"""Trains a grid of settings over seeds, and writes tables and plots beside the paper's figures.

    python -m experiments.sweep --list
    python -m experiments.sweep --sweep=table1 --workdir=runs/sweeps --seeds=0,1,2

The same command resumes interrupted runs, and skips finished ones unless the code or data changed.
"""

import dataclasses
import logging
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError
from educe_jax.files import storage
from experiments import program
from experiments.sweeping import planning, plots, running, spec, summary, tables

logger = logging.getLogger("experiments.sweep")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SweepOptions(Options):
    sweep: str = option("", "Shipped sweeps or paths of TOML files, comma-separated; or all.")
    workdir: str = option("", "A local folder for the runs and results. Sweeps can share one.")
    data_dir: str | None = option(None, "Holds the published sets. Default: download them.")
    seeds: str = option("0,1,2,3,4", "Seeds of each configuration, comma-separated.")
    jobs: int = option(1, "Runs to train at once.", low=1)
    only: str = option("", "Train only rows whose label holds a match of this regular expression.")
    train_flags: str = option("", "Flags for every run, which override the sweep's own.")
    summarise_only: bool = option(False, "Train nothing; summarise the finished runs.")
    list: bool = option(False, "Print the shipped sweeps or, with --sweep, its rows.")


def main(options: SweepOptions) -> None:
    names = spec.shipped() if options.sweep == "all" else program.items(options.sweep)
    sweeps = list(map(spec.load, names))
    if options.list:
        print("\n".join(_listing(sweeps, options.only)))
        return
    if not sweeps or not options.workdir:
        raise UserError("Give --sweep=NAME and --workdir=DIR. --list prints the shipped sweeps.")
    if storage.is_remote(options.workdir):
        raise UserError(f"A sweep's --workdir must be local, but is {options.workdir}.")
    workdir = Path(options.workdir).expanduser().absolute()
    plan = planning.Plan(
        workdir, _seeds(options.seeds), spec.split_flags(options.train_flags), options.data_dir
    )
    # Planning every row first finds a bad flag before hours of training, not after.
    runs = {row: plan.runs(row) for sweep in sweeps for row in sweep.rows}
    wanted = [run for row in _selected(sweeps, options.only) for run in runs[row]]
    failures = [] if options.summarise_only else running.train_all(wanted, options.jobs)
    for sweep in sweeps:
        results = [summary.collect(row, runs[row]) for row in sweep.rows]
        tables.write(sweep, results, workdir / sweep.name)
        plots.write(sweep, results, workdir / sweep.name)
        logger.info("The results are in %s.", workdir / sweep.name / "results.md")
    if failures:
        raise UserError("\n".join([f"{len(failures)} of the runs failed:", *failures]))


def _seeds(text: str) -> list[int]:
    if not program.items(text) or not all(item.isdecimal() for item in program.items(text)):
        raise UserError(f"--seeds must be whole numbers such as 0,1,2, but is {text!r}.")
    return sorted(set(map(int, program.items(text))))


def _selected(sweeps: Sequence[spec.Sweep], only: str) -> list[spec.Row]:
    try:
        rows = [row for sweep in sweeps for row in sweep.rows if re.search(only, row.label)]
    except re.error as error:
        raise UserError(f"--only={only!r} is not a regular expression: {error}.") from error
    if not rows:
        raise UserError(f"--only={only!r} matches no row. Add --list to see the labels.")
    return rows


def _listing(sweeps: Sequence[spec.Sweep], only: str) -> list[str]:
    if not sweeps:
        return [f"{name:16} {spec.load(name).title}" for name in spec.shipped()]
    return [f"{row.label}  ({len(row.candidates)} a seed)" for row in _selected(sweeps, only)]


if __name__ == "__main__":
    # As an exception, so that the runs under way are stopped too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    program.run(main, SweepOptions)
