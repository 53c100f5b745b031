"""A trained model of format 2."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from educe_jax.config.options import resolved
from educe_jax.legacy import marks
from educe_jax.legacy.model import Prototypes
from educe_jax.legacy.reader import SentenceReader
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Model, Schedule
from educe_jax.networks.predictor import NetworkPredictor
from educe_jax.runtime.decisions import Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.reader import Place, excerpts
from educe_jax.tasks import PerExample


@dataclasses.dataclass(frozen=True, eq=False)
class SentencePredictor(NetworkPredictor):
    format_version = 2

    reader: SentenceReader

    def network(self, schedule: Schedule) -> Model:
        settings, labels = self.settings, len(self.labels)
        concepts, seeded = resolved(settings.concepts), len(parse_seeds(settings.seed_concepts))
        return Prototypes(concepts, seeded, settings.topic_weight, self.task, labels, schedule)

    def backing(self, decision: Decision, encoded: Encoded) -> PerExample:
        """How far the sentence that leans most towards the predicted class does so."""
        logits = decision.logits
        if not self.task.is_exclusive:
            return np.ones(len(logits))
        most = np.zeros((len(encoded), len(self.labels)))
        leanings = encoded.table[encoded.ids, -len(self.labels) :].astype(float)
        np.maximum.at(most, encoded.text_of_word(), self.task.link(leanings))
        return most[np.arange(len(logits)), logits.argmax(1)]

    def places(
        self, inputs: Sequence[str], encoded: Encoded, decision: Decision
    ) -> list[dict[int, Place]]:
        found, spans = decision.concepts, self.reader.spans(inputs)
        assert found is not None
        rows, concepts = (index.tolist() for index in np.nonzero(found.stop > found.start))
        located = [
            excerpts(inputs[row], [spans[row][found.start[row, concept]]])[0]
            for row, concept in zip(rows, concepts, strict=True)
        ]
        words = marks.marked_words(self, self.reader, located, concepts)
        places: list[dict[int, Place]] = [{} for _ in inputs]
        for row, concept, place, marked in zip(rows, concepts, located, words, strict=True):
            places[row][concept] = place | {"marked": marked}
        return places

    def with_owner(self, group: list[int]) -> Self:
        owners = self.params["head"]["owners"].copy()
        owners[:, group[0]] = owners[:, group].sum(1)
        head = self.params["head"] | {"owners": owners}
        return dataclasses.replace(self, params=self.params | {"head": head})
