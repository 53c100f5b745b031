"""What the readers of the published formats have in common."""

import csv
import gzip
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from jaxtyping import UInt8

from educe_jax.data.examples import Annotation
from educe_jax.errors import UserError

Row = TypeVar("Row")


def parse_lines(path: Path, parse: Callable[[str], Row], layout: str) -> list[Row]:
    """Parses each line that is not blank. `layout` tells the user what a line should hold."""
    rows = []
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        rows.append(parse(line.decode().removeprefix("\ufeff").rstrip("\r\n")))
                except (ValueError, LookupError, TypeError, csv.Error):
                    # The line itself is never shown: Beer's hold the names of users.
                    raise UserError(
                        f"{path}, line {number}: expected {layout}, in UTF-8."
                    ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    if not rows:
        raise UserError(f"{path} is empty.")
    return rows


def one_hot(classes: Sequence[int], count: int) -> UInt8[np.ndarray, "examples labels"]:
    return np.eye(count, dtype=np.uint8)[list(classes)]


def join_tokens(
    tokens: Sequence[str], marks: Mapping[str, Iterable[Sequence[int]]]
) -> tuple[str, Annotation]:
    """Joins by single spaces, and turns half-open ranges of tokens into ranges of characters."""
    words = [" ".join(str.split(token)) for token in tokens]
    starts = [0]
    for word in words:
        starts.append(starts[-1] + len(word) + bool(word))  # A blank token takes up no room.

    def characters(first: int, stop: int) -> tuple[int, int]:
        if not 0 <= first <= stop <= len(words):
            raise ValueError("The range is outside the text.")
        return starts[first], starts[stop] - 1

    spans = {name: [characters(*pair) for pair in pairs] for name, pairs in marks.items()}
    return " ".join(filter(None, words)), {
        name: [(start, end) for start, end in pairs if start < end] for name, pairs in spans.items()
    }
