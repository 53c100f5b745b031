"""Keeps sentence vectors between runs, under hashes of the sentences.

A vector gives much of its sentence away, so only the owner may read them.
"""

import contextlib
import hashlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float16

from educe_jax.errors import UserError
from educe_jax.files.cache import cache_dir

logger = logging.getLogger(__name__)

MAX_ENTRIES = 1_500_000  # About 1.3 GB of small encoders' vectors. The oldest go first.
_FOLDER = "sentences-2"  # Renumber it when the same sentence and weights give another vector.
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"

Vectors = Float16[np.ndarray, "sentences dimension"]


class SentenceCache:
    """One SQLite file for all encoders. If it is damaged, full or unwritable, that costs time."""

    def __init__(self, encoder: str, is_on: bool) -> None:
        self._encoder, self.is_on = encoder, is_on
        # Kept off the disk, vectors still serve their own run, which reads each text many times.
        self._in_memory: dict[str, np.ndarray] = {}

    def fill(self, sentences: Sequence[str], vectors: Vectors) -> Bool[np.ndarray, " sentences"]:
        """Copies the known vectors into their rows, and says which those are."""
        known = np.zeros(len(sentences), bool)
        if not self._is_on_disk():
            for row, sentence in enumerate(sentences):
                if sentence in self._in_memory:
                    vectors[row], known[row] = self._in_memory[sentence], True
            return known
        query = "SELECT CAST(vector AS BLOB), checksum FROM vectors WHERE key=?"
        with self._survived(), self._opened() as database:
            for row, key in enumerate(map(self._key, sentences)):
                vector, checksum = database.execute(query, [key]).fetchone() or (None, None)
                if vector and checksum == zlib.crc32(key + vector):
                    vectors[row], known[row] = np.frombuffer(vector, np.float16), True
        return known

    def store(self, sentences: Sequence[str], vectors: Vectors) -> None:
        if not self._is_on_disk():
            if self.is_on:
                self._in_memory.update(zip(sentences, vectors.copy(), strict=True))
            return
        pairs = zip(map(self._key, sentences), map(np.ndarray.tobytes, vectors), strict=True)
        rows = ((key, vector, zlib.crc32(key + vector)) for key, vector in pairs)
        trim = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"
        with self._survived(), self._opened() as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            database.execute(trim, [MAX_ENTRIES])

    def _is_on_disk(self) -> bool:
        return self.is_on and not os.environ.get("EDUCE_NO_VECTOR_CACHE")

    def _key(self, sentence: str) -> bytes:
        return hashlib.blake2b(f"{self._encoder} {sentence}".encode(), digest_size=16).digest()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = _private_file()
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
                database.execute(_TABLE)
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # Damaged, so the next run starts another.
                path.unlink(missing_ok=True)
            raise

    @contextlib.contextmanager
    def _survived(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError, UserError) as error:
            logger.warning("Sentence vectors are not cached in this run: %s", error)
            self.is_on = False


def _private_file() -> Path:
    """SQLite gives a new journal the mode of the database, but an old one may lie beside it."""
    path = cache_dir(_FOLDER, is_private=True) / "vectors.sqlite"
    path.touch(0o600)
    for file in path.parent.glob(f"{path.name}*"):
        with contextlib.suppress(FileNotFoundError):  # Another run's journal comes and goes.
            file.chmod(0o600)
    return path
