"""A record cut down to what a person reads: the present concepts and their main effects."""

import heapq
import json
from collections.abc import Mapping
from typing import Any

from educe_jax.runtime.explanations import Record

MAX_BYTES = 1_900  # Leaves room below 2 kB for a row's id.
_MOST_LABELS = 3
_DROPPED, _DROPPED_OF_A_CONCEPT = ("logits", "base"), ("present", "excerpts")


def compact(record: Record) -> Record:
    """Concepts come strongest first. Those that would pass `MAX_BYTES` keep only their ids."""
    short = {key: value for key, value in record.items() if key not in _DROPPED}
    predicted = record["prediction"]
    predicted = [predicted] if isinstance(predicted, str) else list(predicted)
    if shares := record.get("probabilities"):
        likeliest = heapq.nlargest(_MOST_LABELS, shares, key=shares.get)
        short["probabilities"] = _rounded(shares, [*predicted, *likeliest])
    if "concepts" not in record:
        return short
    present = [
        {key: value for key, value in concept.items() if key not in _DROPPED_OF_A_CONCEPT}
        | {"contribution": _main_effects(concept["contribution"], predicted)}
        for concept in record["concepts"]
        if concept["present"]
    ]
    present.sort(key=lambda concept: -max(map(abs, concept["contribution"].values())))
    short |= {"concepts": [], "more_concepts": [concept["id"] for concept in present]}
    room = MAX_BYTES - _size(short)
    for concept in present:
        room -= _size(concept) - _size(concept["id"])
        if room < 0 and short["concepts"]:
            break
        short["concepts"].append(concept)
        short["more_concepts"].pop(0)
    return short


def _main_effects(contribution: Mapping[str, float], predicted: list[str]) -> dict[str, float]:
    """On the predicted labels, and on the label that the concept does most for."""
    strongest = heapq.nlargest(_MOST_LABELS, predicted, key=lambda name: abs(contribution[name]))
    return _rounded(contribution, [*strongest, max(contribution, key=contribution.__getitem__)])


def _rounded(values: Mapping[str, float], labels: list[str]) -> dict[str, float]:
    return {label: float(f"{values[label]:.4g}") for label in labels}


def _size(value: Any) -> int:
    return len(json.dumps(value, separators=(",", ":")))
