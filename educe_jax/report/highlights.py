"""Cuts a text wherever an excerpt begins or ends, so that overlapping ones can be drawn."""

import itertools
from typing import NamedTuple

from educe_jax.runtime.explanations import Record, places_of

# Dark enough for white numerals, and light enough for a black terminal. They repeat after ten.
COLOURS = (
    *("#2f6fde", "#c9560c", "#17854a", "#cc3366", "#8455d6"),
    *("#0d8291", "#9a7200", "#b8399f", "#5f7f14", "#8d6748"),
)


class Piece(NamedTuple):
    """A stretch of text, with the concepts that cover it. None stands for a rationale's span."""

    text: str
    inside: tuple[int | None, ...] = ()
    opens: tuple[int | None, ...] = ()
    closes: tuple[int | None, ...] = ()
    is_marked: bool = False  # One of the words that matter most.


def colour(concept: int | None) -> str:
    return COLOURS[(concept or 0) % len(COLOURS)]


def present(record: Record) -> list[Record]:
    return [concept for concept in record.get("concepts", ()) if concept["present"]]


def pieces(text: str, record: Record) -> list[Piece]:
    """Joined, their texts are the text."""
    marks = [(m["start"], m["end"], m.get("id")) for m in places_of(record) if "start" in m]
    words = [(w["start"], w["end"]) for m in places_of(record) for w in m.get("marked", ())]
    edges = sorted({0, len(text), *(edge for mark in marks + words for edge in mark[:2])})
    result = []
    for left, right in itertools.pairwise(edges):
        over = [mark for mark in marks if mark[0] <= left and right <= mark[1]]
        result.append(
            Piece(
                text[left:right],
                inside=tuple(concept for _, _, concept in over),
                opens=tuple(concept for start, _, concept in over if start == left),
                closes=tuple(concept for _, end, concept in over if end == right),
                is_marked=any(start <= left and right <= end for start, end in words),
            )
        )
    return result
