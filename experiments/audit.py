"""Swaps terms that should not matter in your texts, and shows where the answer changes.

python -m experiments.audit --model_dir=runs/a/model --input=texts.csv --swap="he, she; Ann, Omar"
"""

import dataclasses

from educe_jax.config.options import Options, option
from educe_jax.data.tables import decoding, reading
from educe_jax.errors import UserError
from educe_jax.evaluation import swaps
from educe_jax.files import storage
from educe_jax.report import terminal
from educe_jax.workflows import saved
from experiments import program


@dataclasses.dataclass(frozen=True, kw_only=True)
class AuditOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    input: str = option("", "A table or a folder of texts. It needs no labels.")
    swap: str = option("", "Groups of interchangeable terms: 'he, she; London, Lagos, Lima'.")
    swap_file: str | None = option(None, "A text file with such a group on each line.")
    output: str | None = option(None, "A JSON file for every change.")


def main(options: AuditOptions, table: reading.TableOptions) -> None:
    if not (options.model_dir and options.input and (options.swap or options.swap_file)):
        raise UserError("Give --model_dir=WORKDIR/model, --input=FILE, and --swap or --swap_file.")
    program.require_separate(options.output, options.input, options.model_dir, options.swap_file)
    program.tune_process()
    listed = decoding.read_text(reading.existing(options.swap_file)) if options.swap_file else ""
    texts = [text for text, _ in reading.read_texts(options.input, table)]
    groups = swaps.parse_groups(f"{options.swap};{listed}")
    results = swaps.check(saved.load(options.model_dir), texts, groups)
    if options.output:
        storage.write_json(options.output, {"groups": results})
    terminal.print_swaps(results)


if __name__ == "__main__":
    program.run(main, AuditOptions, reading.TableOptions)
