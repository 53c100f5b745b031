"""Words in context: each word's state in a pretrained encoder that has read its sentence.

No new run uses them. They serve the models, and the unfinished runs, of `--encoder=context`.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from jaxtyping import Float, Float16
from scipy import sparse

from educe_jax.config.defaults import CONTEXT_SIZE
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.features.words.vectors import NORM
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.encoder.encoding import progress_bar
from educe_jax.runtime.encoder.model import SentenceModel

Sentence = list[str]

_FILE = "context.safetensors"
_ENDS = frozenset(".!?。！？")
_LONGEST = 48  # Words. A sentence without an end is cut here.
_SENTENCES_AT_ONCE = 2_048


@dataclasses.dataclass(frozen=True, eq=False)
class Context:
    """States are kept as their principal components, since every running word has its own."""

    encoder: SentenceEncoder
    centre: Float[np.ndarray, " hidden"]
    axes: Float[np.ndarray, "hidden context"]

    @classmethod
    def fit(cls, encoder: SentenceEncoder, found: Sequence[Sentence]) -> Self:
        """Takes no labels. The components are scaled to the length of a word's own vector."""
        states = word_states(encoder, found[:: len(found) // _SENTENCES_AT_ONCE + 1])
        centre = states.mean(0)
        variances, axes = np.linalg.eigh((states - centre).T @ (states - centre) / len(states))
        scale = NORM / np.sqrt(max(variances[-CONTEXT_SIZE:].sum(), 1e-6))
        axes = scale * axes[:, ::-1][:, :CONTEXT_SIZE]
        return cls(encoder, centre, np.pad(axes, ((0, 0), (0, CONTEXT_SIZE - axes.shape[1]))))

    @classmethod
    def restore(cls, folder: Path, precision: str | None) -> Self:
        encoder = SentenceEncoder(SentenceModel.restore(folder), precision)
        return cls(encoder, **safetensors.numpy.load_file(folder / _FILE))

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        tensors = {"centre": self.centre, "axes": np.ascontiguousarray(self.axes)}
        (folder / _FILE).write_bytes(safetensors.numpy.save(tensors))

    def add_to(self, encoded: Encoded, found: Sequence[Sentence]) -> Encoded:
        """Gives each running word a row of its own: its vector, and then its context."""
        done = 0
        table = np.zeros((len(encoded.ids) + 1, encoded.table.shape[1] + CONTEXT_SIZE), np.float16)
        with progress_bar(len(found)) as bar:
            for start in range(0, len(found), _SENTENCES_AT_ONCE):
                chunk = found[start : start + _SENTENCES_AT_ONCE]
                context = self._components(chunk)
                words = slice(done, done + len(context))
                table[1:][words] = np.hstack([encoded.table[encoded.ids[words]], context])
                done = words.stop
                bar.update(len(chunk))
        return dataclasses.replace(encoded, table=table, ids=np.arange(1, done + 1, dtype=np.int32))

    def _components(self, found: Sequence[Sentence]) -> Float16[np.ndarray, "words context"]:
        # In float64, or the rounding would depend on how many words there are.
        centred = word_states(self.encoder, found).astype(float) - self.centre
        return (centred @ self.axes).astype(np.float16)


def sentences(encoded: Encoded, vocabulary: Sequence[str]) -> list[Sentence]:
    """The words that the model reads, so that an ignored word is no part of any context."""
    found: list[Sentence] = []
    ids = iter(encoded.ids.tolist())
    for length in encoded.lengths.tolist():
        found.append([])
        for word in (vocabulary[row - 1] for row in itertools.islice(ids, length)):
            has_ended = found[-1] and found[-1][-1] in _ENDS and word not in _ENDS
            if has_ended or len(found[-1]) == _LONGEST:
                found.append([])
            found[-1].append(word)
    return list(filter(None, found))


def word_states(
    encoder: SentenceEncoder, found: Sequence[Sentence]
) -> Float[np.ndarray, "words hidden"]:
    """The mean of each word's pieces in the last layer. It is zero for a word with none."""
    # The space marks the start of a word for byte-level tokenizers.
    spaced = [[" " + word for word in sentence] for sentence in found]
    encodings = encoder.model.tokenizer.encode_batch(spaced, is_pretokenized=True)
    _, states = encoder.states([pieces.ids for pieces in encodings], encoder.model.spec.layers)
    starts = [0, *itertools.accumulate(map(len, found))]
    owner = np.array(
        [
            -1 if word is None else start + word
            for start, encoding in zip(starts, encodings, strict=False)
            for word in encoding.word_ids
        ]
    )
    piece = np.flatnonzero(owner >= 0)
    shares = 1 / np.bincount(owner[piece])[owner[piece]].astype(np.float32)
    means = sparse.csr_array((shares, (owner[piece], piece)), (starts[-1], len(states)))
    return means @ states.astype(np.float32)
