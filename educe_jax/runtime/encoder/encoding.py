"""What the JAX encoder and the exported one share: cutting into pieces, and the cache."""

import abc
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float16
from tqdm import tqdm

from educe_jax.runtime.encoder.cache import SentenceCache
from educe_jax.runtime.encoder.model import SentenceModel

Vectors = Float16[np.ndarray, "sentences dimension"]
Pieces = list[int]

_SENTENCES_AT_ONCE = 4096


class Encoder(abc.ABC):
    """A sentence's vector is the same in any company, to the last bit."""

    is_export = False

    def __init__(self, model: SentenceModel, precision: str, cache: SentenceCache) -> None:
        self.model, self.precision, self._cache = model, precision, cache
        self.dimension: int = model.tensors["table"][:, : model.usage.dimension].shape[1]

    @abc.abstractmethod
    def warm_up(self) -> None:
        """Does whatever would make a later call wait."""

    @abc.abstractmethod
    def _run(self, pieces: list[Pieces]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Some rows and their vectors at a time, until all are done."""

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def encode(self, sentences: Sequence[str]) -> Vectors:
        """The pretrained model's vectors, even if some layers have been tuned."""
        return self.encode_both(sentences)[:, : self.dimension]

    def encode_both(self, sentences: Sequence[str]) -> Vectors:
        """Each frozen vector, followed by the tuned one if there are tuned layers."""
        row_of = {sentence: row for row, sentence in enumerate(dict.fromkeys(sentences))}
        distinct, size = list(row_of), self.dimension * (2 if self.model.tuned_layers else 1)
        vectors = np.empty((len(distinct), size), np.float16)
        missing = np.flatnonzero(~self._cache.fill(distinct, vectors))
        with progress_bar(len(missing)) as bar:
            for start in range(0, len(missing), _SENTENCES_AT_ONCE):
                rows = missing[start : start + _SENTENCES_AT_ONCE]
                chunk = [distinct[row] for row in rows]
                for done, computed in self._run(self.pieces_of(chunk)):
                    vectors[rows[done]] = computed
                    bar.update(len(done))
                self.store(chunk, vectors[rows])
        return vectors[[row_of[sentence] for sentence in sentences]]

    def pieces_of(self, sentences: Sequence[str]) -> list[Pieces]:
        return [encoding.ids for encoding in self._encodings(sentences)]

    def store(self, sentences: Sequence[str], vectors: Vectors) -> None:
        """Keeps what `encode_both` gives for these sentences, if the cache is on."""
        self._cache.store(sentences, vectors)

    def overflows(self, sentences: Sequence[str]) -> Bool[np.ndarray, " sentences"]:
        """Which sentences run past the encoder's length limit, where it stops reading."""
        # A piece is at least a byte, so most need not be cut into pieces to tell.
        room = self.model.max_pieces - len(self.model.usage.prompt.encode()) - 3
        rows = [row for row, sentence in enumerate(sentences) if len(sentence.encode()) > room]
        found = np.zeros(len(sentences), bool)
        found[rows] = [bool(e.overflowing) for e in self._encodings([sentences[r] for r in rows])]
        return found

    @property
    def remembers(self) -> bool:
        return self._cache.is_on

    def remember(self, is_on: bool) -> None:
        """A model in use would fill the disk with sentences that it never meets again."""
        self._cache.is_on = is_on

    def _encodings(self, sentences: Sequence[str]) -> list[Any]:
        texts = [self.model.usage.prompt + sentence for sentence in sentences]
        texts = [text.lower() for text in texts] if self.model.spec.lower_case else texts
        return list(self.model.tokenizer.encode_batch_fast(texts))

    @functools.cached_property
    def unpooled(self) -> int:
        """How many pieces at the start belong to a prompt that the pooling leaves out."""
        usage = self.model.usage
        return 0 if usage.pools_prompt or not usage.prompt else len(self.pieces_of([""])[0]) - 1


def progress_bar(sentences: int) -> tqdm:
    return tqdm(None, "Encoding sentences", sentences, False, delay=3, disable=None)
