"""Swaps terms that should not matter in your texts, and shows where the answer changes.

educe audit --model_dir=runs/a/model --input=texts.csv --swap="he, she; Ann, Omar"
"""

import csv
import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.evaluation import swaps
from educe_jax.files import contents, paths, storage
from educe_jax.report import escaping, terminal
from educe_jax.runtime import saved, taught
from experiments import program

_COLUMNS = (
    *("row", "term", "replacement", "text", "swapped_text", "before", "after"),
    *("concepts_gained", "concepts_lost"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AuditOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    input: str = option("", "A table or a folder of texts. It needs no labels.")
    swap: str = option("", "Groups of interchangeable terms: 'he, she; London, Lagos, Lima'.")
    swap_file: str | None = option(None, "A text file with such a group on each line.")
    output: str | None = option(None, "A JSON or .csv file for every change.")


def main(options: AuditOptions, table: reading.TableOptions) -> None:
    if not (options.model_dir and options.input and (options.swap or options.swap_file)):
        raise UserError("Give --model_dir=WORKDIR/model, --input=FILE, and --swap or --swap_file.")
    is_csv = (options.output or "").lower().endswith(".csv")
    inputs = options.input, options.model_dir, options.swap_file
    program.require_separate(options.output, *inputs, written=".csv" if is_csv else ".json")
    program.tune_process()
    lines = contents.File(paths.readable(options.swap_file)).lines() if options.swap_file else ()
    predictor, table = taught.for_file(saved.load(options.model_dir), table)
    texts = [text for text, _ in reading.read_texts(options.input, table)]
    groups = swaps.parse_groups(f"{options.swap};{''.join(lines)}")
    results = swaps.check(predictor, texts, groups)
    if options.output and is_csv:
        write_csv(options.output, results)
    elif options.output:
        storage.write_json(options.output, {"groups": results})
    terminal.print_swaps(results)


def write_csv(path: str, groups: Sequence[dict[str, Any]]) -> None:
    """A row for each change, so only the header if no answer changed."""
    changes = [change for group in groups for change in group["changes"]]
    with storage.atomic_file(path) as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        writer.writerows([_cell(change.get(name, "")) for name in _COLUMNS] for change in changes)


def _cell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    return escaping.spreadsheet_text(text)


if __name__ == "__main__":
    program.run(main, AuditOptions, reading.TableOptions)
