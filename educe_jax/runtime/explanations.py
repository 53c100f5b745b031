"""Turns a model's decisions into the records that `predict` writes. See docs/predicting.md."""

import codecs
import contextlib
import functools
import itertools
import json
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from jaxtyping import Bool

from educe_jax.runtime import flips, review
from educe_jax.runtime.decisions import Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.reader import Ranges, excerpts
from educe_jax.tasks import Logits, by_label

Record = dict[str, Any]

FLAGS = ("truncated", "unfamiliar", "no_evidence", "needs_review")  # A record may lack some.
_ABSENT_ENTRIES = weakref.WeakKeyDictionary[Predictor, list[Record]]()
# Bounds the memory of a call: flips and contributions take concepts x labels numbers an input.
_NUMBERS_PER_CHUNK = 2_000_000
_ESCAPE = "educe_jax.json"
codecs.register_error(
    _ESCAPE,
    lambda at: (json.dumps(at.object[at.start : at.end])[1:-1], at.end),  # type: ignore[attr-defined]
)


class _Absent(dict[str, Any]):
    """The entry of a concept that has no excerpt. Records share it, and it is written once."""

    @functools.cached_property
    def written(self) -> orjson.Fragment:
        return orjson.Fragment(json.dumps(self, separators=(",", ":")))

    def __reduce__(self) -> tuple[type, tuple[Record]]:
        return dict, (dict(self),)


def chunk_size(predictor: Predictor) -> int:
    """How many inputs to explain at a time."""
    # Few of a local model's concepts are present at once, and its encoder wants full batches.
    return 2048 if predictor.kind.is_local else _rows_at_once(predictor)


