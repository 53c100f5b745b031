"""How far a sentence, read alone, leans towards each label.

    leaning(s) = bias + phrases(s) A + letters(s) B + likeness(s) C

`phrases` and `letters` are TF-IDF weights (see `terms`). `likeness` compares the sentence's unit
vector v with some training sentences' vectors m: exp(gamma (v . m - 1)).
"""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from educe_jax.legacy import terms
from educe_jax.legacy.terms import Terms, Vocabulary

Vectors = Float[np.ndarray, "sentences dimension"]
Leanings = Float[np.ndarray, "sentences labels"]

_GAMMA = 2.0
_RUNS_AGAINST_WORDS = 0.5  # A sentence's runs of letters are about twice as long a vector.
_TERM_FILE, _TENSOR_FILE = "terms.json", "leanings.safetensors"


class Weights(NamedTuple):
    phrases: Float[np.ndarray, "phrases labels"]
    runs: Float[np.ndarray, "runs labels"]
    likeness: Float[np.ndarray, "landmarks labels"]
    bias: Float[np.ndarray, " labels"]


@dataclasses.dataclass(frozen=True, eq=False)
class Scorer:
    """`held_back` are weights that never saw the validation rows, if `weights` did."""

    phrases: Vocabulary
    runs: Vocabulary
    landmarks: Float[np.ndarray, "landmarks dimension"]
    weights: Weights
    held_back: Weights | None = None

    def leanings(self, words: Sequence[Sequence[str]], vectors: Vectors) -> Leanings:
        # In float64, so that no rounding that is kept depends on the other sentences.
        similar = likeness(vectors.astype(float), self._precise[0])
        found = terms.weigh(words, self.phrases, self.runs)
        return leanings(found, similar, self._precise[1])

    @functools.cached_property
    def _precise(self) -> tuple[Vectors, Weights]:
        likeness = self.weights.likeness.astype(float)
        return self.landmarks.astype(float), self.weights._replace(likeness=likeness)

    def of_words(self, words: Sequence[str]) -> Float[np.ndarray, "words labels"]:
        """What each word adds by its spelling, up to a factor that its sentence sets."""
        alone = self.phrases.weights([word] for word in words)[0] @ self.weights.phrases
        by_run = self.runs.weights(map(terms.runs_of, words))[0]
        return alone + _RUNS_AGAINST_WORDS * (by_run @ self.weights.runs)

    def save(self, folder: Path) -> None:
        (folder / _TERM_FILE).write_text(json.dumps([self.phrases.terms, self.runs.terms]))
        tensors = {"landmarks": self.landmarks, "idf/phrases": self.phrases.idf}
        tensors["idf/runs"] = self.runs.idf
        for name, weights in (("weights", self.weights), ("held_back", self.held_back)):
            named = weights._asdict().items() if weights else ()
            tensors |= {f"{name}/{part}": np.ascontiguousarray(value) for part, value in named}
        (folder / _TENSOR_FILE).write_bytes(safetensors.numpy.save(tensors))

    @classmethod
    def restore(cls, folder: Path) -> Self:
        phrases, runs = json.loads((folder / _TERM_FILE).read_bytes())
        tensors = safetensors.numpy.load_file(folder / _TENSOR_FILE)

        def weights(name: str) -> Weights:
            return Weights(*(tensors[f"{name}/{part}"] for part in Weights._fields))

        return cls(
            Vocabulary(phrases, tensors["idf/phrases"]),
            Vocabulary(runs, tensors["idf/runs"]),
            tensors["landmarks"],
            weights("weights"),
            weights("held_back") if "held_back/bias" in tensors else None,
        )


def likeness(vectors: Vectors, landmarks: Vectors) -> Float[np.ndarray, "sentences landmarks"]:
    cosines = vectors @ landmarks.T
    cosines -= 1
    cosines *= _GAMMA
    return np.exp(cosines, out=cosines)


def leanings(
    found: Terms, similar: Float[np.ndarray, "sentences landmarks"], weights: Weights
) -> Leanings:
    spelling = found.phrases @ weights.phrases + found.words @ (found.runs @ weights.runs)
    return weights.bias + spelling + similar @ weights.likeness
