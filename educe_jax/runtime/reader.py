"""What every reader does: it turns raw inputs, texts or paths of photos, into rows of vectors."""

import abc
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Float

from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.text.tokens import Tokenizer

Ranges = list[tuple[int, int]]  # Half-open, in characters of the untouched text.
Place = dict[str, Any]  # An excerpt or a box, as a record has it.


class Reader(abc.ABC):
    """Its units are the words or excerpts of a text, or the regions of a photo."""

    narrowest_batch: ClassVar[int] = 64  # In units. Narrower ones are not worth compiling.
    tokenizer: Tokenizer

    @abc.abstractmethod
    def save(self, folder: Path) -> None: ...

    @abc.abstractmethod
    def encode(self, inputs: Sequence[str]) -> Encoded: ...

    def spans(self, inputs: Sequence[str]) -> list[Ranges]:
        """The range of each unit that `encode` keeps. A photo has none."""
        return [[] for _ in inputs]

    def places(self, inputs: Sequence[str], found: Concepts) -> Iterator[list[Place]]:
        """For each input, where each concept looked."""
        return map(excerpts, inputs, concept_ranges(self.spans(inputs), found))

    def embed(self, texts: Sequence[str]) -> Float[np.ndarray, "texts dimension"]:
        """A pretrained vector for each short text, to compare meanings by."""
        return self.pretrained(self.encode(texts)).means()

    def pretrained(self, encoded: Encoded) -> Encoded:
        """The same inputs, without any part of their vectors that was fitted to the labels."""
        return encoded

    def alone(self, encoded: Encoded) -> Encoded:
        """The same inputs, without any part of a unit's vector that tells of its neighbours."""
        return encoded

    def without_validation(self) -> Self:
        """The reader as it was before it learnt from the validation rows, if it did."""
        return self

    def remember(self, is_on: bool) -> None:  # noqa: B027  Most readers keep nothing.
        """Starts or stops whatever serves only training and editing, such as filling a cache."""

    def warm_up(self) -> None:  # noqa: B027  Most readers compile nothing.
        """Compiles whatever a first input would wait for."""


def concept_ranges(spans: Sequence[Ranges], concepts: Concepts) -> list[Ranges]:
    """Each text's range for each concept, given the ranges of its units."""
    return [
        [
            (units[first][0], units[last - 1][1]) if last > first else (0, 0)
            for first, last in zip(start, stop, strict=True)
        ]
        for units, start, stop in zip(
            spans, concepts.start.tolist(), concepts.stop.tolist(), strict=True
        )
    ]


def excerpts(text: str, ranges: Ranges) -> list[Place]:
    return [{"excerpt": text[start:end], "start": start, "end": end} for start, end in ranges]
