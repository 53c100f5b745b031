"""Writes a prototype model in a form that ONNX Runtime runs on a CPU, quickly and without JAX.

    educe export --model_dir=runs/tickets/model --output=light

predict, serve and the Python API open the new folder as they do any model.
"""

import dataclasses
import itertools
import logging

from educe_jax.config.options import Options, option
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.runtime import saved, taught
from educe_jax.workflows import editing, exporting
from experiments import program

logger = logging.getLogger("experiments.export")

_READ_ROWS = 100_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    model_dir: str = option("", "A saved model of --model=prototypes.")
    output: str = option("", "The folder to write.")
    input: str | None = option(
        None, "Unseen texts on which to compare the two. Default: the held-out rows of its run."
    )
    precision: str | None = option(
        None,
        "Of the encoder's products. Default: int8 if that passes the check, or else float32.",
        choices=("int8", "float32"),
    )
    min_agreement: float | None = option(
        None, "Write the model if, and only if, this share of predictions stays.", low=0, high=1
    )


def main(options: ExportOptions, table: reading.TableOptions) -> None:
    if not (options.model_dir and options.output):
        raise UserError("Give --model_dir=WORKDIR/model and --output=FOLDER.")
    program.require_separate(options.output, options.model_dir, options.input, is_file=False)
    program.tune_process()
    source = editing.editable(saved.load(options.model_dir), "can be exported")
    _, table = taught.for_file(source, table)
    held_out = exporting.held_out_texts(options.model_dir, _given_texts(options.input, table))
    texts = held_out or [example for topic in source.file.topics for example in topic.examples]
    what = "held-out texts" if held_out else "examples of its topics, which are easy"
    precisions = _precisions(options.precision, len(held_out))
    tried = list(exporting.compared(source, texts, precisions))
    print(f"Compared with its source, on {len(texts):,} {what}:")
    for precision, _, agreement in tried:
        print(f"In {precision}, {agreement}.")
    precision, exported, agreement = tried[-1]
    _require_enough(agreement, options)
    saved.save(exported, options.output)
    print(f"The {precision} model is in {options.output}.")


def _given_texts(path: str | None, table: reading.TableOptions) -> list[str]:
    if not path:
        return []
    texts = [text for text, _ in itertools.islice(reading.read_texts(path, table), _READ_ROWS)]
    if not any(map(str.strip, texts)):
        raise UserError(f"{path} has no texts.")
    return texts


def _precisions(asked: str | None, held_out: int) -> list[str]:
    if asked:
        return [asked]
    if held_out >= exporting.FEWEST_FOR_INT8:
        return ["int8", "float32"]
    logger.info(
        "To try the faster int8, give at least %d unseen texts as --input.",
        exporting.FEWEST_FOR_INT8,
    )
    return ["float32"]


def _require_enough(agreement: exporting.Agreement, options: ExportOptions) -> None:
    floor = options.min_agreement
    if floor is not None and agreement.predictions < floor:
        raise UserError(f"That is under --min_agreement={floor}. Nothing was written.")
    if agreement.passes:
        return
    problem = f"An export passes only if at least {exporting.REQUIRED}."
    if floor is None and options.precision != "int8":
        raise UserError(f"{problem} Nothing was written. --min_agreement sets a floor of your own.")
    logger.warning("%s This one is written because you asked.", problem)


if __name__ == "__main__":
    program.run(main, ExportOptions, reading.TableOptions)
