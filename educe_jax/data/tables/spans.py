"""Reads the stretches that people marked in a text, as labelling tools export them."""

import re
from collections.abc import Sequence
from typing import Any

from educe_jax.data.tables.cells import Place, is_withdrawn, parsed
from educe_jax.errors import UserError

Ranges = list[tuple[int, int]]

NAME = "rationale"
UNITS = ("characters", "utf16")  # Tools that run in a browser count an emoji as two.

_KEYS = (("start", "end"), ("start_offset", "end_offset"), ("startOffset", "endOffset"))


def read(
    cells: Sequence[str], texts: Sequence[str], place: Place, unit: str | None = None
) -> list[Ranges]:
    """Each text's half-open ranges of characters. The marks together show their `unit`."""
    readings, errors = [], []
    for tried in [unit] if unit else UNITS:
        rows: list[Ranges] = []
        try:
            for cell, text in zip(cells, texts, strict=True):
                rows.append([_located(text, tried, *span) for span in _spans(parsed(cell) or [])])
            readings.append(rows)
        except (ValueError, TypeError, RecursionError) as error:
            errors.append((len(rows), str(error)))
    if not readings:
        at, cause = max(errors)
        raise UserError(
            f"{place(at)}: {cells[at][:60]!r} does not mark stretches of the text ({cause}). "
            'Expected such as [[4, 19]] or [{"start": 4, "end": 19}], counted in characters.'
        )
    if not (differing := [at for at in range(len(cells)) if readings[0][at] != readings[-1][at]]):
        return readings[0]
    # People mark whole words, so the wrong unit cuts far more of them.
    cuts = [sum(_cuts(texts[at], *span) for at in differing for span in r[at]) for r in readings]
    if 3 * min(cuts) >= max(cuts):
        raise UserError(
            f"{place(differing[0])}: an emoji could count as one (--offset_unit=characters) or "
            "as two (--offset_unit=utf16), which shifts the marks. Pass one of the two."
        )
    return readings[cuts.index(min(cuts))]


def _spans(value: Any) -> list[tuple[int, int, Any]]:
    """Each with the words that it says it covers, if it says."""
    if isinstance(value, dict):
        if is_withdrawn(value):
            return []
        for start, end in _KEYS:
            if start in value and end in value:
                return [(_whole(value[start]), _whole(value[end]), value.get("text"))]
        inner = [part if isinstance(part, list) else [part] for part in value.values()]
        return _spans([item for part in inner for item in part if isinstance(item, dict | list)])
    if not isinstance(value, list | tuple):
        raise ValueError("it has no start and end")
    if len(value) in (2, 3) and all(re.fullmatch(r"\d+(\.0)?", str(end)) for end in value[:2]):
        return [(_whole(value[0]), _whole(value[1]), None)]
    return [span for item in value for span in _spans(item)]


def _whole(offset: Any) -> int:
    return int(str(offset).removesuffix(".0"))  # As pandas writes a column with gaps.


def _located(text: str, unit: str, start: int, end: int, words: Any) -> tuple[int, int]:
    units = text.encode("utf-16-le")
    if not 0 <= start < end <= (len(units) // 2 if unit == "utf16" else len(text)):
        raise ValueError(f"{start} to {end} is not within its {len(text)} characters")
    if unit == "utf16":
        start, end = (len(units[: 2 * at].decode("utf-16-le")) for at in (start, end))
    there, said = (str(one).replace("\\n", " ").split() for one in (text[start:end], words))
    if isinstance(words, str) and there != said:
        raise ValueError(f"the text does not have {words[:40]!r} there")
    return start, end


def _cuts(text: str, start: int, end: int) -> int:
    """How many of a mark's two ends lie within a word, or take in a space."""
    within = (re.fullmatch(r"\w\w", text[max(at - 1, 0) : at + 1]) for at in (start, end))
    return sum(map(bool, within)) + text[start].isspace() + text[end - 1].isspace()
