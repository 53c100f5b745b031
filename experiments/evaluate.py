"""Scores a saved model on labelled examples, and runs the trust checks.

educe evaluate --model_dir=runs/reviews/model --input=test.csv
educe evaluate --model_dir=runs/agnews/model --dataset=agnews --patterns
"""

import dataclasses
import logging
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data import sources
from educe_jax.data.examples import Examples
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.evaluation import aspects, breakdown, concepts, meaning
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.inputs import warn_of_cuts
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.files import storage
from educe_jax.report import terminal
from educe_jax.runtime import review, saved, taught
from educe_jax.runtime.predictor import Predictor
from experiments import program

logger = logging.getLogger("experiments.evaluate")


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    input: str | None = option(None, "A labelled table or folder. Default: --dataset's test split.")
    output: str | None = option(None, "A JSON file for all the figures.")
    compare_with: str = option("", "Models of other seeds, comma-separated, to measure stability.")
    patterns: bool = option(False, "Print the model as its table of concept patterns.")
    judge: str | None = option(
        None, "A sentence encoder that the model does not use, to judge names and examples."
    )
    aspect_columns: str = option(
        "", "Columns of --input in which people marked aspects, to score the concepts against."
    )
    matching_file: str | None = option(
        None, "Another such table, on which concepts are matched to them. Default: half of --input."
    )


def main(options: EvaluateOptions, data: sources.DataOptions) -> None:
    path = options.input or data.test_file
    if not options.model_dir or not (path or data.dataset):
        raise UserError("Give --model_dir=WORKDIR/model, and --input=FILE or --dataset=NAME.")
    program.require_separate(options.output, path, options.model_dir)
    program.tune_process()
    predictor, data = taught.for_file(saved.load(options.model_dir), data)
    examples = _examples(predictor, path, data)
    if predictor.review and predictor.review.rows == review.fingerprint(examples.inputs):
        predictor = predictor.for_validation
    assessment = Assessment(predictor, examples, predictor.reader.encode(examples.inputs))
    warn_of_cuts(int(assessment.encoded.cut.sum()), len(examples), "test")
    metrics = dict(assessment.metrics)
    if options.judge:
        metrics |= _judged(assessment, options.judge)
    if options.aspect_columns:
        metrics["aspects"] = _recovery(predictor, options, path, data)
    if options.patterns:
        decision = predictor.concepts_in(assessment.encoded)
        metrics["patterns"] = breakdown.pattern_table(predictor, decision)
    if others := [saved.load(folder) for folder in program.items(options.compare_with)]:
        metrics["stability"] = _stability(predictor, others, examples)
    if options.output:
        storage.write_json(options.output, metrics)
    if options.patterns:
        terminal.print_patterns(metrics["patterns"], predictor.concept_names)
    else:
        terminal.print_evaluation(assessment, metrics)
    if others:
        print(f"Stability of the concepts across models: {metrics['stability']:.3f}")


def _examples(predictor: Predictor, path: str | None, data: sources.DataOptions) -> Examples:
    are_photos = predictor.settings.reads_photos
    if path:
        return sources.load_examples(path, data, predictor.task_name, predictor.labels, are_photos)
    corpus = sources.load_corpus(data, 0, are_photos)
    predictor.require_labels(corpus.labels)
    return corpus.test or corpus.validation


def _judged(assessment: Assessment, judge: str) -> dict[str, Any]:
    if not assessment.predictor.has_concepts or assessment.predictor.settings.reads_photos:
        raise UserError("--judge needs a model that finds concepts in texts.")
    if judge == assessment.predictor.settings.vectors:
        logger.warning("The model itself uses %s, which will flatter its names.", judge)
    encoder = SentenceEncoder(pretrained.fetch(judge), remember=True)
    sample = assessment.predictor, *assessment.sampled_excerpts
    return {
        "name_fit": {**meaning.name_fit(*sample, encoder.encode), "judge": judge},
        "reader": meaning.reader_agreement(*sample, encoder.encode),
    }


def _recovery(
    predictor: Predictor, options: EvaluateOptions, path: str | None, data: sources.DataOptions
) -> dict[str, Any]:
    if not path or predictor.settings.reads_photos:
        raise UserError("--aspect_columns needs a table of texts, as --input=FILE.")
    columns = program.items(options.aspect_columns)

    def marked(file: str) -> aspects.Marked:
        rows = list(reading.read_texts(file, data, columns))
        present = predictor.presence(predictor.reader.encode([t for t, _ in rows]))
        names = rows[0][1] if rows else {}
        return aspects.Marked(present, {name: [cells[name] for _, cells in rows] for name in names})

    if options.matching_file:
        return aspects.recovery(marked(options.matching_file), marked(path))
    return aspects.recovery(*marked(path).halves())


def _stability(predictor: Predictor, others: list[Predictor], examples: Examples) -> float:
    """The mean over the other models of how well their live concepts match this one's."""
    first, *rest = (
        model.presence(model.reader.encode(examples.inputs)) for model in (predictor, *others)
    )
    return sum(concepts.stability(first, other) for other in rest) / len(rest)


if __name__ == "__main__":
    program.run(main, EvaluateOptions, sources.DataOptions)
