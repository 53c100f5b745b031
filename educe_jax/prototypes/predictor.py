"""A trained prototype model."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import jax
import numpy as np

from educe_jax.errors import require_unforked
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Place, excerpts
from educe_jax.models.interface import Decision, Params, Reasons
from educe_jax.prediction.calibration import PerExample
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes import concepts, leanings, marks
from educe_jax.prototypes.reader import ClauseReader, Clauses
from educe_jax.prototypes.sides import Sides
from educe_jax.prototypes.topics import Topic
from educe_jax.tasks import Logits

# A text is torn if a clause at least this strong speaks for another class,
_STRONG = 0.6
_RIVAL_SHARE = 0.5  # and that class's amounts reach this share of the leading class's.


@dataclasses.dataclass(frozen=True, eq=False)
class PrototypePredictor(Predictor):
    """docs/formats.md lists its parameters.

    Attributes:
        topics: What the rows of `params["topics"]["centres"]` were computed from.
        positions: As in `Sides`.
    """

    reader: ClauseReader
    topics: tuple[Topic, ...] = ()
    positions: tuple[float, ...] = ()

    @property
    def sides(self) -> Sides:
        return Sides(self.task, len(self.labels), self.positions)

    def described(self) -> dict[str, Any]:
        return {"topics": [topic._asdict() for topic in self.topics], "positions": self.positions}

    @classmethod
    def undescribed(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        topics = tuple(Topic(own["name"], tuple(own["examples"])) for own in manifest["topics"])
        return {"topics": topics, "positions": tuple(manifest["positions"])}

    def decide(self, encoded: Encoded) -> Decision:
        found = self._reasons(encoded)
        present, amounts = concepts.by_text(found, encoded, len(self.weights))
        return Decision(self.logits(amounts), found.concept >= 0, present, None, amounts, found)

    def backing(self, logits: Logits, encoded: Encoded) -> PerExample:
        """0 for a text with no concept, or with strong reasons for two classes. Otherwise 1."""
        found = self._reasons(encoded)
        counts = found.concept >= 0
        at = encoded.text_of_word()[counts], self.weights.argmax(1)[found.concept[counts]]
        amounts, strongest = np.zeros((2, len(encoded), len(self.labels)))
        np.add.at(amounts, at, found.amount[counts])
        np.maximum.at(strongest, at, found.strength[counts])
        rivals = (strongest >= _STRONG) & (amounts >= _RIVAL_SHARE * amounts.max(1, keepdims=True))
        is_torn = (rivals.sum(1) > 1) & self.task.is_exclusive
        return (amounts.any(1) & ~is_torn).astype(float)

    def places(
        self, inputs: Sequence[str], encoded: Encoded, decision: Decision
    ) -> list[dict[int, Place]]:
        """A concept's place is its strongest clause, and its `excerpts` are all, in order."""
        assert isinstance(encoded, Clauses) and decision.reasons and decision.amounts is not None
        found, text = decision.reasons, encoded.text_of_word().tolist()
        listed: list[dict[int, list[Place]]] = [{} for _ in inputs]
        for at in np.flatnonzero(found.concept >= 0).tolist():
            row, concept = text[at], int(found.concept[at])
            (place,) = excerpts(inputs[row], [tuple(encoded.ranges[encoded.ids[at]].tolist())])
            place["marked"] = marks.marked_words(self.reader, self._pushes[concept], place)
            place["strength"] = round(float(found.strength[at]), 4)
            place["share"] = float(found.amount[at] / decision.amounts[row, concept])
            listed[row].setdefault(concept, []).append(place)
        return [{concept: _strongest(own) for concept, own in one.items()} for one in listed]

    def absent_entry(self, concept: int) -> dict[str, Any]:
        entry = {"topic": self.notes[concept]["topic"], "amount": 0.0, "excerpts": []}
        return super().absent_entry(concept) | entry

    def with_concepts(self, kept: list[int]) -> Params:
        """A dropped concept's clauses go to no concept, and not to the next best."""
        numbers = np.full(len(self.weights) + 1, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        topics, head = self.params["topics"], self.params["head"]
        return self.params | {
            "topics": topics | {"owners": numbers[topics["owners"]]},
            "head": head | {"output": head["output"][kept]},
        }

    def with_owner(self, group: list[int]) -> Self:
        topics = self.params["topics"]
        owners = np.where(np.isin(topics["owners"], group), group[0], topics["owners"])
        params = self.params | {"topics": topics | {"owners": owners.astype(np.int32)}}
        return dataclasses.replace(self, params=params)

    def warm_up(self) -> None:
        self.reader.warm_up()
        self.decide(self.reader.encode(["A text."]))

    def _reasons(self, encoded: Encoded) -> Reasons:
        assert isinstance(encoded, Clauses)
        require_unforked()
        leaning = leanings.of_clauses(self._device_params["leanings"], encoded, encoded.ids)
        reading = concepts.read(self._device_params["topics"], self.sides, encoded, leaning)
        return concepts.reasons(self.params["topics"], encoded, reading)

    @functools.cached_property
    def _pushes(self) -> list[np.ndarray]:
        """For each concept, what each term adds to the strength of its side."""
        strengths, terms = self.sides.strengths, self.params["leanings"]["terms"]
        by_side = jax.device_get(strengths(terms) - strengths(0 * terms[:1])).T
        owners = self.params["topics"]["owners"]
        return [by_side[np.argwhere(owners == own)[0, 1]] for own in range(len(self.weights))]


def _strongest(listed: list[Place]) -> Place:
    best = max(listed, key=lambda place: place["strength"])
    return {key: best[key] for key in ("excerpt", "start", "end", "marked")} | {"excerpts": listed}
