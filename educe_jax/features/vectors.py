"""Fixed word vectors, from a Hugging Face model's token table or from a file of words."""

import dataclasses
import functools
import hashlib
import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401  Lets NumPy hold the bfloat16 tables of some models.
import numpy as np
import safetensors
import safetensors.numpy
import tokenizers
from jaxtyping import Bool, Float
from scipy import sparse

from educe_jax.errors import UserError
from educe_jax.features.vector_files import read_vectors
from educe_jax.files import hub

# Tables are scaled to GloVe's typical length, so that one learning rate suits them all.
NORM = 6.5
_TABLE_FILE = "vectors.safetensors"
_TABLE_NAMES = (
    "word_embeddings.weight",
    "wte.weight",
    "embed_tokens.weight",
    "shared.weight",
    "embeddings",
)

Table = Float[np.ndarray, "words dimension"]
Covered = Bool[np.ndarray, " words"]


@dataclasses.dataclass(frozen=True, eq=False)
class PieceVectors:
    """A word's vector is the mean of its pieces' in a pretrained model's token table."""

    table: Table
    tokenizer: tokenizers.Tokenizer

    @property
    def dimension(self) -> int:
        return self.table.shape[1]

    def lookup(self, words: Sequence[str]) -> tuple[Table, Covered]:
        """Each word's vector, and whether the table knows more of it than its letters."""
        # The space marks the start of a word for byte-level tokenizers.
        encoded = self.tokenizer.encode_batch_fast(
            [" " + word for word in words], add_special_tokens=False
        )
        pieces = [[piece for piece in word.ids if piece not in self._special] for word in encoded]
        counts = np.array([len(word) for word in pieces])
        used, columns = np.unique(np.fromiter(itertools.chain(*pieces), int), return_inverse=True)
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        means = sparse.csr_array(
            (weights, columns, np.r_[0, counts.cumsum()]), (len(words), len(used))
        )
        vectors = means @ self.table[used].astype(np.float32)
        # Emoji and accents that the tokenizer drops must still tell words apart.
        for row, word in enumerate(words):
            if not 0 < counts[row] == len(encoded[row]) or self._is_altered(word):
                vectors[row] += spelling_vector(word, self.table.shape[1]) * (
                    0.3 if counts[row] else 1
                )
        # Even a single character may take two pieces, one of them the mark of a word's start.
        return vectors, (counts > 0) & (counts <= [max(len(word) // 2 + 1, 2) for word in words])

    def save(self, folder: Path) -> None:
        (folder / _TABLE_FILE).write_bytes(safetensors.numpy.save({"table": self.table}))
        (folder / "tokenizer.json").write_bytes(self.tokenizer.to_str().encode())

    @functools.cached_property
    def _special(self) -> frozenset[int]:
        added = self.tokenizer.get_added_tokens_decoder()
        return frozenset(piece for piece, token in added.items() if token.special)

    def _is_altered(self, word: str) -> bool:
        normalizer = self.tokenizer.normalizer
        return (
            not word.isascii() and normalizer is not None and normalizer.normalize_str(word) != word
        )


@dataclasses.dataclass(frozen=True, eq=False)
class ListedVectors:
    """A vector per listed word. Any other word gets a short one made from its spelling."""

    table: Table
    rows: Mapping[str, int]

    @property
    def dimension(self) -> int:
        return self.table.shape[1]

    def lookup(self, words: Sequence[str]) -> tuple[Table, Covered]:
        rows = np.array([self.rows.get(word, -1) for word in words], int)
        vectors = self.table[rows]
        for missing in np.flatnonzero(rows < 0).tolist():
            vectors[missing] = 0.3 * spelling_vector(words[missing], self.table.shape[1])
        return vectors, rows >= 0

    def save(self, folder: Path) -> None:
        (folder / _TABLE_FILE).write_bytes(safetensors.numpy.save({"table": self.table}))
        (folder / "words.json").write_text(json.dumps(list(self.rows)))


WordVectors = PieceVectors | ListedVectors


def load_vectors(source: str, training_words: Collection[str]) -> WordVectors:
    """Reads `--vectors`. Of a large file, keeps the training words and a capped number more."""
    if Path(source).is_file():
        vectors = read_vectors(Path(source), training_words)
        return _listed(_scaled(np.stack(list(vectors.values()))), list(vectors))
    if source.lower().endswith((".txt", ".vec", ".bin", ".gz")):
        raise UserError(f"--vectors: there is no file {source}.")
    definition = hub.fetch(source, "tokenizer.json").read_bytes()
    return _pieces(_scaled(_token_table(hub.fetch(source, "model.safetensors"))), definition)


def restore_vectors(folder: Path) -> WordVectors:
    """The inverse of `save`."""
    table = safetensors.numpy.load_file(folder / _TABLE_FILE)["table"]
    if (folder / "tokenizer.json").exists():
        return _pieces(table, (folder / "tokenizer.json").read_bytes())
    return _listed(table, json.loads((folder / "words.json").read_bytes()))


def spelling_vector(word: str, dimension: int) -> Float[np.ndarray, " dimension"]:
    """A pseudo-random vector of the usual length, the same on every machine."""
    vector = np.frombuffer(hashlib.shake_128(word.encode()).digest(dimension), np.uint8) - 127.5
    return vector * NORM / np.linalg.norm(vector)


def _token_table(path: Path) -> Table:
    try:
        with safetensors.safe_open(path, "numpy") as tensors:
            for name in tensors.keys():  # noqa: SIM118  It is not a dict.
                if name.endswith(_TABLE_NAMES):
                    return tensors.get_tensor(name).astype(np.float32)
    except safetensors.SafetensorError as error:
        raise UserError(f"--vectors: {path} is damaged: {error}") from error
    raise UserError(f"--vectors: {path} has no token table (a tensor named *{_TABLE_NAMES[0]}).")


def _scaled(table: Table) -> Table:
    return (table * (NORM / (np.linalg.norm(table, axis=1).mean() or 1))).astype(np.float16)


def _pieces(table: Table, definition: bytes) -> PieceVectors:
    tokenizer = tokenizers.Tokenizer.from_buffer(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return PieceVectors(table, tokenizer)


def _listed(table: Table, words: Sequence[str]) -> ListedVectors:
    return ListedVectors(table, {word: row for row, word in enumerate(words)})
