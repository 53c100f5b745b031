"""Trains rationales for similar-question retrieval, on files in AskUbuntu's format.

    python -m experiments.retrieve --flagfile=askubuntu.flags --data_dir=data

Leaves WORKDIR/metrics.json and WORKDIR/rationales.jsonl. The same command resumes a run.
"""

import dataclasses

from educe_jax.config.options import Options, option
from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.workflows import retrieval, runs
from experiments import cluster, program, train


@dataclasses.dataclass(frozen=True, kw_only=True)
class RetrievalOptions(Options):
    data_dir: str = option("", "Holds the folder askubuntu.")
    negatives: int = option(20, "Random questions set against each similar one.", low=1, high=100)


def main(
    options: RetrievalOptions,
    settings: Settings,
    run_options: runs.RunOptions,
    processes: cluster.ClusterOptions,
) -> None:
    if not options.data_dir:
        raise UserError("Give a --data_dir that holds the folder askubuntu.")
    data = DataOptions(data_dir=options.data_dir)
    run_options = train.with_workdir(run_options, data)
    with train.training_process(processes):
        metrics = retrieval.train(data, settings, run_options, options.negatives)
    for method, scores in metrics.get("test", {}).items():
        print(f"{method:10}", *(f"{name} {value:<7.4g}" for name, value in scores.items()))


if __name__ == "__main__":
    program.run(
        main,
        RetrievalOptions,
        Settings,
        runs.RunOptions,
        cluster.ClusterOptions,
        further_help=train.model_flags,
    )
