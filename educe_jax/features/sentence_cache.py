"""Keeps sentence vectors between runs. It holds hashes of the sentences, and never their text."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float16

from educe_jax.errors import UserError
from educe_jax.files.cache import cache_dir

logger = logging.getLogger(__name__)

_FOLDER = "sentences-1"  # Renumber it when the same sentence and weights give another vector.


class SentenceCache:
    """One SQLite file for each encoder. Unless `writes`, it only reads, and needs no file."""

    def __init__(self, encoder: str, writes: bool) -> None:
        self._name, self.writes = f"{encoder}.sqlite", writes

    def fill(
        self, sentences: Sequence[str], vectors: Float16[np.ndarray, "sentences dimension"]
    ) -> Bool[np.ndarray, " sentences"]:
        """Copies the known vectors into their rows, and says which those are."""
        known = np.zeros(len(sentences), bool)
        with self._survived(), self._opened("rwc" if self.writes else "ro") as database:
            for row, sentence in enumerate(sentences):
                query = database.execute("SELECT vector FROM vectors WHERE key=?", [_key(sentence)])
                if found := query.fetchone():
                    vectors[row], known[row] = np.frombuffer(found[0], np.float16), True
        return known

    def store(
        self, sentences: Sequence[str], vectors: Float16[np.ndarray, "sentences dimension"]
    ) -> None:
        if self.writes:
            rows = zip(map(_key, sentences), map(np.ndarray.tobytes, vectors), strict=True)
            with self._survived(), self._opened("rwc") as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def _opened(self, mode: str) -> contextlib.closing[sqlite3.Connection]:
        path = cache_dir(_FOLDER) / self._name
        database = sqlite3.connect(f"{path.as_uri()}?mode={mode}", timeout=30, uri=True)
        if self.writes:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
        return contextlib.closing(database)

    @contextlib.contextmanager
    def _survived(self) -> Iterator[None]:
        """A cache that is missing, damaged or full costs only time."""
        try:
            yield
        except (sqlite3.Error, UserError) as error:
            if self.writes:
                logger.warning("Sentence vectors are not cached in %s: %s", self._name, error)
                self.writes = False


def _key(sentence: str) -> bytes:
    return hashlib.blake2b(sentence.encode(), digest_size=16).digest()
