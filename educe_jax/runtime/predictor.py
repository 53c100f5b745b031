"""A trained model with all that it needs to go from raw inputs to decisions."""

import abc
import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Bool, Float, Shaped

from educe_jax.config.definitions import Definitions
from educe_jax.config.kinds import Grounds, Kind, kind_of
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.novelty import Novelty
from educe_jax.runtime.prototypes.sides import Sides
from educe_jax.runtime.reader import Place, Reader, excerpts
from educe_jax.runtime.review import Review
from educe_jax.tasks import TASKS, Flags, Logits, PerExample, PerLabel, Targets, Task

logger = logging.getLogger(__name__)

NEEDS_LABELS = "Calibration and a target accuracy need labels, but this model predicts numbers."


@dataclasses.dataclass(frozen=True, eq=False)
class Predictor(abc.ABC):
    """Attributes:
    settings: As resolved for the training data.
    offset, scale: Take the network's outputs to the user's units, or calibrate them.
    thresholds: The logit above which each label applies. They matter to multi-label tasks.
    concept_names: Empty unless the model has concepts.
    label_values: The labels in the type that a Python program gave them, such as integers.
    concept_notes: What else is known of each concept, such as its leaning, as JSON. Or empty.
    review, novelty: What `workflows.deployment` fits. A model of format 1 has neither.
    file: The topics, without their concepts, and the corrections. Empty if it has no topics.
    refitted_on: The fingerprint of the rows that last fitted the output layer. It is not saved.
    """

    format_version: ClassVar[int] = 4  # Of its saved form.

    settings: Settings
    task_name: str
    labels: tuple[str, ...]
    reader: Reader
    params: Params
    offset: PerLabel
    scale: PerLabel
    thresholds: PerLabel
    concept_names: tuple[str, ...] = ()
    label_values: tuple[str | int | float | bool, ...] = ()
    concept_notes: tuple[dict[str, Any], ...] = ()
    review: Review | None = None
    novelty: Novelty | None = None
    refitted_on: str = ""
    file: Definitions = Definitions()

    @classmethod
    def untrained(cls, settings: Settings, corpus: Corpus, reader: Reader) -> Self:
        offset, scale = TASKS[corpus.task].units(corpus.train.targets)
        return cls(settings, corpus.task, corpus.labels, reader, {}, offset, scale, 0 * scale)

    def manifest_fields(self) -> dict[str, Any]:
        """A subclass's own fields, for model.json."""
        return {}

    @classmethod
    def restored_fields(cls, manifest: dict[str, Any], params: Params) -> dict[str, Any]:
        """The inverse of `manifest_fields`, with the parameters as this release wants them."""
        return {"params": params}

    @property
    def task(self) -> Task:
        return TASKS[self.task_name]

    @property
    def kind(self) -> Kind:
        return kind_of(self.settings)

    @property
    def sides(self) -> Sides | None:
        """The ways in which an excerpt can lean, if the model has topics."""
        return None

    @functools.cached_property
    def pairs(self) -> list[list[tuple[int, int]]]:
        """Each concept's topic and side, if the model has topics. A merged concept has several."""
        return []

    @property
    def is_export(self) -> bool:
        return False

    @property
    def has_concepts(self) -> bool:
        return self.kind.grounds is Grounds.CONCEPTS

    @property
    def notes(self) -> Sequence[dict[str, Any]]:
        """One for each concept, even if nothing is known of it."""
        return self.concept_notes or [{} for _ in self.concept_names]

    @functools.cached_property
    def are_unnamed(self) -> Bool[np.ndarray, " concepts"]:
        """Which concepts stand for whatever fits no topic."""
        return np.zeros(len(self.concept_names), bool)

    @property
    def calibrates(self) -> bool:
        return self.task.has_labels and self._is_calibration_wanted

    @property
    def marks_for_review(self) -> bool:
        """Whether records have `needs_review`."""
        return self.review is not None and self.settings.target_accuracy is not None

    @property
    def reports_doubt(self) -> bool:
        """Whether all records have `unfamiliar`."""
        return self.novelty is not None and (self._is_calibration_wanted or self.marks_for_review)

    @property
    def for_validation(self) -> "Predictor":
        """The predictor that has not learnt from the validation rows, and so may score them."""
        reader = self.reader.without_validation()
        return self if reader is self.reader else dataclasses.replace(self, reader=reader)

    @functools.cached_property
    def weights(self) -> Float[np.ndarray, "concepts labels"]:
        """What an amount of 1 of each concept adds to each logit."""
        return _on_grid(self.params["head"]["output"] * self.scale, self.scale)

    @functools.cached_property
    def base(self) -> PerLabel:
        """The logits when no concept is present."""
        return _on_grid(self.offset + self.params["head"]["base"] * self.scale, self.scale)

    def logits(self, amounts: Shaped[np.ndarray, "examples concepts"]) -> Logits:
        return self.base + amounts @ self.weights

    def network_targets(self, targets: Targets) -> Targets:
        """Targets in the network's units. Labels have no units."""
        return (targets - self.offset) / self.scale if targets.dtype.kind == "f" else targets

    @abc.abstractmethod
    def decide(self, encoded: Encoded) -> Decision:
        """The decision on each input, with logits in the user's units."""

    def concepts_in(self, encoded: Encoded) -> Decision:
        """`decide`, for a caller that needs concepts."""
        if not self.has_concepts:
            raise UserError(f"A model of --model={self.settings.model} has no concepts.")
        return self.decide(encoded)

    def presence(self, encoded: Encoded) -> Bool[np.ndarray, "examples concepts"]:
        return self.concepts_in(encoded).amounts > 0

    def places(
        self, inputs: Sequence[str], encoded: Encoded, decision: Decision
    ) -> list[dict[int, Place]]:
        """For each input, the place of each concept that looked anywhere."""
        assert decision.concepts is not None
        return [dict(enumerate(places)) for places in self.reader.places(inputs, decision.concepts)]

    def absent_entry(self, concept: int) -> dict[str, Any]:
        """A concept's entry in a record, where it has no place."""
        note = self.notes[concept]
        return {
            "id": concept,
            "name": self.concept_names[concept],
            **{key: note[key] for key in note.keys() & {"leaning"}},
            "present": False,
            **({} if self.settings.reads_photos else excerpts("", [(0, 0)])[0]),
            "contribution": dict.fromkeys(self.labels, 0.0),
        }

    @abc.abstractmethod
    def with_concepts(self, kept: list[int]) -> Params:
        """The parameters of a model with only these concepts, which find what they found."""

    def with_names(self, names: tuple[str, ...]) -> Self:
        return dataclasses.replace(self, concept_names=names)

    def with_owner(self, group: list[int]) -> Self:
        """The first concept of the group takes the excerpts of all."""
        raise UserError("Only the concepts of --model=prototypes can be merged.")

    def predictions(self, logits: Logits) -> list[Any]:
        """For each input a label, a list of labels, or values by column."""
        return self.task.predictions(logits, self.thresholds, self.labels)

    def confidence(self, logits: Logits) -> PerExample:
        return self.task.confidence(logits, self.thresholds)

    def objections(self, decision: Decision, encoded: Encoded) -> dict[str, Flags]:
        """By cause, the inputs that need review however confident the model is."""
        return {}

    def backing(self, decision: Decision, encoded: Encoded) -> PerExample:
        """What the confidence is multiplied by, to decide on review."""
        objections = self.objections(decision, encoded).values()
        return 1.0 - np.any([np.zeros(len(encoded)), *objections], axis=0)

    def with_target(self, accuracy: float | None) -> Self:
        """Sets the threshold for another accuracy. With None, no input is marked for review."""
        settings = dataclasses.replace(self.settings, target_accuracy=accuracy)
        if accuracy is None:
            unset = self.review and self.review.reaching(None)
            return dataclasses.replace(self, settings=settings, review=unset)
        review = self.held_out_answers().reaching(accuracy)
        if review.threshold is None:
            logger.warning(
                "No threshold shows an accuracy of %g on the %d held-out rows, so every input will "
                "need review. Ask for less, or calibrate on more rows.",
                accuracy,
                len(review.is_right),
            )
        return dataclasses.replace(self, settings=settings, review=review)

    def held_out_answers(self) -> Review:
        if not self.task.has_labels:
            raise UserError(NEEDS_LABELS)
        if self.review is None:
            raise UserError(
                "This model was saved without its answers on held-out rows. Give it labelled rows "
                "first: educe calibrate --input=FILE, or recalibrate(texts, labels) in Python."
            )
        return self.review

    def was_trained_on(self, inputs: Sequence[str]) -> Flags:
        """As far as the model remembers. Only a prototype model does, and its export does not."""
        return np.zeros(len(inputs), bool)

    def unfamiliar(self, inputs: Sequence[str], encoded: Encoded) -> Flags:
        """Which inputs are unlike any training input."""
        if self.novelty is None:
            return np.zeros(len(inputs), bool)
        vectors = self.reader.pretrained(encoded).means()
        return self.novelty.is_far(vectors) | self.unreadable(inputs)

    def unreadable(self, inputs: Sequence[str]) -> Flags:
        """Which texts are mostly in letters that no training text has."""
        if self.novelty is None:
            return np.zeros(len(inputs), bool)
        return self.novelty.is_unreadable(list(map(self.reader.tokenizer.message, inputs)))

    @abc.abstractmethod
    def compiled_copy(self) -> Self:
        """Another predictor, which shares whatever this one has prepared for its answers."""

    @abc.abstractmethod
    def warm_up(self) -> None:
        """Compiles every shape that a text can meet, so that no later prediction waits."""

    def require_labels(self, labels: Sequence[str]) -> None:
        if tuple(labels) != self.labels:
            raise UserError(f"The data has the labels {labels}, but the model {self.labels}.")

    def concept_index(self, concept: int | str) -> int:
        """Finds a concept by its id or name."""
        ids = [str(index) for index in range(len(self.concept_names))]
        known: Sequence[str]
        for known in (ids, self.concept_names):
            if str(concept).strip() in known:
                return known.index(str(concept).strip())
        listed = "; ".join(f"{i}: {name}" for i, name in enumerate(self.concept_names))
        raise UserError(f"There is no concept {concept!r}. This model has: {listed or 'none'}.")

    def concept_indices(self, listed: str) -> list[int]:
        """Finds concepts that are separated by commas, although a name may hold commas too."""
        parts, indices = listed.split(","), []
        while parts:
            runs = (
                n
                for n in range(len(parts), 1, -1)
                if ",".join(parts[:n]).strip() in self.concept_names
            )
            size = next(runs, 1)
            if concept := ",".join(parts[:size]).strip():
                indices.append(self.concept_index(concept))
            parts = parts[size:]
        return indices

    @property
    def _is_calibration_wanted(self) -> bool:
        wanted = self.settings.calibrate
        return self.kind.calibrates if wanted is None else wanted


def _on_grid(values: np.ndarray, scale: PerLabel) -> np.ndarray:
    """Rounds to multiples of a power of two, so that sums are exact in whatever order."""
    step = 2.0 ** (np.floor(np.log2(scale)) - 24)
    return np.round(values / step) * step
