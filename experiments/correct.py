"""Edits the concepts of a finished run, and writes a re-evaluated copy of it.

    educe correct --run=runs/a --workdir=runs/b --concept_file=concepts.yaml
    educe correct --run=runs/a --workdir=runs/b --drop=3 --rename="0: oil; 5: sport"

The run's own data is read again. Give the data flags only if it has moved.
"""

from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.report import terminal
from educe_jax.workflows import corrected_runs, runs
from educe_jax.workflows.corrected_runs import CorrectOptions
from experiments import program


def main(options: CorrectOptions, given: DataOptions, target: runs.RunOptions) -> None:
    changes = options.rename or options.drop or options.merge or options.ignore_words
    if not (options.run and target.workdir and (changes or options.concept_file)):
        raise UserError(
            "Give --run=WORKDIR, a new --workdir, and a --concept_file, or else --drop, "
            "--rename, --merge or --ignore_words."
        )
    program.require_separate(target.workdir, options.run, flag="--workdir", is_file=False)
    program.tune_process()
    assessment, metrics = corrected_runs.correct(options, given, target)
    terminal.print_summary(assessment, metrics, target.workdir, target.report)
    terminal.print_changed_answers(metrics["correction"]["answers"])
    split, was = list(metrics["correction"]["before"].items())[-1]
    for name, value in was.items():
        print(f"{split} {name}: {value:.4g} before, {assessment.metrics[name]:.4g} after")


if __name__ == "__main__":
    program.run(main, CorrectOptions, DataOptions, runs.RunOptions)
