"""A prototype model that runs without JAX: ONNX Runtime encodes, and NumPy runs `maths`."""

import copy
import dataclasses
import functools
from pathlib import Path
from typing import Any, Self

import numpy as np

from educe_jax.config.settings import Settings
from educe_jax.features.sentences.exported import ExportedEncoder
from educe_jax.prototypes import maths
from educe_jax.prototypes.concepts import Reading
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import ClauseReader, Clauses


class ExportedReader(ClauseReader):
    @classmethod
    def _restored_encoder(cls, folder: Path, settings: Settings) -> ExportedEncoder:
        return ExportedEncoder.restore(folder)


@dataclasses.dataclass(frozen=True, eq=False)
class ExportedPredictor(PrototypePredictor):
    def described(self) -> dict[str, Any]:
        return super().described() | {"exported": self.reader.encoder.precision}

    def compiled_copy(self) -> Self:
        self._directions, self._pushes  # noqa: B018  Fills the caches.
        return copy.copy(self)

    def read(self, clauses: Clauses) -> Reading:
        """One clause at a time, since a product's rounding depends on its number of rows."""
        # The empty clause gives the arrays their types, even if there is no other.
        found = [self._read_one(clauses, row) for row in [0, *clauses.ids.tolist()]]
        return Reading(*(np.array(part)[1:] for part in zip(*found, strict=True)))

    def _read_one(self, clauses: Clauses, row: int) -> tuple[Any, ...]:
        weights, terms = self.leaning_weights(clauses.is_blind), clauses.terms
        vector, own = clauses.table[row].astype(np.float32), slice(*terms.starts[row : row + 2])
        features = clauses.leaning_table[row].astype(np.float32), terms.ids[own], terms.weights[own]
        leaning = weights.bias + maths.leaning(*features, weights.vector, weights.terms)
        seen = maths.direction(vector, self.space.view)
        cosines, rivals = (directions @ seen for directions in self._directions)
        return maths.read_clause(
            self.topics, vector, cosines, rivals, self.sides.strengths(leaning)
        )

    @functools.cached_property
    def _directions(self) -> list[np.ndarray]:
        centres = self.topics.centres, self.topics.rivals
        return [maths.direction(own, self.space.view) for own in centres]
