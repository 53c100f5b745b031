"""Renames or drops concepts of a finished run, and writes a re-evaluated copy of it.

    python -m experiments.correct --run=runs/a --workdir=runs/b --drop=3 --rename="0: oil; 5: sport"

The run's own data is read again. Give the data flags only if it has moved.
"""

import dataclasses
import logging
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prediction import saved
from educe_jax.report import terminal
from educe_jax.training import workdir
from educe_jax.workflows import corrections, runs
from experiments import program

logger = logging.getLogger("experiments.correct")


@dataclasses.dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    run: str = option("", "The workdir of a finished run. It is left as it is.")
    rename: str = option("", "New names, by id or present name: '0: oil; 5: sport'.")
    drop: str = option("", "Ids or names of the concepts to drop, comma-separated.")


def main(options: CorrectOptions, given: sources.DataOptions, target: runs.RunOptions) -> None:
    if not (options.run and target.workdir and (options.rename or options.drop)):
        raise UserError("Give --run=WORKDIR, a new --workdir, and --drop or --rename.")
    source = storage.absolute(options.run)
    program.require_separate(target.workdir, options.run, flag="--workdir")
    program.tune_process()
    before = saved.load(source / workdir.MODEL_FOLDER)
    earlier = workdir.read_record(source / workdir.METRICS_FILE)
    names = program.pairs(options.rename, "--rename")
    dropped = [before.concept_index(concept) for concept in program.items(options.drop)]
    predictor = corrections.rename(before, dict(names.items()))
    correction = {
        "dropped": [before.concept_names[concept] for concept in dropped],
        "renamed": {before.concept_names[before.concept_index(c)]: n for c, n in names.items()},
    }
    data = _data_options(earlier["data"], given)
    with runs.claimed(target) as folder:
        corpus = sources.load_corpus(data, before.settings.seed, before.settings.reads_photos)
        before.require_labels(corpus.labels)
        if dropped:
            predictor = corrections.drop_and_refit(
                predictor, dropped, corpus.train, corpus.validation
            )
        scores = {
            split: before.task.scores(
                before.decide(before.reader.encode(examples.inputs)).logits,
                examples.targets,
                before.thresholds,
            )
            for split, examples in corpus.held_out().items()
        }
        run = runs.describe_run(predictor.settings, data, earlier["data_hashes"])
        workdir.begin(folder, run, target.overwrite)
        facts = {name: earlier[name] for name in ("train_seconds", "best_epoch", "history")}
        facts |= {**run, "correction": {**correction, "before": scores}}
        assessment = runs.write_results(folder, predictor, corpus, facts, target.report)
    terminal.print_summary(assessment)
    split, was = scores.popitem()
    for name, value in was.items():
        print(f"{split} {name}: {value:.4g} before, {assessment.metrics[name]:.4g} after")
    logger.info("The corrected run is in %s.", target.workdir)


def _data_options(recorded: dict[str, Any], given: sources.DataOptions) -> sources.DataOptions:
    unset = dataclasses.asdict(sources.DataOptions())
    changed = {k: v for k, v in dataclasses.asdict(given).items() if v != unset[k]}
    return sources.DataOptions(**recorded | changed)


if __name__ == "__main__":
    program.run(main, CorrectOptions, sources.DataOptions, runs.RunOptions)
