"""A trained prototype model. JAX is imported where it is used, since `exported` runs without it."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from educe_jax.config.definitions import Correction, Definitions, Entry, Topic
from educe_jax.errors import require_unforked
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Place, excerpts
from educe_jax.models.decisions import Decision, Params, Reasons
from educe_jax.prediction.calibration import PerExample
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes import concepts, marks
from educe_jax.prototypes.reader import ClauseReader, Clauses
from educe_jax.prototypes.sides import Leanings, Sides
from educe_jax.tasks import Logits

# A text is torn if a clause at least this strong speaks for another class,
_STRONG = 0.6
_RIVAL_SHARE = 0.5  # and that class's amounts reach this share of the leading class's.


@dataclasses.dataclass(frozen=True, eq=False)
class PrototypePredictor(Predictor):
    """docs/formats.md lists its parameters.

    Attributes:
        file: What `params["topics"]` was computed from. Its topics list no concepts.
        positions: As in `Sides`.
    """

    reader: ClauseReader
    file: Definitions = dataclasses.field(default_factory=Definitions)
    positions: tuple[float, ...] = ()

    @property
    def sides(self) -> Sides:
        return Sides(self.task, len(self.labels), self.positions)

    @functools.cached_property
    def pairs(self) -> list[list[tuple[int, int]]]:
        """Each concept's topic and side. A merged concept has several."""
        owners = self.params["topics"]["owners"]
        listed = (np.argwhere(owners == own).tolist() for own in range(owners.max() + 1))
        return [[(topic, side) for topic, side in own] for own in listed]

    def plain_name(self, pair: tuple[int, int]) -> str:
        """The topic's name, with the side unless this is the topic's first concept of a label."""
        (topic, side), owners = pair, self.params["topics"]["owners"][pair[0]]
        name = self.file.topics[topic].name
        if not self.sides.are_scales and owners[side] == owners[owners >= 0].min():
            return name
        return f"{name} ({self.sides.tags(self.labels)[side]})"

    def exported(self) -> Definitions:
        """The concept file, from which `assembly` builds this model again."""
        params, tags = self.params["topics"], self.sides.tags(self.labels)
        gains = self.task.link(self.base + self.weights) - self.task.link(self.base[None])

        def entry(topic: int, side: int) -> Entry:
            if (concept := int(params["owners"][topic, side])) < 0:
                return Entry(tags[side], ignore=not self.file.topics[topic].ignore)
            name, direction = self.concept_names[concept], self.sides.directions()[side]
            label = direction.argmax() if self.task.has_labels else np.abs(direction).argmax()
            figures = self.notes[concept]["frequency"], float(gains[concept, label])
            own_name = None if name == self.plain_name((topic, side)) else name
            return Entry(tags[side], concept, own_name, False, *figures)

        def entries(topic: int) -> tuple[Entry, ...]:
            listed = (entry(topic, int(side)) for side in np.flatnonzero(params["offered"][topic]))
            return tuple(sorted(listed, key=lambda own: (own.id is None, own.id)))

        topics = (own._replace(concepts=entries(at)) for at, own in enumerate(self.file.topics))
        return self.file._replace(topics=tuple(topics))

    def described(self) -> dict[str, Any]:
        return {
            "topics": [dict(zip(Topic._fields[:4], own, strict=False)) for own in self.file.topics],
            "corrections": [own[:3] for own in self.file.corrections],
            "discover": self.file.discover,
            "positions": self.positions,
        }

    @classmethod
    def undescribed(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        file = Definitions(
            tuple(
                Topic(**own | {"examples": tuple(own["examples"])}) for own in manifest["topics"]
            ),
            tuple(Correction(*own) for own in manifest["corrections"]),
            manifest["discover"],
        )
        return {"file": file, "positions": tuple(manifest["positions"])}

    def leanings(self, clauses: Clauses) -> Leanings:
        from educe_jax.prototypes import leanings

        return leanings.of_clauses(self._device_leanings, clauses, clauses.ids)

    def unseen_leanings(self, clauses: Clauses) -> Leanings:
        """For a training clause, from the member that did not learn from its text."""
        from educe_jax.prototypes import leanings

        return leanings.recalled(self.params["unseen"], clauses, self.leanings(clauses))

    def read(self, clauses: Clauses) -> concepts.Reading:
        from educe_jax.prototypes import reading

        require_unforked()
        return reading.read(self._device_topics, self.sides, clauses, self.leanings(clauses))

    def compiled_copy(self) -> Self:
        self._device_leanings, self._device_topics, self._pushes  # noqa: B018  Fills the caches.
        return copy.copy(self)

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
        return concepts.reasons(self.params["topics"], encoded, self.read(encoded))

    @functools.cached_property
    def _device_leanings(self) -> Params:
        import jax

        return jax.device_put(self.params["leanings"])

    @functools.cached_property
    def _device_topics(self) -> Params:
        import jax

        return jax.device_put(self.params["topics"])

    @functools.cached_property
    def _pushes(self) -> list[np.ndarray]:
        """For each concept, what each term adds to the strength of its side."""
        strengths, terms = self.sides.strengths, self.params["leanings"]["terms"]
        by_side = np.asarray(strengths(terms) - strengths(0 * terms[:1])).T
        return [by_side[pairs[0][1]] for pairs in self.pairs]


def _strongest(listed: list[Place]) -> Place:
    best = max(listed, key=lambda place: place["strength"])
    return {key: best[key] for key in ("excerpt", "start", "end", "marked")} | {"excerpts": listed}