def _rows_at_once(predictor: Predictor) -> int:
    numbers = max(len(predictor.concept_names), 1) * len(predictor.labels)
    return int(np.clip(_NUMBERS_PER_CHUNK // numbers, 1, 2048))


def explain(
    predictor: Predictor, inputs: Sequence[str], force: Mapping[int | str, bool] | None = None
) -> list[Record]:
    """One record per input. `force` sets concepts on or off, for a what-if prediction.

    Records share the dicts that are the same in all of them: copy one before changing it.
    """
    forced = {predictor.concept_index(concept): bool(on) for concept, on in (force or {}).items()}
    size, records = chunk_size(predictor), []
    for start in range(0, len(inputs), size):
        records += _explain_chunk(predictor, inputs[start : start + size], forced)
    return records


def to_json(record: Record) -> str:
    """In ASCII, which no terminal obeys and no reader splits. orjson is fast but cannot escape."""
    quick = dict(record)
    if "concepts" in record:
        quick["concepts"] = [getattr(one, "written", one) for one in record["concepts"]]
    with contextlib.suppress(orjson.JSONEncodeError):  # A text holds half a surrogate pair.
        line = orjson.dumps(quick).decode()
        return line if line.isascii() else line.encode("ascii", _ESCAPE).decode()
    return json.dumps(record, separators=(",", ":"))


def places_of(record: Record) -> list[Record]:
    """The places that led to the prediction, each with its concept's id. A forced one has none."""
    return record.get("spans") or [
        place | {"id": concept["id"]}
        for concept in record.get("concepts", ())
        if concept["present"] and concept["id"] not in record.get("forced", ())
        for place in concept.get("excerpts", [concept])
    ]


def selected_ranges(
    spans: Sequence[Ranges], encoded: Encoded, selected: Bool[np.ndarray, " words"]
) -> list[Ranges]:
    """Each text's runs of selected words, as character ranges."""
    ranges = []
    for words, offset in zip(spans, encoded.offsets, strict=True):
        edges = np.flatnonzero(
            np.diff(selected[offset : offset + len(words)], prepend=False, append=False)
        )
        ranges.append(
            [(words[first][0], words[last - 1][1]) for first, last in edges.reshape(-1, 2)]
        )
    return ranges


def _explain_chunk(
    predictor: Predictor, inputs: Sequence[str], forced: dict[int, bool]
) -> list[Record]:
    encoded = predictor.reader.encode(inputs)
    found = predictor.decide(encoded)
    decision = _force(predictor, found, forced)
    columns: dict[str, Any] = {"prediction": predictor.predictions(decision.logits)}
    if predictor.task.has_labels:
        columns["probabilities"] = by_label(predictor.labels, predictor.task.link(decision.logits))
    columns["logits"] = by_label(predictor.labels, decision.logits)
    if decision.concepts is not None:
        columns |= _concept_columns(predictor, inputs, encoded, decision, found)
    elif decision.selected is not None:
        ranges = selected_ranges(predictor.reader.spans(inputs), encoded, decision.selected)
        columns["spans"] = list(map(excerpts, inputs, ranges))
        columns["no_evidence"] = [not selected for selected in ranges]
    columns["truncated"] = encoded.cut.tolist()
    if forced:
        columns["forced"] = [sorted(forced)] * len(inputs)
    columns |= _doubt_columns(predictor, inputs, encoded, decision)
    records = [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
    if not predictor.reports_doubt:
        # A text that the model cannot read is marked even where no doubts were asked for.
        for record in itertools.compress(records, predictor.unreadable(inputs)):
            record["unfamiliar"] = True
    return records


def _doubt_columns(
    predictor: Predictor, inputs: Sequence[str], encoded: Encoded, decision: Decision
) -> dict[str, list[Any]]:
    if not predictor.reports_doubt and not predictor.marks_for_review:
        return {}
    unfamiliar = predictor.unfamiliar(inputs, encoded)
    columns = {"unfamiliar": unfamiliar.tolist()} if predictor.reports_doubt else {}
    if predictor.review and predictor.marks_for_review:
        backing = predictor.backing(decision, encoded) * ~unfamiliar
        trusted = predictor.confidence(decision.logits) * backing
        needs_review = ~review.is_automatic(trusted, predictor.review.threshold)
        causes = {"unfamiliar": unfamiliar, **predictor.objections(decision, encoded)}
        first_cause = np.select(list(causes.values()), list(causes), "unsure")
        columns["needs_review"] = needs_review.tolist()
        columns["review_cause"] = np.where(needs_review, first_cause, np.array(None)).tolist()
    return columns


def _force(predictor: Predictor, decision: Decision, forced: dict[int, bool]) -> Decision:
    """A concept that is forced on keeps its amount, or has an amount of 1 if it was absent."""
    if not forced:
        return decision
    amounts, present = decision.amounts.astype(float), decision.amounts[:, list(forced)]
    amounts[:, list(forced)] = np.where(present, present, 1) * list(forced.values())
    return decision._replace(logits=predictor.logits(amounts), amounts=amounts)


def _concept_columns(
    predictor: Predictor,
    inputs: Sequence[str],
    encoded: Encoded,
    decision: Decision,
    unforced: Decision,
) -> dict[str, Any]:
    places = predictor.places(inputs, encoded, unforced)
    columns = {
        "base": by_label(predictor.labels, predictor.base[None]) * len(inputs),
        "concepts": list(_entries(predictor, places, decision.amounts)),
        "no_evidence": (~decision.amounts.any(1)).tolist(),
    }
    if predictor.task.has_labels:
        columns["flips"] = _flips(predictor, decision.logits, decision.amounts)
    return columns


def _entries(
    predictor: Predictor, places: list[dict[int, Record]], amounts: np.ndarray
) -> Iterator[list[Record]]:
    if predictor not in _ABSENT_ENTRIES:
        concepts = range(len(predictor.weights))
        _ABSENT_ENTRIES[predictor] = [_Absent(predictor.absent_entry(c)) for c in concepts]
    absent = _ABSENT_ENTRIES[predictor]

    @functools.cache
    def presence(concept: int, amount: float) -> Record:
        (contribution,) = by_label(predictor.labels, amount * predictor.weights[[concept]])
        counted = {"amount": amount} if "amount" in absent[concept] else {}
        return {"present": True, "contribution": contribution, **counted}

    for row, located in zip(amounts, places, strict=True):
        entries = list(absent)
        for concept, place in located.items():
            entries[concept] = absent[concept] | place
        for concept in np.flatnonzero(row).tolist():
            entries[concept] = entries[concept] | presence(concept, float(row[concept]))
        yield entries


def _flips(predictor: Predictor, logits: Logits, amounts: np.ndarray) -> flips.Flips:
    size, found = _rows_at_once(predictor), flips.Flips()
    for rows in (slice(start, start + size) for start in range(0, len(logits), size)):
        parts = logits[rows], amounts[rows], predictor.weights
        if predictor.task.is_exclusive:
            found += flips.flips_of_class(*parts)
        else:
            found += flips.flips_of_labels(*parts, predictor.thresholds)
    return found
