"""A trained prototype model."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from educe_jax.config.definitions import Correction, Definitions, Entry, Topic
from educe_jax.runtime.decisions import Decision, Params, Reasons
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.prototypes import marks, output, parameters
from educe_jax.runtime.prototypes.leanings import leanings_of
from educe_jax.runtime.prototypes.parameters import Space, Topics, Unseen, Weights
from educe_jax.runtime.prototypes.placing import Placer
from educe_jax.runtime.prototypes.reader import ClauseReader, Clauses
from educe_jax.runtime.prototypes.sides import Leanings, Sides
from educe_jax.runtime.reader import Place, excerpts
from educe_jax.tasks import Flags

# A text is torn if an excerpt at least this strong speaks for another class,
_STRONG = 0.6
_RIVAL_SHARE = 0.5  # and that class's amounts reach this share of the leading class's.


@dataclasses.dataclass(frozen=True, eq=False)
class PrototypePredictor(Predictor):
    """Its `params` hold the `head`, and the fields of the tuples in `parameters`.

    Attributes:
        positions: As in `Sides`.
    """

    reader: ClauseReader
    positions: tuple[float, ...] = ()

    @property
    def sides(self) -> Sides:
        return Sides(self.task, len(self.labels), self.positions)

    @property
    def space(self) -> Space:
        return Space(**self.params["space"])

    @property
    def topics(self) -> Topics:
        return Topics(**self.params["topics"])

    @property
    def unseen(self) -> Unseen:
        return Unseen(**self.params["unseen"])

    def leaning_weights(self, is_blind: bool = False) -> Weights:
        """Blind ones have not learnt from the validation rows."""
        return Weights(
            **self.params["blind" if is_blind and "blind" in self.params else "leanings"]
        )

    def with_params(self, **parts: Weights | Space | Topics | Unseen) -> Self:
        changed = {name: part._asdict() for name, part in parts.items()}
        return dataclasses.replace(self, params=self.params | changed)

    @functools.cached_property
    def pairs(self) -> list[list[tuple[int, int]]]:
        owners = self.topics.owners
        listed = (np.argwhere(owners == concept).tolist() for concept in range(owners.max() + 1))
        return [[(topic, side) for topic, side in pairs] for pairs in listed]

    def plain_name(self, pair: tuple[int, int]) -> str:
        """The topic's name, with the side unless this is a named topic's first label."""
        topic, side, owners = self.file.topics[pair[0]], pair[1], self.topics.owners[pair[0]]
        is_first = owners[side] == owners[owners >= 0].min()
        if is_first and not (self.sides.are_scales or topic.is_other):
            return topic.name
        return f"{topic.name} ({self.sides.tags(self.labels)[side]})"

    def effects(self, amounts: Float[np.ndarray, "texts concepts"]) -> list[float]:
        """As the report has them: each concept's mean over the texts that have it.

        It moves the chance of its label, or on a scale the predicted value.
        """
        logits, link, found = self.logits(amounts), self.task.link, []
        values, directions = self.sides.scale_values(self.labels), self.sides.directions()
        for amount, weights, pairs in zip(amounts.T, self.weights, self.pairs, strict=True):
            rows = np.flatnonzero(amount)
            moves = link(logits[rows]) - link(logits[rows] - amount[rows, None] * weights)
            move, direction = moves.sum(0) / max(len(rows), 1), directions[pairs[0][1]]
            label = (direction if self.task.has_labels else np.abs(direction)).argmax()
            found.append(float(move[label] if values is None else move @ values))
        return found

    def exported(self) -> Definitions:
        """The concept file, from which `building` builds this model again."""
        topics, tags = self.topics, self.sides.tags(self.labels)

        def entry(topic: int, side: int) -> Entry:
            if (concept := int(topics.owners[topic, side])) < 0:
                return Entry(tags[side], ignore=True)
            name, note = self.concept_names[concept], self.notes[concept]
            own_name = None if name == self.plain_name((topic, side)) else name
            return Entry(
                tags[side], concept, own_name, False, note["frequency"], note.get("effect")
            )

        def entries(at: int) -> tuple[Entry, ...]:
            has_side = topics.owners[at] >= 0 if self.file.topics[at].ignore else topics.offered[at]
            listed = (entry(at, int(side)) for side in np.flatnonzero(has_side))
            return tuple(sorted(listed, key=lambda entry: (entry.id is None, entry.id)))

        listed = (topic._replace(concepts=entries(at)) for at, topic in enumerate(self.file.topics))
        return self.file._replace(topics=tuple(listed), formulas=self.reader.formulas)

    def manifest_fields(self) -> dict[str, Any]:
        return {
            "topics": [
                dict(zip(Topic._fields[:4], topic, strict=False)) for topic in self.file.topics
            ],
            "corrections": [correction[:3] for correction in self.file.corrections],
            "discover": self.file.discover,
            "positions": self.positions,
            **({"exported": self.reader.encoder.precision} if self.is_export else {}),
        }

    @classmethod
    def restored_fields(cls, manifest: dict[str, Any], params: Params) -> dict[str, Any]:
        file = Definitions(
            tuple(
                Topic(**topic | {"examples": tuple(topic["examples"])})
                for topic in manifest["topics"]
            ),
            tuple(Correction(*fields) for fields in manifest["corrections"]),
            manifest["discover"],
        )
        params = parameters.from_format_3(params) if manifest["format_version"] == 3 else params
        return {"params": params, "file": file, "positions": tuple(manifest["positions"])}

    @property
    def is_export(self) -> bool:
        return self.reader.encoder.is_export

    def leanings(self, clauses: Clauses) -> Leanings:
        return leanings_of(self.leaning_weights(clauses.is_blind), clauses, clauses.ids)

    def placer(self, topics: Topics) -> Placer:
        return Placer(self.space.view, topics, self.sides)

    def compiled_copy(self) -> Self:
        self._placer, self._pushes  # noqa: B018  Fills the caches.
        return copy.copy(self)

    def decide(self, encoded: Any) -> Decision:
        placed = self._placer.place(encoded, self.leanings(encoded))
        found = output.reasons_of(self.topics, encoded, placed)
        present, amounts = output.by_text(found, encoded, len(self.weights))
        return Decision(self.logits(amounts), found.concept >= 0, present, None, amounts, found)

    def objections(self, decision: Any, encoded: Encoded) -> dict[str, Flags]:
        """A text may have no reason, only unnamed ones, or strong ones for two classes."""
        found: Reasons = decision.reasons
        counts = found.concept >= 0
        text, concept = encoded.text_of_word()[counts], found.concept[counts]
        label = self.weights.argmax(1)[concept]
        amounts, strongest = np.zeros((2, len(encoded), len(self.labels)))
        np.add.at(amounts, (text, label), found.amount[counts])
        np.maximum.at(strongest, (text, label), found.strength[counts])
        rivals = (strongest >= _STRONG) & (amounts >= _RIVAL_SHARE * amounts.max(1, keepdims=True))
        # Praise and blame together are a plain case for the middle of a scale. The thresholds of
        # format 3, whose sum is diluted, were chosen without such texts.
        has_middle = len(self.positions) > 2 and not self.topics.dilution[0]
        texts = np.arange(len(encoded))
        return {
            "no_evidence": ~np.isin(texts, text),
            "torn": (rivals.sum(1) > 1) & self.task.is_exclusive & (not has_middle),
            "unnamed": ~np.isin(texts, text[~self.are_unnamed[concept]]),
        }

    @functools.cached_property
    def are_unnamed(self) -> np.ndarray:
        return np.array([pairs[0][0] == self.topics.other[0] for pairs in self.pairs])

    def places(self, inputs: Sequence[str], encoded: Any, decision: Any) -> list[dict[int, Place]]:
        """A concept's place is its strongest excerpt, and its `excerpts` are all, in order."""
        found, text = decision.reasons, encoded.text_of_word().tolist()
        listed: list[dict[int, list[Place]]] = [{} for _ in inputs]
        for at in np.flatnonzero(found.concept >= 0).tolist():
            row, concept = text[at], int(found.concept[at])
            (place,) = excerpts(inputs[row], [tuple(encoded.ranges[encoded.ids[at]].tolist())])
            place |= marks.of(self.reader, self._pushes[self.pairs[concept][0][1]], place)
            place["strength"] = round(float(found.strength[at]), 4)
            place["share"] = float(found.amount[at] / decision.amounts[row, concept])
            listed[row].setdefault(concept, []).append(place)
        return [{concept: _strongest(places) for concept, places in one.items()} for one in listed]

    def was_trained_on(self, inputs: Sequence[str]) -> Flags:
        if "unseen" not in self.params:
            return super().was_trained_on(inputs)
        cut = self.reader.cut(inputs)
        is_new = ~np.isin(parameters.keys_of(cut.texts), self.unseen.keys)
        with_new = np.repeat(np.arange(len(inputs)), cut.lengths)[is_new]
        return (cut.lengths > 0) & ~np.isin(np.arange(len(inputs)), with_new)

    def absent_entry(self, concept: int) -> dict[str, Any]:
        entry = {"topic": self.notes[concept]["topic"], "amount": 0.0, "excerpts": []}
        return super().absent_entry(concept) | entry

    def with_concepts(self, kept: list[int]) -> Params:
        """A dropped concept's excerpts go to no concept, and not to the next best."""
        numbers = np.full(len(self.weights) + 1, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        fewer = self.with_params(topics=self.topics._replace(owners=numbers[self.topics.owners]))
        head = self.params["head"]
        return fewer.params | {"head": head | {"output": head["output"][kept]}}

    def with_names(self, names: tuple[str, ...]) -> Self:
        """A topic with a renamed concept is the owner's, and so survives retraining."""
        changed = zip(self.pairs, self.concept_names, names, strict=True)
        owned = {pairs[0][0] for pairs, old, new in changed if old != new}
        topics = (
            topic._replace(approved=topic.approved or None) if at in owned else topic
            for at, topic in enumerate(self.file.topics)
        )
        file = self.file._replace(topics=tuple(topics))
        return dataclasses.replace(self, concept_names=names, file=file)

    def with_owner(self, group: list[int]) -> Self:
        owners = np.where(np.isin(self.topics.owners, group), group[0], self.topics.owners)
        return self.with_params(topics=self.topics._replace(owners=owners.astype(np.int32)))

    def warm_up(self) -> None:
        self.reader.warm_up()
        self.decide(self.reader.encode(["A text."]))

    @functools.cached_property
    def _placer(self) -> Placer:
        return self.placer(self.topics)

    @functools.cached_property
    def _pushes(self) -> Float[np.ndarray, "sides terms"]:
        """What each term adds to the strength of each side."""
        strengths, terms = self.sides.strengths, self.leaning_weights().terms
        return (strengths(terms) - strengths(0 * terms[:1])).T * self.reader.vocabulary.idf


def _strongest(listed: list[Place]) -> Place:
    best = max(listed, key=lambda place: place["strength"])
    located = {key: value for key, value in best.items() if key not in ("strength", "share")}
    return located | {"excerpts": listed}
