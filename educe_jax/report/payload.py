"""The inputs that the report's script gets, with what the model found in each."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from educe_jax.data import photos
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import samples, thumbnails
from educe_jax.report.scripted import as_script
from educe_jax.runtime import explanations
from educe_jax.runtime.explanations import FLAGS, Record

MAX_BYTES = 3_600_000  # Of all the inputs on a page.
MAX_CHARACTERS = 20_000  # Of one text.
_SHARE_FOR_MISTAKES, _FIRST_SUSPECTS = 0.75, 20
_FLAGS = *FLAGS, "review_cause"
_ROWS_AT_ONCE = 128

Item = dict[str, Any]


def items(breakdown: Breakdown) -> list[Item]:
    """Every input, if they fit. If not, first the mistakes and then a random sample of the rest."""
    order, wrong = samples.shuffled_rows(breakdown.assessment), breakdown.mistakes
    mistakes = [*breakdown.suspects[:_FIRST_SUSPECTS], *order[wrong[order]].tolist()]
    kept, size = dict[int, Item](), 0
    for rows, share in ((mistakes, _SHARE_FOR_MISTAKES), (order[~wrong[order]], 1), (mistakes, 1)):
        for row, item in _items(breakdown, [row for row in dict.fromkeys(rows) if row not in kept]):
            grown = size + len(as_script(item).encode())
            if grown > share * MAX_BYTES:
                break
            kept[row], size = item, grown
    return [kept[row] for row in order if row in kept]


def _items(breakdown: Breakdown, rows: list[int]) -> Iterator[tuple[int, Item]]:
    predictor, inputs = breakdown.assessment.predictor, breakdown.assessment.examples.inputs
    shown = _photo if predictor.settings.reads_photos else _text
    ranks = {row: rank for rank, row in enumerate(breakdown.suspects, 1)}
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        chunk = rows[start : start + _ROWS_AT_ONCE]
        records = explanations.explain(predictor, [inputs[row] for row in chunk])
        for row, record in zip(chunk, records, strict=True):
            flags = {key: record.get(key) for key in _FLAGS}
            flags |= {"wrong": bool(breakdown.mistakes[row]), "suspect": ranks.get(row)}
            flags = {key: value for key, value in flags.items() if value}
            yield row, shown(inputs[row]) | _answer(breakdown, row) | _reasons(record) | flags


def _text(text: str) -> Item:
    left_out = len(text) - MAX_CHARACTERS
    return {"text": text[:MAX_CHARACTERS]} | ({"leftOut": left_out} if left_out > 0 else {})


def _photo(path: str) -> Item:
    name = "/".join(path.replace("\\", "/").split("/")[-2:])
    return {"text": name, "photo": thumbnails.whole(path), "size": photos.photo_size(path)}


def _answer(breakdown: Breakdown, row: int) -> Item:
    """`said` has each predicted label with its probability, or each column with its value."""
    targets = breakdown.assessment.examples.targets[row]
    said = [[at, _rounded(value)] for at, value in enumerate(breakdown.outputs[row])]
    if breakdown.confidence is None:
        return {"said": said, "truth": targets.tolist()}
    return {
        "said": list(itertools.compress(said, breakdown.predicted[row])),
        "truth": np.flatnonzero(targets).tolist(),
        "sure": _rounded(breakdown.confidence[row]),
    }


def _reasons(record: Record) -> Item:
    """In the short form that explaining.js describes, which lets more texts fit."""
    places = sorted(explanations.places_of(record), key=lambda place: -place.get("strength", 0))
    amounts = {one["id"]: one["amount"] for one in record.get("concepts", ()) if one.get("amount")}
    return {"found": [[place.get("id"), *_edges(place)] for place in places], "amounts": amounts}


def _edges(place: Record) -> list[int]:
    if "box" in place:
        return place["box"]
    parts = place, place.get("sentence", place), *place.get("marked", ())
    return [part[edge] for part in parts for edge in ("start", "end")]


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
