"""Builds a model from its leanings, its space and a concept file, in training or afterwards."""

import dataclasses

import numpy as np

from educe_jax.config.definitions import Definitions, Entry
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.data.examples import example_weights
from educe_jax.errors import UserError
from educe_jax.prototypes import concepts, leanings, notes, output, placing
from educe_jax.prototypes.leanings import Learner, Lessons
from educe_jax.prototypes.topics.discovery import Sample
from educe_jax.runtime.decisions import Params, Reasons
from educe_jax.runtime.prototypes.output import by_text, reasons_of
from educe_jax.runtime.prototypes.parameters import Topics, Weights, scalar
from educe_jax.runtime.prototypes.placing import Placed
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.runtime.prototypes.sides import Leanings


@dataclasses.dataclass(frozen=True, eq=False)
class Builder:
    """It keeps what it has worked out of the rows, so that each further build takes seconds.

    Attributes:
        unseen: The training excerpts' leanings, from fits that did not see their labels.
        last_fit: The leanings for the latest lessons, by their key. Most edits teach nothing new.
    """

    model: PrototypePredictor
    learner: Learner
    unseen: Leanings
    sample: Sample
    last_fit: dict[bytes, dict[str, Weights]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, model: PrototypePredictor, learner: Learner) -> "Builder":
        clauses = learner.train.clauses
        unseen = leanings.recalled(model.unseen, clauses, model.leanings(clauses))
        sample = Sample.of(clauses, model.reader.languages[0], model.settings.seed)
        return cls(model, learner, unseen, sample)

    def read(self, topics: Topics) -> Placed:
        """Of the training excerpts."""
        model, clauses = self.model, self.learner.train.clauses
        return model.placer(topics).place(clauses, self.unseen)

    def build(self, file: Definitions) -> PrototypePredictor:
        """An uncalibrated model."""
        model, file, clauses = self.model, file.with_other(), self.learner.train.clauses
        encoded = placing.EncodedFile.of(model, file)
        topics = placing.place(model, file, encoded)
        entries = concepts.listed(file.topics, model.sides, model.labels)
        telling = _telling(model, file, entries, encoded)
        implied = concepts.implied(file.topics, entries, telling, model.sides)
        for pair in [*implied, *_corrected_pairs(model, encoded.corrected, topics)]:
            entries.setdefault(pair, Entry(""))
        model = self._taught(_lessons(model, entries, encoded))
        owners = concepts.number(entries, file.topics, topics.owners.shape[1])
        if not (owners[~topics.ignored] >= 0).any():
            raise UserError("At least one concept must remain.")
        topics = topics._replace(owners=owners, offered=_offered(topics, entries))
        found = self.read(topics)
        topics = _with_units(topics, found.strength[clauses.ids > 0], model)
        reasons = reasons_of(topics, clauses, found)
        params = {"topics": topics._asdict(), "head": self._head(model, owners, reasons)}
        bare = tuple(topic._replace(concepts=()) for topic in file.topics)
        model = dataclasses.replace(
            model, params=model.params | params, file=file._replace(topics=bare)
        )
        described = notes.of_concepts(
            model, clauses, reasons, self.sample, _example_sides(model, encoded)
        )
        return notes.named(dataclasses.replace(model, concept_notes=described), entries)

    def _taught(self, lessons: Lessons) -> PrototypePredictor:
        """The model, with its leanings fitted again if the owner has taught it anything new."""
        model = self.model
        taught = leanings.keys_of([repr((lessons.clauses.texts, lessons.sides.tolist()))])
        taught = taught[: len(lessons.sides)]  # With no lessons, it is empty.
        if np.array_equal(taught, model.unseen.taught):
            return model
        if (key := taught.tobytes()) not in self.last_fit:
            self.last_fit.clear()
            self.last_fit[key] = self.learner.fit(model.leaning_weights(is_blind=True), lessons)
        return model.with_params(**self.last_fit[key], unseen=model.unseen._replace(taught=taught))

    def _head(self, model: PrototypePredictor, owners: np.ndarray, reasons: Reasons) -> Params:
        examples, clauses = self.learner.train
        mixture = np.array([(owners == own).sum(0) for own in range(owners.max() + 1)])
        targets = model.network_targets(examples.targets)
        tuned_on = np.isin(leanings.keys_of(examples.inputs), model.unseen.tuned_on)
        problem = output.Problem(
            by_text(reasons, clauses, len(mixture))[1],
            mixture / mixture.sum(1, keepdims=True),
            targets,
            example_weights(targets, model.settings.balance_classes, examples.weights),
            tuned_on & ~tuned_on.all(),
        )
        return output.fit(model.sides, problem)


