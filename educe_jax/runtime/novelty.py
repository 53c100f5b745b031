"""Tells an input that is unlike any training input, on which a confidence means little."""

import dataclasses
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from educe_jax.tasks import Flags, PerExample

Vectors = Float[np.ndarray, "inputs dimension"]

FALSE_ALARMS = 0.03  # The share of ordinary inputs that count as unfamiliar.
MAX_KNOWN = 10_000
_FILE = "novelty.safetensors"
_COPY = 0.999  # From this cosine on, two inputs are the same one.
_CHUNK = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Novelty:
    """Attributes:
    known: Pretrained vectors of training inputs, less `centre` and of unit length.
    least: An input is far if its cosine with each of them is below this.
    alphabet: The letters and symbols of the training texts. Empty for photos.
    """

    known: Vectors
    centre: Float[np.ndarray, " dimension"]
    least: float
    alphabet: frozenset[str]

    @classmethod
    def fit(cls, train: Vectors, held_out: Vectors, texts: Iterable[str]) -> Self:
        centre = train.mean(0)
        # Rounded as they are saved.
        known = _directions(train, centre).astype(np.float16).astype(np.float32)
        # Where few rows are held out, training rows make up the number. Copies do not count.
        ordinary = np.vstack([held_out, train[: max(500 - len(held_out), 0)]])
        nearest = _nearest(_directions(ordinary, centre), known, below=_COPY)
        characters = set[str]()
        for text in texts:
            characters.update(text)
        alphabet = frozenset(_letters("".join(characters)))
        return cls(known, centre, float(np.quantile(nearest, FALSE_ALARMS)), alphabet)

    def similarity(self, vectors: Vectors) -> PerExample:
        """The cosine with the nearest training input."""
        return _nearest(_directions(vectors, self.centre), self.known)

    def is_copy(self, vectors: Vectors) -> Flags:
        return self.similarity(vectors) >= _COPY

    def is_far(self, vectors: Vectors) -> Flags:
        return (self.similarity(vectors) < self.least) | ~vectors.any(1)

    def is_unreadable(self, texts: Sequence[str]) -> Flags:
        """Whether most of a text's letters are in no training text. Vectors cannot tell: an
        encoder gives all the scripts that it does not know much the same one."""
        return np.array([bool(self.alphabet) and self._is_foreign(text) for text in texts], bool)

    def save(self, folder: Path) -> None:
        tensors = {
            "known": self.known.astype(np.float16),
            "centre": self.centre,
            "least": np.array([self.least]),
            "alphabet": np.array(sorted(map(ord, self.alphabet)), np.int32),
        }
        (folder / _FILE).write_bytes(safetensors.numpy.save(tensors))

    @classmethod
    def restore(cls, folder: Path) -> Self | None:
        if not (folder / _FILE).exists():
            return None
        saved = safetensors.numpy.load_file(folder / _FILE)
        known, alphabet = saved["known"].astype(np.float32), frozenset(map(chr, saved["alphabet"]))
        return cls(known, saved["centre"], saved["least"].item(), alphabet)

    def _is_foreign(self, text: str) -> bool:
        if self.alphabet.issuperset(_letters("".join(set(text)))):
            return False
        letters = _letters(text)
        return 2 * sum(letter in self.alphabet for letter in letters) < len(letters)


def _letters(text: str) -> list[str]:
    """Letters, without their case, accents and width, and pictures such as emoji."""
    plain = unicodedata.normalize("NFKD", text).casefold()
    return [c for c in plain if c.isalpha() or unicodedata.category(c) == "So"]


def _directions(vectors: Vectors, centre: Float[np.ndarray, " dimension"]) -> Vectors:
    centred = vectors - centre
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def _nearest(directions: Vectors, known: Vectors, below: float = np.inf) -> PerExample:
    nearest = np.empty(len(directions))
    for start in range(0, len(directions), _CHUNK):
        cosines = directions[start : start + _CHUNK] @ known.T
        cosines[cosines >= below] = -1
        nearest[start : start + _CHUNK] = cosines.max(1)
    return nearest
