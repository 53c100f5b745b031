"""Explains each row of a file, or one text, with a saved model.

educe predict --model_dir=runs/reviews/model --input=new.csv --output=new.jsonl
educe predict --model_dir=runs/reviews/model --text="Arrived late and broken."
"""

import contextlib
import dataclasses
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from educe_jax.config.options import Options, option
from educe_jax.data import replies
from educe_jax.data.examples import COLUMN_END
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import answer, sheets, spreadsheet
from educe_jax.runtime import compact, explanations, saved, taught
from educe_jax.runtime.explanations import Record
from educe_jax.runtime.predictor import Predictor
from experiments import program

logger = logging.getLogger("experiments.predict")

Row = tuple[str, dict[str, str]]  # An input and its ids.
Answer = tuple[str, dict[str, str], Record]

_CHARACTERS_PER_CHUNK = 2_000_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    input: str | None = option(None, "A table or a folder of texts; a photo or a folder of them.")
    text: str | None = option(None, "One text, to explain in the terminal.")
    output: str | None = option(None, "The file to write. Default: standard output.")
    format: str | None = option(
        None, "Default: as --output ends, else jsonl.", choices=("jsonl", "csv", "xlsx")
    )
    id_columns: str = option("", "Columns to copy to the output, separated by commas.")
    force: str = option("", "Concepts to set for a what-if prediction: '3: on; oil: off'.")
    compact: bool = option(False, "Only the present concepts, and their main effects.")
    target_accuracy: float | None = option(
        None, "Mark doubtful texts for review. Default: as the model was saved.", low=0, high=1
    )


def main(options: PredictOptions, table: reading.TableOptions) -> None:
    if not options.model_dir or (options.input is None) == (options.text is None):
        raise UserError("Give --model_dir=WORKDIR/model, and either --input=FILE or --text=TEXT.")
    ending = Path(options.output or "").suffix[1:].lower()
    form = options.format or (ending if ending in ("csv", "xlsx") else "jsonl")
    if form == "xlsx" and not options.output:
        raise UserError("A workbook needs --output=FILE.xlsx.")
    program.require_separate(options.output, options.input, options.model_dir, written=f".{form}")
    program.tune_for_prediction(saved.is_exported(options.model_dir))
    predictor = saved.load(options.model_dir, options.target_accuracy)
    predictor, table = taught.for_file(predictor, table)
    has_columns = options.input and "," in (table.text_column or table.taught_column or "")
    answers = explain_rows(predictor, _rows(predictor, options, table), _forced(options.force))
    answers = map(_with_spaces, answers) if has_columns else answers
    if options.text is not None and not (options.output or options.format or options.compact):
        text, _, record = next(answers)
        answer.print_explanation(text, record)
    elif form == "jsonl":
        with _opened(options.output) as file:
            write_jsonl(answers, file, options.compact)
    else:
        _write_sheet(predictor, answers, form, options)


def explain_rows(
    predictor: Predictor, rows: Iterable[Row], force: Mapping[int | str, bool] | None = None
) -> Iterator[Answer]:
    """Holds one chunk in memory at a time."""
    total = cut = 0
    for chunk in _chunks(rows, explanations.chunk_size(predictor)):
        records = explanations.explain(predictor, [text for text, _ in chunk], force)
        total, cut = total + len(chunk), cut + sum(record["truncated"] for record in records)
        for (text, ids), record in zip(chunk, records, strict=True):
            yield text, ids, record
    if cut:
        message = "%d of %d texts were cut at the model's length limit, and are marked truncated."
        logger.warning(message, cut, total)


def write_jsonl(answers: Iterable[Answer], file: IO[str], is_compact: bool = False) -> None:
    for _, ids, record in answers:
        shown = compact.compact(record) if is_compact else record
        file.write(explanations.to_json(_with_ids(ids, shown)) + "\n")


def _write_sheet(
    predictor: Predictor, answers: Iterable[Answer], form: str, options: PredictOptions
) -> None:
    rows = (
        _with_ids(ids, spreadsheet.row(predictor, text, record, options.compact))
        for text, ids, record in answers
    )
    if options.output and form == "xlsx":
        sheets.write_workbook(rows, options.output)
        return
    with _opened(options.output) as file:
        sheets.write_csv(rows, file)


def _rows(
    predictor: Predictor, options: PredictOptions, table: reading.TableOptions
) -> Iterable[Row]:
    if predictor.settings.reads_photos:
        from educe_jax.data import photos  # A slim install lacks Pillow.

        if options.input is None:
            raise UserError("This model reads photos. Give --input=PHOTO or --input=FOLDER.")
        return ((path, {"path": path}) for path in photos.list_photos(options.input))
    if table.quoted_replies:  # The model itself drops them, and the output shows the whole text.
        table = dataclasses.replace(table, quoted_replies="keep")
    if options.input is None:
        return [(replies.reply_filter("--text", table.quoted_replies)(options.text or ""), {})]
    return reading.read_texts(options.input, table, program.items(options.id_columns))


def _chunks(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while True:
        chunk, characters = [], 0
        for row in itertools.islice(remaining, size):
            chunk.append(row)
            if (characters := characters + len(row[0])) > _CHARACTERS_PER_CHUNK:
                break
        if not chunk:
            return
        yield chunk


def _with_spaces(answered: Answer) -> Answer:
    """The output has a space between columns, also in an excerpt that reaches across two."""
    joined, ids, record = answered
    text = joined.replace(COLUMN_END, " ")

    def spaced(item: Record) -> Record:
        reaches_across = COLUMN_END in item["excerpt"]
        return item | {"excerpt": text[item["start"] : item["end"]]} if reaches_across else item

    keys = record.keys() & {"concepts", "spans"}
    return text, ids, record | {key: list(map(spaced, record[key])) for key in keys}


def _forced(listed: str) -> dict[int | str, bool]:
    states = program.pairs(listed, "--force")
    if wrong := set(states.values()) - {"on", "off"}:
        raise UserError(f"--force sets a concept on or off, not {wrong.pop()!r}.")
    return {concept: state == "on" for concept, state in states.items()}


def _with_ids(ids: dict[str, str], fields: Record) -> Record:
    if not ids:
        return fields
    if clash := ids.keys() & fields.keys():
        raise UserError(
            f"--id_columns: the output has its own {clash.pop()!r}. Give that column by number."
        )
    return ids | fields


def _opened(output: str | None) -> contextlib.AbstractContextManager[IO[str]]:
    return storage.atomic_file(output) if output else contextlib.nullcontext(sys.stdout)


if __name__ == "__main__":
    program.run(main, PredictOptions, reading.TableOptions)
