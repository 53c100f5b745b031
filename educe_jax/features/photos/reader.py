"""Reads a photo as a text whose words are its regions."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.data import photos
from educe_jax.data.examples import Corpus
from educe_jax.features.inputs import TrainingInputs
from educe_jax.features.photos.regions import Backbone
from educe_jax.features.words.vectors import NORM
from educe_jax.files import hub
from educe_jax.files.digests import digest
from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.reader import Place, Reader
from educe_jax.runtime.text.tokens import Tokenizer

FILE = "regions.safetensors"
_SAMPLE = 500

Features = Float[np.ndarray, "photos regions dimension"]


@dataclasses.dataclass(frozen=True, eq=False)
class PhotoReader(Reader):
    """Centres the features, which are all positive, and scales them to a word vector's length."""

    tokenizer = Tokenizer()  # Of the names of its concepts.

    backbone: Backbone
    cache: bool = False
    centre: Float[np.ndarray, " dimension"] | float = 0.0
    scale: Float[np.ndarray, ""] | float = 1.0

    @classmethod
    def for_training(cls, corpus: Corpus, settings: Settings) -> TrainingInputs:
        inputs, targets = corpus.train.inputs, corpus.train.targets
        backbone = Backbone.fetch(resolved(settings.backbone))
        features = backbone.features(inputs, cache=True)
        sample = features[:: len(features) // _SAMPLE + 1].astype(np.float32)
        centre = sample.mean(axis=(0, 1))
        spread = float(np.linalg.norm(sample - centre, axis=2).mean())
        reader = cls(backbone, True, centre, np.array(NORM / (spread or 1), np.float32))
        hashes = {"train": digest(np.array([photos.photo_digest(p) for p in inputs]), targets)}
        settings = dataclasses.replace(settings, tune_vectors=False, min_excerpt=1, max_excerpt=1)
        facts = {"vectors_revision": hub.revision(resolved(settings.backbone))}
        return TrainingInputs(reader, reader._encoded(features), settings, facts, hashes)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        saved = safetensors.numpy.load_file(folder / FILE)
        return cls(Backbone.load(folder), False, saved["centre"], saved["scale"])

    def encode(self, paths: Sequence[str]) -> Encoded:
        return self._encoded(self.backbone.features(paths, self.cache))

    def places(self, inputs: Sequence[str], found: Concepts) -> Iterator[list[Place]]:
        grid = self.backbone.grid
        for size, regions in zip(map(photos.photo_size, inputs), found.start.tolist(), strict=True):
            yield [{"box": list(photos.region_box(size, region, grid))} for region in regions]

    def save(self, folder: Path) -> None:
        self.backbone.save(folder)
        tensors = {"centre": np.asarray(self.centre), "scale": np.asarray(self.scale)}
        (folder / FILE).write_bytes(safetensors.numpy.save(tensors))

    def _encoded(self, features: Features) -> Encoded:
        count, regions, dimension = features.shape
        table = np.zeros((1 + count * regions, dimension), np.float16)
        for rows, photo in zip(table[1:].reshape(features.shape), features, strict=True):
            rows[:] = (photo - self.centre) * self.scale
        ids = np.arange(1, len(table), dtype=np.int32)
        return Encoded(table, ids, np.full(count, regions), np.zeros(count, bool))
