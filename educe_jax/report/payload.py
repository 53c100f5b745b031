"""The inputs that the report's script gets, with what the model found in each."""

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
_SHARE_FOR_MISTAKES = 0.75
_ROWS_AT_ONCE = 128

Item = dict[str, Any]


def items(breakdown: Breakdown) -> list[Item]:
    """Every input, if they fit. If not, first the mistakes and then a random sample of the rest."""
    order, wrong = samples.shuffled_rows(breakdown.assessment), breakdown.mistakes
    first = list(dict.fromkeys([*breakdown.suspects[:20], *order[wrong[order]].tolist()]))
    others = [row for row in order[~wrong[order]].tolist() if row not in first[:20]]
    kept, size = dict[int, Item](), 0
    for rows, share in ((first, _SHARE_FOR_MISTAKES), (others, 1), (first, 1)):
        for row, item in _items(breakdown, [row for row in rows if row not in kept]):
            if size + (own := len(as_script(item).encode())) > share * MAX_BYTES:
                break
            kept[row], size = item, size + own
    return [kept[row] for row in order.tolist() if row in kept]


def _items(breakdown: Breakdown, rows: list[int]) -> Iterator[tuple[int, Item]]:
    assessment = breakdown.assessment
    predictor, examples = assessment.predictor, assessment.examples
    rank = {row: at + 1 for at, row in enumerate(breakdown.suspects)}
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        inputs = [examples.inputs[row] for row in some]
        for row, text, record in zip(
            some, inputs, explanations.explain(predictor, inputs), strict=True
        ):
            item = _photo(text) if predictor.settings.reads_photos else _text(text)
            item |= _answer(breakdown, row) | {"found": _found(record)} | _amounts(record)
            flags = {"wrong": int(breakdown.mistakes[row]), "suspect": rank.get(row)}
            flags |= {key: int(record.get(key, 0)) for key in FLAGS}
            yield row, item | {key: value for key, value in flags.items() if value}


def _text(text: str) -> Item:
    left_out = len(text) - MAX_CHARACTERS
    return {"text": text[:MAX_CHARACTERS]} | ({"leftOut": left_out} if left_out > 0 else {})


def _photo(path: str) -> Item:
    name = "/".join(path.replace("\\", "/").split("/")[-2:])
    picture = thumbnails.whole(thumbnails.reduced(path))
    return {"text": name, "photo": picture, "size": photos.photo_size(path)}


def _answer(breakdown: Breakdown, row: int) -> Item:
    """`said` has each predicted label with its probability, or each column with its value."""
    outputs, targets = breakdown.outputs[row], breakdown.assessment.examples.targets[row]
    if breakdown.confidence is None:
        said = [[at, float(f"{value:.5g}")] for at, value in enumerate(outputs)]
        return {"said": said, "truth": targets.tolist()}
    labels = np.flatnonzero(breakdown.predicted[row]).tolist()
    return {
        "said": [[at, round(float(outputs[at]), 3)] for at in labels],
        "truth": np.flatnonzero(targets).tolist(),
        "sure": round(float(breakdown.confidence[row]), 3),
    }


def _amounts(record: Record) -> Item:
    """By concept, where they are other than 1."""
    found = {c["id"]: c["amount"] for c in record.get("concepts", ()) if c.get("amount")}
    return {"amounts": found} if found else {}


def _found(record: Record) -> list[list[Any]]:
    """Each as its concept, then its range and those of its marked words, or else its box."""
    return [
        [
            place.get("id"),
            *place.get("box", ()),
            *(
                part[end]
                for part in (place, *place.get("marked", ()))
                for end in ("start", "end")
                if end in part
            ),
        ]
        for place in explanations.places_of(record)
    ]
