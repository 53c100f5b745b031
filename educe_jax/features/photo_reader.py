"""Reads a photo as a text whose words are its regions."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from educe_jax.features.encoded import Encoded
from educe_jax.features.regions import Backbone
from educe_jax.features.vectors import NORM

FILE = "regions.safetensors"
_SAMPLE = 500

Features = Float[np.ndarray, "photos regions dimension"]


@dataclasses.dataclass(frozen=True, eq=False)
class PhotoReader:
    """Centres the features, which are all positive, and scales them to a word vector's length."""

    backbone: Backbone
    cache: bool = False
    centre: Float[np.ndarray, " dimension"] | float = 0.0
    scale: Float[np.ndarray, ""] | float = 1.0

    @classmethod
    def for_training(
        cls, backbone: Backbone, paths: Sequence[str]
    ) -> tuple["PhotoReader", Encoded]:
        features = backbone.features(paths, cache=True)
        sample = features[:: len(features) // _SAMPLE + 1].astype(np.float32)
        centre = sample.mean(axis=(0, 1))
        spread = float(np.linalg.norm(sample - centre, axis=2).mean())
        reader = cls(backbone, True, centre, np.array(NORM / (spread or 1), np.float32))
        return reader, reader._encoded(features)

    @classmethod
    def restore(cls, folder: Path) -> "PhotoReader":
        saved = safetensors.numpy.load_file(folder / FILE)
        return cls(Backbone.load(folder), False, saved["centre"], saved["scale"])

    def encode(self, paths: Sequence[str]) -> Encoded:
        return self._encoded(self.backbone.features(paths, self.cache))

    def save(self, folder: Path) -> None:
        self.backbone.save(folder)
        tensors = {"centre": np.asarray(self.centre), "scale": np.asarray(self.scale)}
        (folder / FILE).write_bytes(safetensors.numpy.save(tensors))

    def _encoded(self, features: Features) -> Encoded:
        photos, regions, dimension = features.shape
        table = np.zeros((1 + photos * regions, dimension), np.float16)
        for rows, photo in zip(table[1:].reshape(features.shape), features, strict=True):
            rows[:] = (photo - self.centre) * self.scale
        ids = np.arange(1, len(table), dtype=np.int32)
        return Encoded(table, ids, np.full(photos, regions), np.zeros(photos, bool))
