"""Short fingerprints, by which a run recognises its data."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np


def digest(*arrays: np.ndarray) -> str:
    summary = hashlib.sha256()
    for values in arrays:
        summary.update(np.ascontiguousarray(values).view(np.uint8).data)
    return summary.hexdigest()[:16]


def digest_of_texts(texts: Iterable[str]) -> np.ndarray:
    """As bytes, for `digest` to join with other arrays."""
    summary = hashlib.sha256()
    for text in texts:
        summary.update(ascii(text).encode())
    return np.frombuffer(summary.digest(), np.uint8)


def digest_of_file(path: Path) -> str:
    """The whole SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
