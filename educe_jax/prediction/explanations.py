"""Turns a model's decisions into the records that `predict` writes. See docs/predicting.md."""

import codecs
import contextlib
import copy
import functools
import itertools
import json
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from jaxtyping import Bool

from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Place, Ranges, TextReader, excerpts
from educe_jax.models.concepts import flips
from educe_jax.models.interface import Concepts, Decision
from educe_jax.prediction import haste, marks, review
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import Logits, by_label

Record = dict[str, Any]
_Templates = tuple[list[Record], list[Record]]

_KNOWN_TEMPLATES = weakref.WeakKeyDictionary[Predictor, _Templates]()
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
    encoded = haste.encode(predictor, inputs)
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
        trusted = predictor.confidence(logits) * predictor.backing(logits, encoded) * ~unfamiliar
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
    columns = {
        "base": by_label(predictor.labels, predictor.base[None]) * len(inputs),
        "concepts": list(_entries(predictor, inputs, found)),
        "no_evidence": (~found.present.any(1)).tolist(),
    }
    if predictor.task.has_labels:
        columns["flips"] = _flips(predictor, logits, found.present)
    return columns


def _templates(predictor: Predictor) -> _Templates:
    """Each concept's entry when it is absent, and its contribution when it is present."""
    nothing = dict.fromkeys(predictor.labels, 0.0)
    nowhere = {} if predictor.settings.reads_photos else excerpts("", [(0, 0)])[0]
    absent: list[Record] = [
        _Absent(
            id=concept,
            name=name,
            **{key: note[key] for key in note.keys() & {"leaning"}},
            present=False,
            **nowhere,
            contribution=nothing,
        )
        for concept, (name, note) in enumerate(
            zip(predictor.concept_names, predictor.notes, strict=True)
        )
    ]
    return absent, by_label(predictor.labels, predictor.weights)


def _entries(
    predictor: Predictor, inputs: Sequence[str], found: Concepts
) -> Iterator[list[Record]]:
    if predictor not in _KNOWN_TEMPLATES:
        _KNOWN_TEMPLATES[predictor] = _templates(predictor)
    absent, weights = _KNOWN_TEMPLATES[predictor]
    places = _places(predictor, inputs, found)
    for present, own in zip(found.present, places, strict=True):
        entries = list(absent)
        for concept, place in own.items():
            entries[concept] = absent[concept] | place
        for concept in np.flatnonzero(present).tolist():
            entries[concept] = entries[concept] | {
                "present": True,
                "contribution": weights[concept],
            }
        yield entries


def _places(predictor: Predictor, inputs: Sequence[str], found: Concepts) -> list[dict[int, Place]]:
    """For each input, the place of each concept that looked anywhere."""
    if not predictor.kind.is_local:
        return [dict(enumerate(own)) for own in predictor.reader.places(inputs, found)]
    assert isinstance(predictor.reader, TextReader)
    spans, places = predictor.reader.spans(inputs), [dict[int, Place]() for _ in inputs]
    rows, concepts = (index.tolist() for index in np.nonzero(found.stop > found.start))
    own = [
        excerpts(inputs[row], [spans[row][found.start[row, concept]]])[0]
        for row, concept in zip(rows, concepts, strict=True)
    ]
    words = marks.marked_words(predictor, own, concepts)
    for row, concept, place, marked in zip(rows, concepts, own, words, strict=True):
        places[row][concept] = place | {"marked": marked}
    return places


def _flips(predictor: Predictor, logits: Logits, present: np.ndarray) -> flips.Flips:
    """Found once for each set of concepts, since that alone decides them."""
    keys = [row.tobytes() for row in present]
    distinct, size = (
        list({key: row for row, key in enumerate(keys)}.values()),
        _rows_at_once(predictor),
    )
    found: flips.Flips = []
    for rows in (distinct[start : start + size] for start in range(0, len(distinct), size)):
        parts = logits[rows], present[rows], predictor.weights
        if predictor.task.is_exclusive:
            found += flips.flips_of_class(*parts)
        else:
            found += flips.flips_of_labels(*parts, predictor.thresholds)
    known = {keys[row]: own for row, own in zip(distinct, found, strict=True)}
    return [copy.copy(known[key]) for key in keys]
