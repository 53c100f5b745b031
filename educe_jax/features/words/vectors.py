"""Fixed word vectors, from a Hugging Face model's token table or from a file of words."""

import dataclasses
import functools
import hashlib
import itertools
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401  Lets NumPy hold the bfloat16 tables of some models.
import numpy as np
import safetensors
import safetensors.numpy
import tokenizers
from jaxtyping import Bool, Float
from scipy import sparse

from educe_jax.errors import UserError
from educe_jax.features.words import vector_files
from educe_jax.files import hub, paths

# Tables are scaled to GloVe's typical length, so that one learning rate suits them all.
NORM = 6.5
_TABLE_FILE, _SPELLING_FILE = "vectors.safetensors", "spelling.json"
_TABLE_NAMES = (
    "word_embeddings.weight",
    "tok_embeddings.weight",
    "wte.weight",
    "embed_tokens.weight",
    "shared.weight",
    "embeddings",
)

Table = Float[np.ndarray, "words dimension"]
Covered = Bool[np.ndarray, " words"]


@dataclasses.dataclass(frozen=True, eq=False)
class PieceVectors:
    """A word's vector is the mean of its pieces' in a pretrained model's token table.

    Words come in lower case, but a cased table may know only "Paris" or "NASA". With
    `tries_capitals`, a word is read in whichever spelling takes the fewest pieces.
    """

    table: Table
    tokenizer: tokenizers.Tokenizer
    tries_capitals: bool = False

    @property
    def dimension(self) -> int:
        return self.table.shape[1]

    def lookup(self, words: Sequence[str]) -> tuple[Table, Covered]:
        """Each word's vector, and whether the table knows more of it than its letters."""
        spellings = (str, str.capitalize, str.upper) if self.tries_capitals else (str,)
        tried = zip(*(self._pieces(map(spell, words)) for spell in spellings), strict=True)
        encoded = [min(options, key=self._roughness) for options in tried]
        pieces = [[piece for piece in word if piece not in self._special] for word in encoded]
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
        (folder / _SPELLING_FILE).write_text(json.dumps({"tries_capitals": self.tries_capitals}))

    def _pieces(self, words: Iterable[str]) -> list[list[int]]:
        # The space marks the start of a word for byte-level tokenizers.
        spaced = [" " + word for word in words]
        return [w.ids for w in self.tokenizer.encode_batch_fast(spaced, add_special_tokens=False)]

    def _roughness(self, pieces: list[int]) -> tuple[bool, int]:
        return not self._special.isdisjoint(pieces), len(pieces)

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

    @classmethod
    def scaled(cls, table: Table, words: Sequence[str]) -> "ListedVectors":
        return _listed(_scaled(table), words)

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


def load_vectors(
    source: str, training_words: Collection[str], tries_capitals: bool = True
) -> WordVectors:
    """Reads `--vectors`. Of a large file, keeps the training words and a capped number more."""
    if vector_files.holder(paths.expanded(source)).is_file():
        vectors = vector_files.read_vectors(paths.expanded(source), training_words)
        return ListedVectors.scaled(np.stack(list(vectors.values())), list(vectors))
    if source.lower().endswith((".txt", ".vec", ".bin", ".gz", ".zip")):
        raise UserError(f"--vectors: there is no file {source}.")
    tokenizer = _tokenizer(hub.fetch(source, "tokenizer.json"))
    is_cased = tokenizer.encode("The").ids != tokenizer.encode("the").ids
    return PieceVectors(_scaled(_token_table(source)), tokenizer, tries_capitals and is_cased)


def restore_vectors(folder: Path) -> WordVectors:
    """The inverse of `save`."""
    table = safetensors.numpy.load_file(folder / _TABLE_FILE)["table"]
    if (folder / "tokenizer.json").exists():
        note = folder / _SPELLING_FILE  # Format 1 has none.
        spelling = json.loads(note.read_bytes()) if note.exists() else {}
        return PieceVectors(table, _tokenizer(folder / "tokenizer.json"), **spelling)
    return _listed(table, json.loads((folder / "words.json").read_bytes()))


def spelling_vector(word: str, dimension: int) -> Float[np.ndarray, " dimension"]:
    """A pseudo-random vector of the usual length, the same on every machine."""
    vector = np.frombuffer(hashlib.shake_128(word.encode()).digest(dimension), np.uint8) - 127.5
    return vector * NORM / np.linalg.norm(vector)


def _token_table(source: str) -> Table:
    for path in hub.weight_files(source, _TABLE_NAMES):
        try:
            with safetensors.safe_open(path, "numpy") as tensors:
                for name in tensors.keys():  # noqa: SIM118  It is not a dict.
                    if name.endswith(_TABLE_NAMES):
                        return tensors.get_tensor(name).astype(np.float32)
        except safetensors.SafetensorError as error:
            raise UserError(f"--vectors: {path} is damaged: {error}") from error
    raise UserError(f"--vectors: {source} has no token table (a tensor named *{_TABLE_NAMES[0]}).")


def _scaled(table: Table) -> Table:
    return (table * (NORM / (np.linalg.norm(table, axis=1).mean() or 1))).astype(np.float16)


def _tokenizer(path: Path) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.Tokenizer.from_buffer(path.read_bytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _listed(table: Table, words: Sequence[str]) -> ListedVectors:
    return ListedVectors(table, {word: row for row, word in enumerate(words)})
