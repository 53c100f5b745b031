"""Trains a model, and leaves WORKDIR/model, WORKDIR/report.html and WORKDIR/metrics.json.

    python -m experiments.train --flagfile=agnews_fast.flags
    python -m experiments.train --train_file=reviews.csv --text_column=text --label_column=label

The same command resumes an interrupted run.
"""

import contextlib
import dataclasses
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.training.loop import Preempted
from educe_jax.workflows import runs
from experiments import cluster, program

logger = logging.getLogger("experiments.train")


def main(
    data: DataOptions, settings: Settings, options: runs.RunOptions, hosts: cluster.ClusterOptions
) -> None:
    options = with_workdir(options, data)
    with training_process(hosts) as stop_requested:
        assessment = runs.train(data, settings, options, stop_requested)
    if assessment:
        from educe_jax.report import terminal

        terminal.print_summary(assessment)
        logger.info("The results are in %s.", options.workdir)


def with_workdir(options: runs.RunOptions, data: DataOptions) -> runs.RunOptions:
    name = Path(data.train_file).stem if data.train_file else program.recipe_name() or data.dataset
    return dataclasses.replace(options, workdir=options.workdir or f"runs/{name or 'run'}")


@contextlib.contextmanager
def training_process(hosts: cluster.ClusterOptions) -> Iterator[Callable[[], bool]]:
    """Readies this process to train. Yields a function that says whether SIGTERM has come."""
    program.tune_process(program.training_devices())
    cluster.join(hosts)
    terminated = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    try:
        yield terminated.is_set
    except Preempted:
        logger.warning("Stopped after saving a checkpoint. The same command resumes the run.")
        sys.exit(128 + signal.SIGTERM)


if __name__ == "__main__":
    program.run(main, DataOptions, Settings, runs.RunOptions, cluster.ClusterOptions)
