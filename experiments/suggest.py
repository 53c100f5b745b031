"""Chooses the rows that are most worth labelling, and writes them with an empty label column.

    educe suggest --input=unlabelled.csv --rows=200 --output=next.csv
    educe suggest --input=unlabelled.csv --rows=200 --output=next.csv --model_dir=runs/first/model

Without a model it picks typical and varied texts, and with one, unsure and varied ones.
"""

import dataclasses
import logging
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from educe_jax.config.options import Options, option
from educe_jax.data import replies
from educe_jax.data.tables import answers, columns, folders, reading
from educe_jax.errors import UserError
from educe_jax.files import paths, storage
from educe_jax.report import sheets, wording
from educe_jax.report.escaping import printable
from educe_jax.runtime import saved, taught
from educe_jax.workflows import suggesting
from experiments import program

logger = logging.getLogger("experiments.suggest")

_GUESS = "guess"


@dataclasses.dataclass(frozen=True, kw_only=True)
class SuggestOptions(Options):
    input: str = option("", "A table, or a folder of texts.")
    rows: int = option(200, "How many to choose.", low=1)
    output: str = option("next.csv", "A .csv or .xlsx file, with the most useful rows first.")
    model_dir: str | None = option(None, "The model so far. Its answers go in the column guess.")
    label_column: str = option("label", "The column to fill in. Rows that have it are left out.")
    vectors: str | None = option(None, "Without a model, the encoder. Unset: as in training.")
    seed: int = option(0, "Seed of the sample that is taken of a large file.", low=0)


class _Sheet(NamedTuple):
    """The input, with every row's cells by column name."""

    texts: list[str]
    cells: list[dict[str, str]]
    text_column: str
    label_column: str


def main(options: SuggestOptions, table: reading.TableOptions) -> None:
    if not options.input:
        raise UserError("Give --input=FILE.")
    ending = storage.ending(options.output, ".csv", ".xlsx")
    program.require_separate(options.output, options.input, options.model_dir, written=ending)
    program.tune_for_prediction(bool(options.model_dir and saved.is_exported(options.model_dir)))
    model = None
    if options.model_dir:
        model, table = taught.for_file(saved.load(options.model_dir), table)
    sheet = _read(options.input, table, options.label_column)
    _require_no_labels(options.output, sheet)
    chosen = suggesting.choose(
        sheet.texts, options.rows, model, _labelled(sheet), options.seed, options.vectors
    )
    rows: list[dict[str, Any]] = []
    for suggestion in chosen:
        row = sheet.cells[suggestion.row] | {sheet.label_column: ""}
        rows.append(row | {_GUESS: wording.prediction(suggestion.guess)} if model else row)
    if ending == ".xlsx":
        sheets.write_workbook(rows, options.output)
    else:
        with storage.atomic_file(options.output) as file:
            sheets.write_csv(rows, file)
    print(printable(_next_step(len(rows), options.output, sheet)))


def _read(path: str, options: reading.TableOptions, label: str) -> _Sheet:
    if folders.holds_texts(source := paths.readable(path)):
        found = [ids | {"text": text} for text, ids in reading.read_texts(path, options)]
        return _Sheet([row["text"] for row in found], found, "text", label)
    table = reading.open_table(source, options, [])
    # Beside a label column, a lone column is no longer found without being named.
    is_lone = len(table.names) == 1 and not options.text_column
    names = {0: "text"} if is_lone else _headings(table)
    if (at := columns.find(table.names, label)) in table.texts:
        raise UserError("--text_column and --label_column must be different columns.")
    treat, texts, cells = replies.reply_filter(path, options.quoted_replies), [], []
    for _, (text, *others) in table.rows(list(names)):
        texts.append(treat(text))
        cells.append(dict(zip(names.values(), others, strict=True)))
    text_column = ",".join(names[at] for at in table.texts)
    return _Sheet(texts, cells, text_column, label if at is None else names[at])


def _headings(table: reading.Table) -> dict[int, str]:
    """By position, a name for each column, and no two alike. A file may have no header."""
    headings: dict[int, str] = {}
    for at, name in enumerate(map(str.strip, table.names)):
        if name == str(at + 1) or not name:
            name = "text" if table.texts == [at] else f"column {at + 1}"
        headings[at] = f"{name} {at + 1}" if name in headings.values() else name
    return headings


def _labelled(sheet: _Sheet) -> list[str]:
    rows = [(text, row) for text, row in zip(sheet.texts, sheet.cells, strict=True) if text.strip()]
    labelled = [text for text, row in rows if row.get(sheet.label_column, "").strip()]
    if rows and len(labelled) == len(rows):
        logger.warning("Every row has a label already. The chosen ones are written without it.")
        return []
    return labelled


def _require_no_labels(output: str, sheet: _Sheet) -> None:
    """The last round's file has the same name, and may hold hours of someone's work."""
    if not (Path(output).is_file() and Path(output).stat().st_size):
        return
    options = reading.TableOptions(text_column="1", header=True)
    usual = [sheet.label_column, "label"]
    if any(row.is_labelled for row in answers.read_rows(output, options, None, None, usual)):
        raise UserError(f"{output} holds labels. Move it, or choose another --output.")


def _next_step(rows: int, output: str, sheet: _Sheet) -> str:
    flags = ["--model=prototypes", f"--train_file={output}"]
    if sheet.text_column != "text":
        flags.append(f"--text_column={sheet.text_column}")
    if sheet.label_column != "label":
        flags.append(f"--label_column={sheet.label_column}")
    return (
        f"{rows:,} rows are in {output}. Fill in the column {sheet.label_column!r}, add any rows "
        "that you labelled before, and then:\n"
        f"  educe train {shlex.join(flags)} --workdir=runs/next"
    )


if __name__ == "__main__":
    program.run(main, SuggestOptions, reading.TableOptions)
