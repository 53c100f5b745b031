"""The confidence below which an input goes to a person, so that the rest are right often enough."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from educe_jax.files.digests import digest
from educe_jax.tasks import Flags, PerExample

_FILE = "review.json"
_GRID = 1e6  # Thresholds are rounded down, since machines differ in a probability's last digits.


@dataclasses.dataclass(frozen=True, eq=False)
class Review:
    """How the model did on its held-out rows, from which any threshold follows.

    Attributes:
        confidence: Times its backing. Zero for an unfamiliar input, which always needs review.
        rows: The `fingerprint` of the inputs.
        threshold: None if no accuracy was asked for, or if it is out of reach.
    """

    confidence: PerExample
    is_right: Flags
    rows: str
    threshold: float | None = None

    def reaching(self, accuracy: float | None) -> Self:
        found = None if accuracy is None else threshold(self.confidence, self.is_right, accuracy)
        return dataclasses.replace(self, threshold=found)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(vars(self), default=np.ndarray.tolist))

    @classmethod
    def restore(cls, folder: Path) -> Self | None:
        if not (folder / _FILE).exists():
            return None
        saved = json.loads((folder / _FILE).read_bytes())
        return cls(**saved | {name: np.array(saved[name]) for name in ("confidence", "is_right")})


def threshold(confidence: PerExample, is_right: Flags, accuracy: float) -> float | None:
    """The lowest confidence from which on the answers reach `accuracy` with a margin.

    The margin is one standard error (Wilson's bound with z = 1). Without it, the threshold that
    just passes on these rows would fall short on new ones more often than not.
    """
    negated, level = np.unique(-np.floor(confidence * _GRID) / _GRID, return_inverse=True)
    count = np.cumsum(np.bincount(level))
    share = np.cumsum(np.bincount(level, is_right)) / count
    margin = np.sqrt(accuracy * (1 - accuracy) / count)
    passing = -negated[(share - margin >= accuracy) & (negated < 0)]
    return float(passing[-1]) if len(passing) else None


def is_automatic(confidence: PerExample, threshold: float | None) -> Flags:
    return confidence >= (np.inf if threshold is None else threshold)


def fingerprint(inputs: Sequence[str]) -> str:
    """Recognises the same inputs in any order."""
    return digest(np.frombuffer(ascii(sorted(inputs)).encode(), np.uint8))
