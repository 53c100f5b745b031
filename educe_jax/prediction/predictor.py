"""A trained model with all that it needs to go from raw inputs to decisions."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from jaxtyping import Bool, Float, Shaped

from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Place, Reader, TextReader, excerpts
from educe_jax.models.decisions import Decision, Params
from educe_jax.models.kinds import Grounds, Kind, build_model, kind_of
from educe_jax.prediction import calibration
from educe_jax.prediction.calibration import Flags, PerExample
from educe_jax.prediction.novelty import Novelty
from educe_jax.prediction.review import Review
from educe_jax.tasks import TASKS, Labelling, Logits, PerLabel, Targets, Task

# JAX is imported only where it is used, since an exported model runs without it.
if TYPE_CHECKING:
    from educe_jax.models.interface import Model, Schedule


@dataclasses.dataclass(frozen=True, eq=False)
class Predictor:
    """Attributes:
    settings: As resolved for the training data.
    offset, scale: Take the network's outputs to the user's units, or calibrate them.
    thresholds: The logit above which each label applies. They matter to multi-label tasks.
    concept_names: Empty unless the model has concepts.
    label_values: The labels in the type that a Python program gave them, such as integers.
    concept_notes: What else is known of each concept, such as its leaning, as JSON. Or empty.
    review, novelty: What `workflows.deployment` fits. A model of format 1 has neither.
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

    @classmethod
    def untrained(cls, settings: Settings, corpus: Corpus, reader: Reader) -> Self:
        offset, scale = TASKS[corpus.task].units(corpus.train.targets)
        return cls(settings, corpus.task, corpus.labels, reader, {}, offset, scale, 0 * scale)

    def described(self) -> dict[str, Any]:
        """A subclass's own fields, for model.json."""
        return {}

    @classmethod
    def undescribed(cls, manifest: dict[str, Any], params: Params) -> dict[str, Any]:
        """The inverse of `described`, with the parameters as this release wants them."""
        return {"params": params}

    @property
    def task(self) -> Task:
        return TASKS[self.task_name]

    @property
    def kind(self) -> Kind:
        return kind_of(self.settings)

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
    def model(self) -> "Model":
        from educe_jax.models.interface import Schedule

        return self.network(Schedule())

    def network(self, schedule: "Schedule") -> "Model":
        return build_model(self.settings, self.task, len(self.labels), schedule)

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

    def decide(self, encoded: Encoded) -> Decision:
        """The decision on each input, with logits in the user's units."""
        from educe_jax.prediction import inference

        seed, narrowest = self.settings.seed, self.reader.narrowest_batch
        decision = inference.decide(self.model, self._device_params, encoded, seed, narrowest)
        if decision.concepts is None:
            return decision._replace(logits=self.offset + decision.logits * self.scale)
        present = decision.concepts.present
        return decision._replace(logits=self.logits(present), amounts=present)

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
        return [dict(enumerate(own)) for own in self.reader.places(inputs, decision.concepts)]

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

    def with_concepts(self, kept: list[int]) -> Params:
        """The parameters of a model with only these concepts, which find what they found."""
        from educe_jax.models.interface import ConceptModel

        assert isinstance(self.model, ConceptModel)
        return self.model.keep_concepts(self.params, kept)

    def with_names(self, names: tuple[str, ...]) -> Self:
        return dataclasses.replace(self, concept_names=names)

    def with_owner(self, group: list[int]) -> Self:
        """The first concept of the group takes the excerpts of all."""
        raise UserError("Only the concepts of --model=prototypes can be merged.")

    def predictions(self, logits: Logits) -> list[Any]:
        """For each input a label, a list of labels, or values by column."""
        return self.task.predictions(logits, self.thresholds, self.labels)

    def confidence(self, logits: Logits) -> PerExample:
        assert isinstance(self.task, Labelling)
        return calibration.confidence(self.task, logits, self.thresholds)

    def backing(self, logits: Logits, encoded: Encoded) -> PerExample:
        """What the confidence is multiplied by, to decide on review."""
        return np.ones(len(logits))

    def unfamiliar(self, inputs: Sequence[str], encoded: Encoded) -> Flags:
        """Which inputs are unlike any training input."""
        if self.novelty is None:
            return np.zeros(len(inputs), bool)
        vectors = self.reader.pretrained(encoded).means()
        return self.novelty.is_far(vectors) | self.unreadable(inputs)

    def unreadable(self, inputs: Sequence[str]) -> Flags:
        """Which texts are mostly in letters that no training text has."""
        if self.novelty is None or not isinstance(self.reader, TextReader):
            return np.zeros(len(inputs), bool)
        return self.novelty.is_unreadable(list(map(self.reader.tokenizer.message, inputs)))

    def compiled_copy(self) -> "Predictor":
        """Another predictor, which shares the parameters that are already on the device."""
        self._device_params  # noqa: B018  Puts them there.
        return copy.copy(self)

    def warm_up(self) -> None:
        """Compiles every shape that a text can meet, so that no later prediction waits."""
        from educe_jax.prediction import inference

        self.reader.warm_up()
        table, longest = self.reader.encode([""]).table, self.settings.max_words or MAX_WORDS
        for encoded in inference.every_shape(table, longest, self.reader.narrowest_batch):
            self.decide(encoded)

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

    @functools.cached_property
    def _device_params(self) -> Params:
        import jax

        return jax.device_put(self.params)


def _on_grid(values: np.ndarray, scale: PerLabel) -> np.ndarray:
    """Rounds to multiples of a power of two, so that sums are exact in whatever order."""
    step = 2.0 ** (np.floor(np.log2(scale)) - 24)
    return np.round(values / step) * step
