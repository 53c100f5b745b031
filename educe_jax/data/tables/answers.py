"""Keeps what annotators submitted: nothing cancelled or unfinished, and one question's answers."""

import json
from collections.abc import Sequence
from typing import Any

from educe_jax.data.tables.cells import is_withdrawn, parsed
from educe_jax.errors import UserError

_SIGNS = {"result", "was_cancelled", "status"}  # Keys of an annotator's answer.


def submitted(cells: list[str], statuses: Sequence[str], question: str | None) -> list[str]:
    """The cells without other answers. One that has none left is blank, as if never annotated.

    `statuses` holds a list for each cell, where they have a column of their own.
    """
    if not any(statuses) and not any("{" in cell for cell in cells):
        return cells
    rows = [_answers(cell, status) for cell, status in zip(cells, statuses, strict=True)]
    if not any(_SIGNS & answer.keys() for row in rows for answer in row):
        return cells
    rows = [[answer for answer in row if not is_withdrawn(answer)] for row in rows]
    asked = sorted({name for row in rows for answer in row for name in _choices(answer)})
    if question not in asked if question else len(asked) > 1:
        raise UserError(f"The annotations answer the questions {asked}. Set --question to one.")
    # Where there are only spans, they stay, for the error that names --rationale_column.
    for answer in (answer for row in rows for answer in row if asked and "result" in answer):
        answer["result"] = _choices(answer).get(question or asked[0], [])
    return [json.dumps(row, ensure_ascii=False, default=str) if row else "" for row in rows]


def accepted(cells: list[str], verdicts: list[str]) -> tuple[list[str], list[bool]]:
    """The cells and which to skip, by Prodigy's verdicts. Rejecting the only label is an answer."""
    if not set(verdicts) <= {"accept", "reject", "ignore", ""}:
        return cells, [False] * len(cells)
    if len(set(cells)) == 1 and cells[0] and isinstance(parsed(cells[0]), str):
        cells = [f"not {cells[0]}" if one == "reject" else cells[0] for one in verdicts]
    elif cells != verdicts:
        return cells, [one in ("reject", "ignore") for one in verdicts]
    return cells, [one == "ignore" for one in verdicts]


def _answers(cell: str, status: str) -> list[dict[str, Any]]:
    values = _listed(cell)
    if status and len(states := _listed(status)) == len(values):
        return [{"value": one, "status": state} for one, state in zip(values, states, strict=True)]
    return [one if isinstance(one, dict) else {"value": one} for one in values]


def _listed(cell: str) -> list[Any]:
    value = parsed(cell)
    return value if isinstance(value, list) else [value] if value else []


def _choices(answer: dict[str, Any]) -> dict[str, list[Any]]:
    """Label Studio's results by question, without spans, relations and written comments."""
    found: dict[str, list[Any]] = {}
    for result in answer["result"] if isinstance(answer.get("result"), list) else ():
        value = result.get("value") if isinstance(result, dict) else None
        if isinstance(value, dict) and not {"start", "text"} & value.keys():
            found.setdefault(str(result.get("from_name")), []).append(value)
    return found
