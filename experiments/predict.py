"""Explains each row of a file, or one text, with a saved model.

python -m experiments.predict --model_dir=runs/reviews/model --input=new.csv --output=new.jsonl
python -m experiments.predict --model_dir=runs/reviews/model --text="Arrived late and broken."
"""

import contextlib
import csv
import dataclasses
import itertools
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from educe_jax.config.options import Options, option
from educe_jax.data import messages
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prediction import compact, explanations
from educe_jax.prediction.explanations import Record
from educe_jax.prediction.predictor import Predictor
from educe_jax.report import escaping, spreadsheet
from educe_jax.workflows import deployment, saved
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
        None, "Default: csv if --output ends in .csv, else jsonl.", choices=("jsonl", "csv")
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
    is_csv = (options.format or Path(options.output or "").suffix[1:].lower()) == "csv"
    program.require_separate(options.output, options.input, options.model_dir, is_csv=is_csv)
    program.tune_for_prediction(saved.is_exported(options.model_dir))
    predictor = deployment.load(options.model_dir, options.target_accuracy)
    rows = _rows(predictor, options, dataclasses.replace(table, quoted_replies="keep"))
    to_read = messages.reply_filter(options.input or "--text", table.quoted_replies)
    answers = explain_rows(predictor, rows, _forced(options.force), to_read)
    if options.text is not None and not (options.output or options.format or options.compact):
        from educe_jax.report import answer

        text, _, record = next(answers)
        answer.print_explanation(text, record)
        return
    with _opened(options.output) as file:
        (write_csv if is_csv else write_jsonl)(answers, file, options.compact)


def explain_rows(
    predictor: Predictor,
    rows: Iterable[Row],
    force: Mapping[int | str, bool] | None = None,
    to_read: Callable[[str], str] = str,
) -> Iterator[Answer]:
    """Holds one chunk in memory at a time. `to_read` may blank parts of a text for the model."""
    total = cut = 0
    for chunk in _chunks(rows, explanations.chunk_size(predictor)):
        read = [to_read(text) for text, _ in chunk]
        records = explanations.explain(predictor, read, force)
        total, cut = total + len(chunk), cut + sum(record["truncated"] for record in records)
        for (text, ids), seen, record in zip(chunk, read, records, strict=True):
            yield text, ids, record if seen == text else _with_excerpts_of(text, record)
    if cut:
        message = "%d of %d texts were cut at the model's length limit, and are marked truncated."
        logger.warning(message, cut, total)


def write_jsonl(answers: Iterable[Answer], file: IO[str], is_compact: bool = False) -> None:
    for _, ids, record in answers:
        shown = compact.compact(record) if is_compact else record
        file.write(explanations.to_json(_with_ids(ids, shown)) + "\n")


def write_csv(answers: Iterable[Answer], file: IO[str], is_compact: bool = False) -> None:
    writer, safe = csv.writer(file), escaping.spreadsheet_text
    for number, (text, ids, record) in enumerate(answers):
        cells = (spreadsheet.compact_row if is_compact else spreadsheet.row)(text, record)
        row = _with_ids({safe(k): safe(v) for k, v in ids.items()}, cells)
        if file.isatty():
            row = {escaping.printable(k): escaping.printable(str(v)) for k, v in row.items()}
        writer.writerows([row.values()] if number else [row.keys(), row.values()])


def _rows(
    predictor: Predictor, options: PredictOptions, table: reading.TableOptions
) -> Iterable[Row]:
    if predictor.settings.reads_photos:
        from educe_jax.data import photos

        if options.input is None:
            raise UserError("This model reads photos. Give --input=PHOTO or --input=FOLDER.")
        return ((path, {"path": path}) for path in photos.list_photos(options.input))
    if options.input is None:
        return [(options.text or "", {})]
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


def _with_excerpts_of(text: str, record: Record) -> Record:
    """An excerpt may reach across a blanked quotation, and must still be text[start:end]."""

    def restored(item: Record) -> Record:
        return item | {"excerpt": text[item["start"] : item["end"]]}

    keys = record.keys() & {"concepts", "spans"}
    return record | {key: list(map(restored, record[key])) for key in keys}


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
