"""A trained network as a predictor."""

import copy
import dataclasses
import functools
from typing import Any, Self

import jax

from educe_jax.config.settings import MAX_WORDS
from educe_jax.models.interface import Model, Schedule
from educe_jax.models.networks import build_model
from educe_jax.networks import inference
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    @functools.cached_property
    def model(self) -> Model:
        return self.network(Schedule())

    def network(self, schedule: Schedule) -> Model:
        return build_model(self.settings, self.task, len(self.labels), schedule)

    def decide(self, encoded: Encoded) -> Decision:
        seed, narrowest = self.settings.seed, self.reader.narrowest_batch
        decision = inference.decide(self.model, self._device_params, encoded, seed, narrowest)
        if decision.concepts is None:
            return decision._replace(logits=self.offset + decision.logits * self.scale)
        present = decision.concepts.present
        return decision._replace(logits=self.logits(present), amounts=present)

    def with_concepts(self, kept: list[int]) -> Params:
        model: Any = self.model  # Only a network with concepts has this method.
        return model.keep_concepts(self.params, kept)

    def compiled_copy(self) -> Self:
        self._device_params  # noqa: B018  Puts them there.
        return copy.copy(self)

    def warm_up(self) -> None:
        self.reader.warm_up()
        table, longest = self.reader.encode([""]).table, self.settings.max_words or MAX_WORDS
        for encoded in inference.every_shape(table, longest, self.reader.narrowest_batch):
            self.decide(encoded)

    @functools.cached_property
    def _device_params(self) -> Params:
        return jax.device_put(self.params)
