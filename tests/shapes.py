"""The checker behind jaxtyping's hook: of shapes alone, since tests pass NumPy arrays to JAX."""

import functools
import inspect
import typing

import jaxtyping
import numpy as np


def checked(function):
    signature = inspect.signature(function)
    hints = {name: hint for name, hint in function.__annotations__.items() if _has_shape(hint)}

    @functools.wraps(function)
    def called(*given, **named):
        for name, value in signature.bind(*given, **named).arguments.items():
            _check(value, hints.get(name), name)
        result = function(*given, **named)
        _check(result, hints.get("return"), "the result")
        return result

    return called if hints else function


def _has_shape(hint):
    if typing.get_origin(hint) is tuple:
        return any(map(_has_shape, typing.get_args(hint)))
    return isinstance(hint, type) and issubclass(hint, jaxtyping.AbstractArray)


def _check(value, hint, name):
    if typing.get_origin(hint) is tuple:
        for part, own in zip(value, typing.get_args(hint), strict=False):
            _check(part, own, name)
    elif _has_shape(hint):
        shape = value.shape if hasattr(value, "shape") else np.shape(value)
        if not isinstance(np.broadcast_to(0, shape), jaxtyping.Shaped[np.ndarray, hint.dim_str]):
            raise TypeError(f"{name} has the shape {shape}, and not {hint.dim_str!r}")
