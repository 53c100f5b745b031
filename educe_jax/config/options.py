"""Declares a setting once, as a dataclass field that flags and the Python API derive from."""

import dataclasses
import math
import numbers
import typing
from collections.abc import Sequence
from typing import Any

from educe_jax.errors import UserError

Value = typing.TypeVar("Value")


def option(
    default: Any,
    doc: str,
    *,
    choices: Sequence[str] = (),
    low: float | None = None,
    high: float | None = None,
    is_flag: bool = True,
) -> Any:
    """A field of type bool, int, float or str, or one of them `| None`. Bounds are inclusive."""
    metadata = {"doc": doc, "choices": tuple(choices), "low": low, "high": high, "is_flag": is_flag}
    return dataclasses.field(default=default, metadata=metadata)


def resolved(value: Value | None) -> Value:
    """A setting that `kinds.resolve` has filled in by now."""
    assert value is not None, "unresolved settings"
    return value


def items(listed: str, separator: str = ",") -> list[str]:
    return [item.strip() for item in listed.split(separator) if item.strip()]


def pairs(listed: str, flag: str) -> dict[str, str]:
    """Reads 'concept: value; concept: value'."""
    entries = [entry.partition(":") for entry in items(listed, ";")]
    for concept, colon, _ in entries:
        if not colon:
            raise UserError(f"{flag} takes 'concept: value; concept: value', but has {concept!r}.")
    return {concept.strip(): value.strip() for concept, _, value in entries}


def value_type(field: dataclasses.Field) -> type:
    """The field's type without its `| None`."""
    return typing.cast(type, (typing.get_args(field.type) or (field.type,))[0])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Base of the settings classes: checks each value against its declaration."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """The value as a plain Python one, since parameter searches hand over NumPy scalars."""
    kind = value_type(field)
    accepted: dict[type, type] = {int: numbers.Integral, float: numbers.Real}
    choices, low, high = (field.metadata[name] for name in ("choices", "low", "high"))
    is_of_kind = isinstance(value, accepted.get(kind, kind))
    if not is_of_kind:
        rule = f"of type {kind.__name__}"
    elif choices and value not in choices:
        rule = f"one of {', '.join(choices)}"
    elif low is not None and not low <= value < math.inf:
        rule = f"at least {low} and finite"
    elif high is not None and not value <= high:
        rule = f"at most {high}"
    else:
        return kind(value)
    raise UserError(f"--{field.name} must be {rule}, but is {value!r}.")
