"""Cuts a text wherever an excerpt begins or ends, so that overlapping ones can be drawn."""

import itertools
from typing import NamedTuple

from educe_jax.prediction.explanations import Record

# Dark enough for white numerals, and light enough for a black terminal. They repeat after ten.
COLOURS = (
    *("#2f6fde", "#c9560c", "#17854a", "#cc3366", "#8455d6"),
    *("#0d8291", "#9a7200", "#b8399f", "#5f7f14", "#8d6748"),
)
_LONG_TEXT = 1200  # Characters.
_CONTEXT = 90


class Piece(NamedTuple):
    """A stretch of text, with the concepts that cover it. None stands for a rationale's span."""

    text: str
    inside: tuple[int | None, ...] = ()
    opens: tuple[int | None, ...] = ()
    closes: tuple[int | None, ...] = ()
    omitted: bool = False


def colour(concept: int | None) -> str:
    return COLOURS[(concept or 0) % len(COLOURS)]


def present(record: Record) -> list[Record]:
    return [concept for concept in record.get("concepts", ()) if concept["present"]]


def grounds(record: Record) -> list[Record]:
    """The places that led to the prediction. A concept that was forced on has none."""
    found = [c for c in present(record) if c["id"] not in record.get("forced", ())]
    return record.get("spans", found)


def pieces(text: str, record: Record) -> list[Piece]:
    """Joined, their texts are the text."""
    marks = [(m["start"], m["end"], m.get("id")) for m in grounds(record) if "start" in m]
    edges = sorted({0, len(text), *(edge for mark in marks for edge in mark[:2])})
    result = []
    for left, right in itertools.pairwise(edges):
        over = [mark for mark in marks if mark[0] <= left and right <= mark[1]]
        result.append(
            Piece(
                text[left:right],
                inside=tuple(concept for _, _, concept in over),
                opens=tuple(concept for start, _, concept in over if start == left),
                closes=tuple(concept for _, end, concept in over if end == right),
            )
        )
    return result


def abridged(whole: list[Piece]) -> list[Piece]:
    """A long text without the middle of each long stretch that nothing highlights."""
    if sum(len(piece.text) for piece in whole) <= _LONG_TEXT:
        return whole
    context = max(_CONTEXT, _LONG_TEXT // (2 * len(whole)))
    return [part for piece in whole for part in _without_middle(piece, context)]


def _without_middle(piece: Piece, context: int) -> list[Piece]:
    text = piece.text
    if piece.inside or len(text) < 3 * context:
        return [piece]
    # Cuts at a space where there is one nearby; some scripts have none.
    head = text.rfind(" ", context // 2, context) + 1 or context
    tail = max(text.find(" ", -context, -context // 2), len(text) - context)
    gap = Piece(f"[… {tail - head:,} characters …]", omitted=True)
    return [Piece(text[:head]), gap, Piece(text[tail:])]
