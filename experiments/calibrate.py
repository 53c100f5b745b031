"""Shows how many texts a saved model can handle at an accuracy, and saves a copy that keeps to it.

    educe calibrate --model_dir=runs/a/model --target_accuracy=0.97 --output=ready
    educe calibrate --model_dir=old/model --input=unseen.csv --output=calibrated

With --input, labelled rows that the model has not seen, it also calibrates the probabilities anew.
"""

import dataclasses

from educe_jax.config.options import Options, option
from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.evaluation import reliability
from educe_jax.report import terminal
from educe_jax.runtime import saved, taught
from educe_jax.workflows import deployment
from experiments import program

_USUAL_TARGETS = (0.8, 0.9, 0.95, 0.98, 0.99)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CalibrateOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    target_accuracy: float | None = option(
        None, "What the texts that need no review must reach. Unset: show several.", low=0, high=1
    )
    input: str | None = option(None, "Labelled rows. Default: the model's own validation rows.")
    output: str | None = option(None, "A folder for the new model.")


def main(options: CalibrateOptions, data: sources.DataOptions) -> None:
    if not options.model_dir:
        raise UserError("Give --model_dir=WORKDIR/model.")
    program.require_separate(options.output, options.input, options.model_dir, is_file=False)
    program.tune_process()
    predictor, target = saved.load(options.model_dir), options.target_accuracy
    if options.input:
        predictor, data = taught.for_file(predictor, data)
        task, labels = predictor.task_name, predictor.labels
        rows = sources.load_examples(
            options.input, data, task, labels, predictor.settings.reads_photos
        )
        predictor = deployment.calibrate(predictor, rows)
    answers = predictor.held_out_answers()
    targets = _USUAL_TARGETS if target is None else [target]
    terminal.print_review([reliability.expected_review(answers, one) for one in targets])
    if options.output:
        ready = predictor if target is None else predictor.with_target(target)
        saved.save(ready, options.output)


if __name__ == "__main__":
    program.run(main, CalibrateOptions, sources.DataOptions)
