"""Defaults that depend on the training data and that several kinds of model share."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from educe_jax.config.settings import Settings

SELECTION_RATE = 0.2
CONTEXT_SIZE = 128  # With --encoder=context, so many numbers at the end of a word's row are that.
WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WORDS_PER_BATCH = 16_384


class Shape(NamedTuple):
    """All that a default may depend on."""

    examples: int
    typical_length: float
    labels: int

    @classmethod
    def of(cls, lengths: Int[np.ndarray, " texts"], labels: int) -> "Shape":
        return cls(len(lengths), max(float(np.median(lengths)), 1), labels)


def training(settings: Settings, shape: Shape) -> dict[str, int]:
    largest = 64 if shape.examples >= 5_000 else 32
    size = settings.batch_size or int(np.clip(_WORDS_PER_BATCH / shape.typical_length, 8, largest))
    return {"batch_size": size, "epochs": _epochs(shape.examples / size)}


def sentence_encoder(languages: tuple[str, ...]) -> str:
    return ENGLISH_ENCODER if languages == ("en",) else MULTILINGUAL_ENCODER


def word_vectors(languages: tuple[str, ...]) -> str:
    return WORD_VECTORS if languages[0] == "en" else MULTILINGUAL_ENCODER


def vector_scale(settings: Settings, examples: int) -> float:
    """With few examples, the label scores generalise better than the vectors do."""
    return settings.vector_scale or float(np.clip(examples / 20_000, 0.1, 1))


def _epochs(steps_per_epoch: float) -> int:
    """Enough steps for the labels to be learnt, without many passes over little data."""
    usual = np.clip(round(1_600 / steps_per_epoch), 2, 12)
    return int(max(usual, min(400 / steps_per_epoch, 40)))
