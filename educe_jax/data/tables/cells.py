"""Reads a label cell by its shape: a name, a list, an object or a one-hot list.

A cell that begins like JSON and is not read is an error, so that no scrap of it becomes a class.
"""

import ast
import collections
import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from educe_jax.data.tables.columns import fold
from educe_jax.errors import UserError

Place = Callable[[int], str]  # Says where the cell at an index stands, for messages.

SEPARATORS = ",;|#"

_ITEM = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?|True|False"""
_SPACED_LIST = re.compile(rf"\[[\s,]*(({_ITEM})[\s,]*)*+\]")  # As NumPy prints one.
_BARE_LIST = re.compile(r"""\[([^\[\]{}"]*)\]""")
_LIKE_JSON = re.compile(r"""\{\s*["'}]|\[\s*["'\[{]""")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "x", "✓", "wahr", "ja"), True),
    **dict.fromkeys(("false", "no", "n", "", "none", "falsch", "nein"), False),
}
# The keys under which an object holds its answer, beside such things as ids and times.
_ANSWER_KEYS = (
    *("choices", "labels", "label", "taxonomy", "cats", "accept", "rating", "number"),
    *("value", "values", "result", "responses", "class", "category", "name"),
)


class Column(NamedTuple):
    """Each row's names, and what the cells were: "names", "lists", "flags" or "one-hot lists"."""

    rows: list[list[str]]
    shape: str


def flag(cell: Any) -> bool | None:
    """Whether a cell says yes or no. None if it says something else."""
    word = fold(str(cell))
    with contextlib.suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(word))  # Such as 1.0, or NumPy's 1.000e+00.
    return _FLAGS.get(word)


def read(
    cells: Sequence[str], place: Place, separator: str | None = None, are_lists: bool = False
) -> Column:
    """With a `separator`, a plain name is split at it, unless a list has it as one name."""
    distinct = {cell: at for at, cell in reversed(list(enumerate(cells)))}  # Its first index.
    has_bare_lists = any(_BARE_LIST.fullmatch(cell.strip()) and "," in cell for cell in distinct)
    # "[spam]" is a name, unless other cells show that brackets make lists here.
    unwraps = has_bare_lists or are_lists or "[]" in distinct
    values = {cell: parsed(cell, unwraps) for cell in distinct}
    structured = [value for value in values.values() if not isinstance(value, str)]
    if _are_one_hot(structured) and len(structured) == sum(map(bool, map(str.strip, distinct))):
        rows = [[str(at) for at, one in enumerate(values[cell]) if flag(one)] for cell in cells]
        return Column(rows, "one-hot lists")
    names = {cell: names_in(value, place(distinct[cell])) for cell, value in values.items()}
    listed = {n for cell, one in values.items() if not isinstance(one, str) for n in names[cell]}
    for cell, value in values.items():
        if separator and isinstance(value, str) and value not in listed:
            names[cell] = [name.strip() for name in split(value, separator)]
    shape = "flags" if any(map(_is_flags, structured)) else "lists" if structured else "names"
    return Column([[name for name in names[cell] if fold(name)] for cell in cells], shape)


def names_in(value: Any, place: str) -> list[str]:
    try:
        return [name.strip() for name in _names(value)]
    except ValueError as error:
        raise UserError(f"{place}: cannot tell the labels in {value!s:.80}: {error}.") from None


def split(cell: str, separator: str | None) -> list[str]:
    """A # that ends a word, as in C#, or begins one, as in #news, separates nothing."""
    return re.split(r"(?<=\S)#(?=[^\s#])", cell) if separator == "#" else cell.split(separator)


def likely_separators(cells: Sequence[str]) -> list[str]:
    """Those that stand in plain cells; # only if it joins names that also stand elsewhere."""
    values = [parsed(cell, True) for cell in set(cells)]
    if any(isinstance(value, dict) and "choices" in value for value in values):
        return []  # Several choices make an object here, so a plain cell is one choice.
    plain = [value for value in values if isinstance(value, str)]
    found = [mark for mark in SEPARATORS[:-1] if any(mark in cell for cell in plain)]
    return found or ["#"] * bool(joined_cells(plain, "#"))


def joined_cells(cells: Sequence[str], separator: str) -> list[str]:
    """The cells that hold several names, one of which stands in another cell too."""
    pieces = {cell: set(map(fold, split(cell, separator))) for cell in cells}
    cells_with = collections.Counter(piece for names in pieces.values() for piece in names)
    shared = {piece for piece, count in cells_with.items() if count > 1}
    return [cell for cell, names in pieces.items() if len(names) > 1 and names & shared]


def is_withdrawn(answer: dict[str, Any]) -> bool:
    return bool(answer.get("was_cancelled")) or answer.get("status") in ("discarded", "draft")


def parsed(cell: str, unwraps: bool = False) -> Any:
    """A list or a dict, as JSON or Python writes one, or else the cell itself."""
    if not (cell := cell.strip()).startswith(("[", "{", "(")):
        return cell
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        if _SPACED_LIST.fullmatch(cell) and "\\/" not in cell and "\\ud" not in cell:
            items = re.findall(_ITEM, cell)
            return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    # NumPy, and so pandas, prints a list of objects with no commas between them.
    for parse in (json.loads, lambda text: ast.literal_eval(text.replace("}\n {", "}, {"))):
        with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(cell), list | dict | tuple | set):
                return value if isinstance(value, dict) else list(value)
    bare = _BARE_LIST.fullmatch(cell)
    return bare[1].split(",") if bare and unwraps and not _LIKE_JSON.match(cell) else cell


def _names(value: Any) -> list[str]:
    is_triple = isinstance(value, list) and list(map(type, value)) == [int, int, str]
    if is_triple or (isinstance(value, dict) and {"start", "end"} <= value.keys()):
        raise ValueError("it marks a stretch of the text, which suits --rationale_column")
    if isinstance(value, list):
        return [name for item in value for name in _names(item)]
    if isinstance(value, dict):
        return [] if is_withdrawn(value) else _names_in_object(value)
    if isinstance(value, str) and _LIKE_JSON.match(value):
        raise ValueError("it begins like JSON, but is cut short or damaged")
    return [] if value is None else [value if isinstance(value, str) else json.dumps(value)]


def _names_in_object(value: dict[str, Any]) -> list[str]:
    if _is_flags(value):
        return [str(key) for key, one in value.items() if flag(one)]
    for key in _ANSWER_KEYS:
        if key in value:
            paths = value[key] if key == "taxonomy" else None
            return [" > ".join(path) for path in paths] if paths else _names(value[key])
    if len(value) == 1 and isinstance(only := next(iter(value.values())), list | dict):
        return _names(only)
    raise ValueError('an object must give each label a 0 or a 1, or list them under "labels"')


def _is_flags(value: Any) -> bool:
    if not isinstance(value, dict) or (len(value) == 1 and next(iter(value)) in _ANSWER_KEYS):
        return False
    return all(flag(one) is not None for one in value.values())


def _are_one_hot(values: Sequence[Any]) -> bool:
    """Lists of zeros and ones, all of one length. Lists of ids would vary in length."""
    if not values or not all(isinstance(value, list) for value in values):
        return False
    is_binary = all(flag(one) is not None and str(one)[:1] in "01TF" for v in values for one in v)
    return is_binary and len({len(value) for value in values}) == 1 and len(values[0]) > 1
