"""What the readers share whose units each go through a sentence encoder."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from educe_jax.runtime.encoder.encoding import Encoder, Vectors
from educe_jax.runtime.encoder.legibility import Legibility
from educe_jax.runtime.reader import Reader
from educe_jax.runtime.text.tokens import Tokenizer

_ROWS_AT_ONCE = 2_048


@dataclasses.dataclass(frozen=True, eq=False)
class EncoderReader(Reader):
    narrowest_batch = 4

    encoder: Encoder
    tokenizer: Tokenizer
    max_words: int
    centre: Float[np.ndarray, " dimension"]  # Of the training texts' units.

    def vectors(self, units: Sequence[str]) -> Vectors:
        return centred(self.encoder.encode(units), self.centre)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self.encoder.encode(texts)

    def remember(self, is_on: bool) -> None:
        self.encoder.remember(is_on)

    def warm_up(self) -> None:
        self.encoder.warm_up()

    @functools.cached_property
    def legibility(self) -> Legibility:
        return Legibility(self.encoder.model.tokenizer)


def centred(vectors: Vectors, centre: Float[np.ndarray, " dimension"]) -> Vectors:
    """Less the centre, and of unit length. In place and in parts, since there may be millions."""
    for part in np.array_split(vectors, len(vectors) // _ROWS_AT_ONCE + 1):
        moved = part - centre
        part[:] = moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-6)
    return vectors
