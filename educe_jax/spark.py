"""Scores a Spark DataFrame with an exported model. It needs the extra `educe_jax[spark]`."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType, StructType

from educe_jax.config.options import items
from educe_jax.data.examples import COLUMN_END
from educe_jax.data.tables.formats import MAX_CHARACTERS
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import spreadsheet
from educe_jax.runtime import explanations, saved
from educe_jax.runtime.explanations import Record
from educe_jax.runtime.predictor import Predictor

__all__ = ["score"]

_TEXT, _NUMBER, _INDEX = pyarrow.string(), pyarrow.float64(), pyarrow.int32()
_BY_LABEL = pyarrow.map_(_TEXT, _NUMBER)
_REASON = pyarrow.struct(
    {"id": _INDEX, "name": _TEXT, "excerpt": _TEXT, "start": _INDEX, "end": _INDEX}
    | {"leaning": _TEXT, "strength": _NUMBER}
)
_ROWS_AT_ONCE = 256

_Cells = Sequence[bytes | None]  # Of one row's text columns.


def score(
    frame: DataFrame,
    model_dir: storage.Location,
    text_column: str | None = None,
    target_accuracy: float | None = None,
) -> DataFrame:
    """Adds the columns prediction, probability, needs_review, reasons and error.

    `text_column` may name several columns, separated by commas. By default they are those that
    the model was trained on. Every worker must be able to read `model_dir`, and loads it once.
    A row that cannot be answered has only its `error`.

    >>> score(spark.read.parquet("tickets"), "/models/light").write.parquet("answers")
    """
    path = os.fspath(storage.absolute(model_dir))
    predictor = saved.load(path, target_accuracy)
    if not saved.is_exported(path):
        raise UserError(f"{model_dir} is not an exported model. Run educe export first.")
    places = _text_places(frame, text_column, predictor.settings.text_column)
    added, model = _added_columns(predictor), (path, saved.identity(path), target_accuracy)
    if clash := {name.lower() for name in frame.columns} & set(added.names):
        raise UserError(f"The frame already has a column called {min(clash)!r}. Rename it.")

    # Spark would take the dot of a name such as user.id for a field, so it gets plain names.
    plain = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))

    def scored(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for whole in batches:
            for start in range(0, len(whole), _ROWS_AT_ONCE):
                batch = whole.slice(start, _ROWS_AT_ONCE)
                # As bytes, since Spark lets a string hold what is not UTF-8.
                parts = [batch.column(at).cast(pyarrow.large_binary()).to_pylist() for at in places]
                cells = list(zip(*parts, strict=True))
                new = pyarrow.RecordBatch.from_pylist(_rows(_loaded(*model), cells), added)
                names = batch.schema.names + added.names
                yield pyarrow.RecordBatch.from_arrays(batch.columns + new.columns, names)

    answered = plain.mapInArrow(scored, StructType([*plain.schema, *from_arrow_schema(added)]))
    return answered.toDF(*frame.columns, *added.names)


def _text_places(frame: DataFrame, asked: str | None, taught: str | None) -> list[int]:
    """As in a file, `text` may stand for a model's one column, but not for several."""
    if not asked and taught and ("," in taught or taught in frame.columns):
        asked = taught
    wanted = asked or "text"
    names = [wanted] if wanted in frame.columns else items(wanted) or [wanted]
    for name in names:
        if name not in frame.columns or frame.schema[name].dataType != StringType():
            raise UserError(f"The frame has no column of strings called {name!r}. Set text_column.")
    return list(map(frame.columns.index, names))


@functools.lru_cache(2)
def _loaded(path: str, identity: str, target_accuracy: float | None) -> Predictor:
    """A worker outlives a job, so `identity` keeps it from using a model that was replaced."""
    predictor = saved.load(path, target_accuracy)
    predictor.reader.encoder.threads = 1  # type: ignore[attr-defined]  # Spark runs a task a core.
    return predictor


def _added_columns(predictor: Predictor) -> pyarrow.Schema:
    task = predictor.task
    several = pyarrow.list_(_TEXT) if task.has_labels else _BY_LABEL
    return pyarrow.schema(
        {
            "prediction": _TEXT if task.is_exclusive else several,
            "probability": _NUMBER,
            "needs_review": pyarrow.bool_(),
            "reasons": pyarrow.list_(_REASON),
            "error": _TEXT,
        }
    )


def _rows(predictor: Predictor, cells: Sequence[_Cells]) -> list[dict[str, Any]]:
    """If any row fails, each half is tried alone, until only the bad one is left."""
    try:
        records = explanations.explain(predictor, list(map(_text, cells)))
        return [_row(predictor, record) for record in records]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        if len(cells) == 1:
            return [{"error": str(error) or repr(error)}]
        half = len(cells) // 2
        return _rows(predictor, cells[:half]) + _rows(predictor, cells[half:])


def _text(cells: _Cells) -> str:
    parts = [cell.decode() for cell in cells if cell is not None]
    if not parts:
        raise UserError("The text is null.")
    if max(map(len, parts)) > MAX_CHARACTERS:
        raise UserError(f"The text has over {MAX_CHARACTERS:,} characters, which is the limit.")
    return COLUMN_END.join(filter(str.strip, parts))


def _row(predictor: Predictor, record: Record) -> dict[str, Any]:
    concepts = record["concepts"]
    reasons = (concepts[place["id"]] | place for place in explanations.places_of(record))
    return {
        "prediction": record["prediction"],
        "probability": spreadsheet.confidence(predictor, record)
        if predictor.task.has_labels
        else None,
        "needs_review": record.get("needs_review"),
        "reasons": sorted(reasons, key=lambda reason: reason["start"]),
    }
