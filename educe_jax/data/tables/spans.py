"""Reads the stretches that people marked in a text, as labelling tools export them."""

import ast
import json
from typing import Any

from educe_jax.errors import UserError

Ranges = list[tuple[int, int]]

NAME = "rationale"

_KEYS = (("start", "end"), ("start_offset", "end_offset"), ("startOffset", "endOffset"))


def read(cell: str, text: str, place: str) -> Ranges:
    """Half-open ranges of characters: `[start, end, ...]`, or objects with a start and an end."""
    if not cell.strip():
        return []
    try:
        try:
            value = json.loads(cell)
        except ValueError:
            value = ast.literal_eval(cell.strip())
        return [_located(text, *span) for span in _spans(value)]
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise UserError(
            f"{place}: {cell[:60]!r} does not mark stretches of the text ({error}). Expected "
            'such as [[4, 19]] or [{"start": 4, "end": 19}], counted in characters.'
        ) from None


def _spans(value: Any) -> list[tuple[int, int, Any]]:
    """Each with the words that it says it covers, if it says."""
    if isinstance(value, dict):
        for start, end in _KEYS:
            if start in value and end in value:
                return [(int(value[start]), int(value[end]), value.get("text"))]
        inner = (part for part in value.values() if isinstance(part, list | dict))
        return [span for part in inner if _holds_objects(part) for span in _spans(part)]
    if not isinstance(value, list | tuple):
        raise ValueError("it has no start and end")
    if len(value) in (2, 3) and all(type(end) is int for end in value[:2]):
        return [(value[0], value[1], None)]
    return [span for item in value for span in _spans(item)]


def _holds_objects(part: list | dict) -> bool:
    return isinstance(part, dict) or all(isinstance(item, dict | list) for item in part)


def _located(text: str, start: int, end: int, words: Any) -> tuple[int, int]:
    """Tools that run in a browser count an emoji as two. The words show whether this one did."""
    if isinstance(words, str) and text[start:end].split() != words.replace("\\n", " ").split():
        units = text.encode("utf-16-le")
        start, end = (len(units[: 2 * at].decode("utf-16-le", "ignore")) for at in (start, end))
        if text[start:end].split() != words.replace("\\n", " ").split():
            raise ValueError(f"the text does not have {words[:40]!r} there")
    if not 0 <= start < end <= len(text):
        raise ValueError(f"{start} to {end} is not within its {len(text)} characters")
    return start, end
