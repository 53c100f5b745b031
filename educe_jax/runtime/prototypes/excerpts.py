"""Cuts a text into the excerpts that are read alone: clauses, or passages of whole sentences."""

import enum
from collections.abc import Callable, Iterator, Sequence

import regex

from educe_jax.runtime.prototypes import clauses, formulas
from educe_jax.runtime.text import splitting
from educe_jax.runtime.text.normalising import Normalised
from educe_jax.runtime.text.splitting import Piece

PASSAGE_WORDS = 60
_READABLE = regex.compile(r"[\p{L}\p{Extended_Pictographic}]")


class Cutting(enum.StrEnum):
    SENTENCES = enum.auto()
    STATEMENTS = enum.auto()  # The coarser clauses of a model of format 3.
    CLAUSES = enum.auto()
    PASSAGES = enum.auto()


_CUTTERS = {
    Cutting.STATEMENTS: (clauses.statements,),
    Cutting.CLAUSES: (clauses.run_ons, clauses.statements, clauses.remarks, clauses.trimmed),
}


def split(
    clean: Normalised,
    cutting: Cutting,
    max_words: int,
    language_of: Callable[[str], str],
    stock: tuple[str, ...] = (),
) -> tuple[list[Piece], bool]:
    """A text's excerpts, and whether any were left unread. `stock` lists the formulas."""
    is_formula = formulas.matcher(stock)
    cutters = _CUTTERS.get(cutting, ())
    pieces, is_cut = splitting.split(clean, max_words, language_of, cutters, is_formula)
    if cutting is Cutting.PASSAGES:
        runs = (_without_ends(run, is_formula) for run in _passages(clean, pieces))
        pieces = [_joined(clean, run) for run in runs if run]
    if cutting is not Cutting.SENTENCES:
        pieces = [piece for piece in pieces if _READABLE.search(piece.text)]
    return [piece for piece in pieces if not is_formula(piece.text)], is_cut


def _passages(clean: Normalised, sentences: Sequence[Piece]) -> Iterator[list[Piece]]:
    """One ends with its paragraph, or once it is long enough.

    It does not look ahead, so deleting a passage leaves the others as they are.
    """
    run, words = list[Piece](), 0
    for sentence in sentences:
        is_new_paragraph = run and clean.text.count("\n", run[-1].clean[1], sentence.clean[0]) > 1
        if is_new_paragraph or words >= PASSAGE_WORDS:
            yield run
            run, words = [], 0
        run.append(sentence)
        words += splitting.count_words(sentence.text)
    yield run


def _without_ends(run: list[Piece], is_formula: Callable[[str], object]) -> list[Piece]:
    kept = [at for at, sentence in enumerate(run) if not is_formula(sentence.text)]
    return run[kept[0] : kept[-1] + 1] if kept else []


def _joined(clean: Normalised, run: Sequence[Piece]) -> Piece:
    return splitting.piece(clean, run[0].clean[0], run[-1].clean[1])
