"""Texts as rows of a table of vectors, stored without padding."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Bool, Float, Int

Rows = Int[np.ndarray, " rows"]


@dataclasses.dataclass(frozen=True, eq=False)
class Encoded:
    """All texts' word ids, end to end. Row 0 of the table is zero: it pads, and blanks a word."""

    table: Float[np.ndarray, "vocabulary dimension"]
    ids: Int[np.ndarray, " words"]
    lengths: Int[np.ndarray, " texts"]
    cut: Bool[np.ndarray, " texts"]  # Whether the text went on past the length limit.

    def __len__(self) -> int:
        return len(self.lengths)

    @functools.cached_property
    def offsets(self) -> Int[np.ndarray, " texts"]:
        """Where each text begins in `ids`."""
        return np.cumsum(self.lengths) - self.lengths

    def text_of_word(self) -> Int[np.ndarray, " words"]:
        return np.repeat(np.arange(len(self)), self.lengths)

    def padded(self, rows: Int[np.ndarray, "..."], width: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids and lengths of these texts. Row -1 stands for an empty text."""
        lengths = np.where(rows >= 0, self.lengths[rows], 0).astype(np.int32)
        inside = np.arange(width) < lengths[..., None]
        ids = np.zeros(inside.shape, np.int32)
        ids[inside] = self.ids[(self.offsets[rows][..., None] + np.arange(width))[inside]]
        return ids, lengths

    def excerpts(self, rows: Rows, start: Rows | int, stop: Rows) -> "Encoded":
        """A text for each of `rows`, made of its words from start to stop."""
        lengths = stop - start
        shift = self.offsets[rows] + start - (np.cumsum(lengths) - lengths)
        ids = self.ids[np.repeat(shift, lengths) + np.arange(lengths.sum())]
        return dataclasses.replace(self, ids=ids, lengths=lengths, cut=self.cut[rows])

    def take(self, rows: Rows) -> "Encoded":
        return self.excerpts(rows, 0, self.lengths[rows])

    def shortened(self, limit: int) -> "Encoded":
        """Each text's first `limit` words."""
        if (self.lengths <= limit).all():
            return self
        short = self.excerpts(np.arange(len(self)), 0, np.minimum(self.lengths, limit))
        return dataclasses.replace(short, cut=self.cut | (self.lengths > limit))

    def keep(self, kept: Bool[np.ndarray, " words"]) -> "Encoded":
        """The same texts with the other words deleted."""
        lengths = np.bincount(self.text_of_word()[kept], minlength=len(self))
        return dataclasses.replace(self, ids=self.ids[kept], lengths=lengths)

    def means(self) -> Float[np.ndarray, "texts dimension"]:
        """The mean of each text's vectors; zero for an empty text."""
        means = np.zeros((len(self), self.table.shape[1]), np.float32)
        for text in np.flatnonzero(self.lengths):
            start = self.offsets[text]
            means[text] = self.table[self.ids[start : start + self.lengths[text]]].mean(0, "f")
        return means


def unit(vectors: Float[np.ndarray, "rows dimension"]) -> Float[np.ndarray, "rows dimension"]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