def _lessons(
    model: PrototypePredictor, entries: concepts.Entries, encoded: placing.EncodedFile
) -> Lessons:
    """Corrected leanings, and the owner's own examples of a topic that has only one."""
    examples, owner, corrected, aims = encoded
    taught = {text: side for text, (_, side) in zip(corrected.texts[1:], aims, strict=True)}
    is_new = ~leanings.are_known(model.unseen, examples.texts[1:]) & (examples.ids > 0)
    for at in np.flatnonzero(is_new).tolist():
        sides = [side for topic, side in entries if topic == owner[at]]
        if len(sides) == 1:
            taught.setdefault(examples.texts[at + 1], sides[0])
    texts = sorted(text for text, side in taught.items() if side >= 0)
    return Lessons(model.reader.encode_whole(texts), np.array([taught[t] for t in texts], int))


def _example_sides(model: PrototypePredictor, encoded: placing.EncodedFile) -> list[concepts.Pair]:
    side = model.sides.strengths(model.leanings(encoded.examples)).argmax(1)
    return list(zip(encoded.owner.tolist(), side.tolist(), strict=True))


def _telling(
    model: PrototypePredictor,
    file: Definitions,
    entries: concepts.Entries,
    encoded: placing.EncodedFile,
) -> list[concepts.Pair]:
    """The topic and side of each example that may bring its topic a concept.

    Where a topic lists its concepts, only examples that were moved there may. Those that it had
    would bring back a deleted concept, and those that the owner wrote are to be taught.
    """
    home = {text: own.name for own in model.file.topics for text in own.examples}
    listed = [text for topic in file.topics for text in topic.examples]
    # A topic may have been renamed, so its first example says which it was.
    homes = [home.get(topic.examples[0]) if topic.examples else None for topic in file.topics]
    has_list = {topic for topic, _ in entries}
    return [
        (topic, side)
        for text, (topic, side) in zip(listed, _example_sides(model, encoded), strict=True)
        if topic not in has_list or home.get(text, homes[topic]) != homes[topic]
    ]


def _corrected_pairs(
    model: PrototypePredictor, corrected: Clauses, topics: Topics
) -> list[concepts.Pair]:
    """A corrected excerpt always has a concept, even if its topic had none for that side."""
    found = model.placer(topics).place(corrected, model.leanings(corrected))
    return list(zip(found.topic.tolist(), found.side.tolist(), strict=True))


def _offered(topics: Topics, entries: concepts.Entries) -> np.ndarray:
    """An ignored topic offers every side, or some of its excerpts would count elsewhere."""
    offered = np.zeros_like(topics.offered) | topics.ignored[:, None]
    for pair in entries:
        offered[pair] = True
    return offered


def _with_units(topics: Topics, strengths: np.ndarray, model: PrototypePredictor) -> Topics:
    config, typical = PrototypeConfig.of(model.settings), max(strengths.clip(0).mean(), 1e-6)
    weakest = config.min_effect * typical * config.has("floors")
    return topics._replace(
        floors=np.array([weakest, -1], np.float32), typical=scalar(typical * config.has("strength"))
    )
