"""Turns a model's decisions into the records that `predict` writes. See docs/predicting.md."""

import contextlib
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from jaxtyping import Bool

from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Place, Ranges, TextReader, excerpts
from educe_jax.models.concepts import flips
from educe_jax.models.interface import Concepts, Decision
from educe_jax.prediction import marks, review
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import Logits, by_label

Record = dict[str, Any]

# Bounds the memory of a call: flips and contributions take concepts x labels numbers an input.
_NUMBERS_PER_CHUNK = 2_000_000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def chunk_size(predictor: Predictor) -> int:
    """How many inputs to explain at a time."""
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
    with contextlib.suppress(orjson.JSONEncodeError):  # A text holds half a surrogate pair.
        line = orjson.dumps(record).decode()
        return (
            line if line.isascii() else _NOT_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], line)
        )
    return json.dumps(record, separators=(",", ":"))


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
    decision = _force(predictor, predictor.decide(encoded), forced)
    columns: dict[str, Any] = {"prediction": predictor.predictions(decision.logits)}
    if predictor.task.has_labels:
        columns["probabilities"] = by_label(predictor.labels, predictor.task.link(decision.logits))
    columns["logits"] = by_label(predictor.labels, decision.logits)
    if decision.concepts is not None:
        columns |= _concept_columns(predictor, inputs, decision.logits, decision.concepts)
    elif decision.selected is not None:
        assert isinstance(predictor.reader, TextReader)
        ranges = selected_ranges(predictor.reader.spans(inputs), encoded, decision.selected)
        columns["spans"] = list(map(excerpts, inputs, ranges))
        columns["no_evidence"] = [not own for own in ranges]
    columns["truncated"] = encoded.cut.tolist()
    if forced:
        columns["forced"] = [sorted(forced)] * len(inputs)
    columns |= _doubt_columns(predictor, inputs, encoded, decision.logits)
    records = [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
    if predictor.novelty and not predictor.reports_doubt:
        # A text that the model cannot read is marked even where no doubts were asked for.
        for record in itertools.compress(records, predictor.novelty.is_unreadable(inputs)):
            record["unfamiliar"] = True
    return records


def _doubt_columns(
    predictor: Predictor, inputs: Sequence[str], encoded: Encoded, logits: Logits
) -> dict[str, list[bool]]:
    columns, unfamiliar = {}, np.zeros(len(inputs), bool)
    if predictor.reports_doubt:
        unfamiliar = predictor.unfamiliar(inputs, encoded)
        columns["unfamiliar"] = unfamiliar.tolist()
    if predictor.review and predictor.marks_for_review:
        trusted = predictor.confidence(logits) * ~unfamiliar
        automatic = review.is_automatic(trusted, predictor.review.threshold)
        columns["needs_review"] = (~automatic).tolist()
    return columns


def _force(predictor: Predictor, decision: Decision, forced: dict[int, bool]) -> Decision:
    if not forced:
        return decision
    assert decision.concepts is not None
    present = decision.concepts.present.copy()
    present[:, list(forced)] = list(forced.values())
    return decision._replace(
        logits=predictor.logits(present), concepts=decision.concepts._replace(present=present)
    )


def _concept_columns(
    predictor: Predictor, inputs: Sequence[str], logits: Logits, found: Concepts
) -> dict[str, Any]:
    labels, names = predictor.labels, predictor.concept_names
    base, nothing = by_label(labels, np.stack([predictor.base, np.zeros(len(labels))]))
    weights = by_label(labels, predictor.weights)
    leanings = [
        {"leaning": note["leaning"]} if "leaning" in note else {} for note in predictor.notes
    ]
    all_places = list(predictor.reader.places(inputs, found))
    if predictor.kind.is_local:
        _mark_words(predictor, all_places, found)
    columns: dict[str, Any] = {
        "base": [base] * len(inputs),
        "concepts": [
            [
                {
                    "id": c,
                    "name": names[c],
                    **leanings[c],
                    "present": on,
                    **place,
                    "contribution": weights[c] if on else nothing,
                }
                for c, (on, place) in enumerate(zip(present, places, strict=True))
            ]
            for present, places in zip(found.present.tolist(), all_places, strict=True)
        ],
        "no_evidence": (~found.present.any(1)).tolist(),
    }
    if predictor.task.is_exclusive:
        columns["flips"] = flips.flips_of_class(logits, found.present, predictor.weights)
    elif predictor.task.has_thresholds:
        columns["flips"] = flips.flips_of_labels(
            logits, found.present, predictor.weights, predictor.thresholds
        )
    return columns


def _mark_words(predictor: Predictor, places: list[list[Place]], found: Concepts) -> None:
    """Adds `marked` to the place of each concept that has an excerpt."""
    rows, concepts = (index.tolist() for index in np.nonzero(found.stop > found.start))
    own = [places[row][concept] for row, concept in zip(rows, concepts, strict=True)]
    for place, words in zip(own, marks.marked_words(predictor, own, concepts), strict=True):
        place["marked"] = words
