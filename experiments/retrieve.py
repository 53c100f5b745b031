"""Trains rationales for similar-question retrieval, on files in AskUbuntu's format.

    python -m experiments.retrieve --flagfile=askubuntu.flags --data_dir=data

Leaves WORKDIR/metrics.json and WORKDIR/rationales.jsonl. The same command resumes a run.
"""

import dataclasses
import json

from educe_jax.config.options import Options, option
from educe_jax.config.settings import Settings
from educe_jax.data.published import askubuntu
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.training import hosts, workdir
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
    with train.training_process(processes) as stop_requested, runs.claimed(run_options) as folder:
        prepared = retrieval.prepare(askubuntu.load(options.data_dir), settings, options.negatives)
        run = runs.describe_run(prepared.settings, data, prepared.hashes)
        with runs.following(folder, run, run_options, stop_requested) as hooks:
            params, progress = retrieval.fit(prepared, hooks)
        if not hosts.is_leader():
            return
        validation = retrieval.Split(prepared, prepared.questions.validation)
        test = retrieval.Split(prepared, prepared.questions.test)
        with storage.atomic_file(folder / "rationales.jsonl") as file:
            file.writelines(json.dumps(record) + "\n" for record in test.rationales(params))
        metrics = {"validation": validation.metrics(params), "test": test.metrics(params)}
        facts = {"negatives": options.negatives, **runs.training_facts(progress), **run}
        storage.write_json(folder / workdir.METRICS_FILE, metrics | facts)
    for method, scores in metrics["test"].items():
        print(f"{method:10}", *(f"{name} {value:<7.4g}" for name, value in scores.items()))


if __name__ == "__main__":
    program.run(main, RetrievalOptions, Settings, runs.RunOptions, cluster.ClusterOptions)
