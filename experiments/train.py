"""Trains a model, and leaves WORKDIR/model, WORKDIR/report.html and WORKDIR/metrics.json.

    educe train --model=prototypes --train_file=tickets.csv --label_column=topic
    python -m experiments.train --flagfile=agnews_fast.flags

The same command resumes an interrupted run. With --model or --flagfile, --help adds the settings
of that model.
"""

import contextlib
import dataclasses
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from educe_jax.config import kinds
from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.report import terminal
from educe_jax.training.loop import Preempted
from educe_jax.workflows import runs
from experiments import cluster, program, usage


def main(
    data: DataOptions, settings: Settings, options: runs.RunOptions, hosts: cluster.ClusterOptions
) -> None:
    options = with_workdir(options, data)
    with training_process(hosts):
        results = runs.train(data, settings, options)
    if results:
        terminal.print_summary(*results, options.workdir, options.report)


def model_flags(arguments: Sequence[str]) -> usage.Groups:
    """The settings that have an effect on the model that these arguments choose, if they do."""
    if not any(argument.lstrip("-").startswith(("model", "flagfile")) for argument in arguments):
        return {}
    settings, _ = program.parse_options(arguments, Settings, known_only=True)
    ignored = kinds.ignored_settings(settings)
    used = [field.name for field in usage.flag_fields(Settings) if field.name not in ignored]
    return {f"Settings of --model={settings.model}": used}


def with_workdir(options: runs.RunOptions, data: DataOptions) -> runs.RunOptions:
    name = Path(data.train_file).stem if data.train_file else program.recipe_name() or data.dataset
    return dataclasses.replace(options, workdir=options.workdir or f"runs/{name or 'run'}")


@contextlib.contextmanager
def training_process(hosts: cluster.ClusterOptions) -> Iterator[None]:
    """Readies this process to train, and ends it if another one was asked to stop."""
    program.tune_process(program.training_devices())
    cluster.join(hosts)
    try:
        yield
    except Preempted:
        sys.exit(128 + signal.SIGTERM)


if __name__ == "__main__":
    program.run(
        main,
        DataOptions,
        Settings,
        runs.RunOptions,
        cluster.ClusterOptions,
        further_help=model_flags,
    )
