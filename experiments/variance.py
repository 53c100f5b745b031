"""Compares the gradient variance of a trained model's estimators, at 1, 4 and 16 samples.

    python -m experiments.variance --model_dir=runs/agnews_fast/model --dataset=agnews

It measures the gradient of the layer that picks excerpts or words, on validation batches.
"""

import dataclasses
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.evaluation.variance import gradient_variance
from educe_jax.features.batches import training_batches
from educe_jax.files import storage
from educe_jax.models.interface import Schedule
from educe_jax.models.networks import build_model
from educe_jax.runtime import saved, taught
from experiments import program

_SAMPLES = (1, 4, 16)
_LAST_STEP = 1_000
_LAYERS = {"educe": "pointers", "rationale": "scorer"}
_VARIANTS: dict[str, list[dict[str, Any]]] = {
    # With r = 1, every estimator aims at the same gradient.
    "educe": [
        {"estimator": "exact"},
        *({"estimator": "score_function", "samples": n, "reinforce_weight": 1} for n in _SAMPLES),
    ],
    "rationale": [
        {"cost_baseline": baseline, "samples": n}
        for baseline in ("none", "leave_one_out")
        for n in _SAMPLES
    ],
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class VarianceOptions(Options):
    model_dir: str = option("", "A saved EDUCE or rationale model.")
    repeats: int = option(32, "Batches to measure on.", low=2)
    output: str | None = option(None, "A JSON file for the figures.")


def main(options: VarianceOptions, data: sources.DataOptions) -> None:
    program.require_separate(options.output, options.model_dir, data.train_file)
    program.tune_process()
    predictor, data = taught.for_file(saved.load(options.model_dir), data)
    settings = predictor.settings
    if settings.model not in _VARIANTS or settings.selection_rate == 1:
        raise UserError("Only --model=educe and --model=rationale have a score-function gradient.")
    corpus = sources.load_corpus(data, settings.seed, settings.reads_photos)
    predictor.require_labels(corpus.labels)
    encoded = predictor.reader.encode(corpus.validation.inputs)
    plain = dataclasses.replace(settings, dropout=0, word_dropout=0)
    targets = predictor.network_targets(corpus.validation.targets)
    batches, rows = training_batches(encoded, targets, plain), []
    for variant in _VARIANTS[settings.model]:
        changed, schedule = dataclasses.replace(plain, **variant), Schedule(_LAST_STEP + 1)
        model = build_model(changed, predictor.task, len(corpus.labels), schedule)
        figures = gradient_variance(
            model, predictor.params, batches, _LAYERS[settings.model], _LAST_STEP, options.repeats
        )
        rows.append(variant | figures)
        print(
            *(f"{k}={v}" for k, v in variant.items()), *(f"{k} {v:.3g}" for k, v in figures.items())
        )
    if options.output:
        storage.write_json(options.output, rows)


if __name__ == "__main__":
    program.run(main, VarianceOptions, sources.DataOptions)
