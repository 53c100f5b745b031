"""Trains runs in child processes, so that one's failure or memory never reaches the next."""

import itertools
import logging
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence

from experiments.sweeping.planning import Run

logger = logging.getLogger(__name__)

TRAINER = (sys.executable, "-m", "experiments.train")
LOG_FILE = "train.log"
_POLL_SECONDS = 0.1


def train_all(runs: Sequence[Run], jobs: int) -> list[str]:
    """Trains the unfinished and the outdated runs, and describes those that failed."""
    distinct = {run.folder: run for run in runs}.values()
    for run in distinct:
        _set_aside_if_outdated(run)
    # Seed by seed, so that a sweep stopped early has a figure in every row.
    waiting = sorted(
        (run for run in distinct if not run.metrics_file.exists()), key=lambda r: r.settings.seed
    )
    logger.info("%d of %d runs are left to train.", len(waiting), len(distinct))
    active: dict[Run, subprocess.Popen] = {}
    failures = []
    try:
        while waiting or active:
            while waiting and len(active) < jobs:
                run = waiting.pop(0)
                if not run.metrics_file.exists():  # Another sweep may have finished it by now.
                    logger.info("Training %s (%d more waiting).", run, len(waiting))
                    active[run] = _start(run, shares_device=jobs > 1)
            time.sleep(_POLL_SECONDS)
            for run in [run for run, child in active.items() if child.poll() is not None]:
                status = active.pop(run).returncode
                if not run.metrics_file.exists():
                    failures.append(_describe_failure(run, status))
                    logger.warning("%s", failures[-1])
    finally:
        for child in active.values():
            child.terminate()  # The trainer saves a checkpoint first.
        for child in active.values():
            child.wait()
    return failures


def _set_aside_if_outdated(run: Run) -> None:
    """An unfinished run without a stamp is an earlier release's, which the trainer resumes."""
    earlier = run.read_stamp()
    if earlier == run.stamp or not (earlier or run.metrics_file.exists()):
        return
    outdated = run.folder.parent.with_name("outdated")
    places = (outdated / f"{run.folder.name}.{n}" for n in itertools.count(1))
    place = next(place for place in places if not place.exists())
    outdated.mkdir(exist_ok=True)
    run.folder.rename(place)
    logger.info("%s had other code or data, and was moved to %s.", run, place)


def _start(run: Run, shares_device: bool) -> subprocess.Popen:
    command = [*TRAINER, "--noreport", *run.flags, f"--workdir={run.folder}"]
    # Otherwise the first child takes most of the GPU's memory.
    sharing = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if shares_device else {}
    run.folder.mkdir(parents=True, exist_ok=True)
    run.write_stamp()
    with (run.folder / LOG_FILE).open("a", encoding="utf-8") as log:
        print("$", shlex.join(command), file=log, flush=True)
        return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | sharing)


def _describe_failure(run: Run, status: int) -> str:
    log = run.folder / LOG_FILE
    last_line = log.read_text("utf-8", errors="replace").strip().splitlines()[-1]
    cause = f"killed by signal {-status}" if status < 0 else last_line
    return f"{run} failed: {cause} (see {log})"
