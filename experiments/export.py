"""Writes a prototype model in a form that ONNX Runtime runs on a CPU, quickly and without JAX.

    python -m experiments.export --model_dir=runs/tickets/model --output=light --input=texts.csv

predict, serve and the Python API open the new folder as they do any model.
"""

import dataclasses
import itertools

from educe_jax.config.options import Options, option
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.workflows import exporting, saved
from experiments import program

_CHECKED_TEXTS = 2_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    model_dir: str = option("", "A saved model of --model=prototypes.")
    output: str = option("", "The folder to write.")
    input: str | None = option(None, "Texts on which to compare the two. Default: its examples.")
    precision: str = option("int8", "Of the encoder's products.", choices=("int8", "float32"))
    min_agreement: float = option(
        0.9, "Write nothing if a smaller share of predictions is the same.", low=0, high=1
    )


def main(options: ExportOptions, table: reading.TableOptions) -> None:
    if not (options.model_dir and options.output):
        raise UserError("Give --model_dir=WORKDIR/model and --output=FOLDER.")
    program.require_separate(options.output, options.model_dir, options.input, is_file=False)
    program.tune_process()
    source = saved.load(options.model_dir)
    exported = exporting.export(source, options.precision == "int8")
    if options.input:
        rows = itertools.islice(reading.read_texts(options.input, table, []), _CHECKED_TEXTS)
        texts, what = [text for text, _ in rows], f"texts of {options.input}"
    else:
        listed = [example for topic in exported.file.topics for example in topic.examples]
        texts, what = listed[:_CHECKED_TEXTS], "examples of its topics (--input is a harder test)"
    if not texts:
        raise UserError(f"{options.input} has no texts.")
    predictions, concepts = exporting.agreement(source, exported, texts)
    print(f"Compared with its source, on {len(texts):,} {what}:")
    print(f"{predictions:.1%} get the same prediction, and {concepts:.1%} the same concepts.")
    if predictions < options.min_agreement:
        advice = " Try --precision=float32." * (options.precision == "int8")
        raise UserError(
            f"That is under --min_agreement={options.min_agreement}. Nothing was written.{advice}"
        )
    saved.save(exported, options.output)
    print(f"The {options.precision} model is in {options.output}.")


if __name__ == "__main__":
    program.run(main, ExportOptions, reading.TableOptions)
