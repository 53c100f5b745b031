"""Lists what programs may rely on, and compares such lists."""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path

import experiments
from educe_jax.config.options import value_type
from tests import programs


def describe():
    folder = Path(experiments.__file__).parent
    modules = [module.name for module in pkgutil.iter_modules([str(folder)])]
    return {
        "names": dict(_names("educe_jax")) | dict(_names("educe_jax.core")),
        "flags": {
            name: _flags(name)
            for name in modules
            if hasattr(importlib.import_module(f"experiments.{name}"), "main")
        },
        "recipes": sorted(path.name for path in folder.glob("recipes/*.flags")),
        "sweeps": sorted(path.stem for path in folder.glob("sweeps/*.toml")),
    }


def key_paths(value, prefix=""):
    """Every path of keys in nested JSON, with `[]` for any position in a list."""
    if isinstance(value, list):
        return {prefix}.union(*(key_paths(item, f"{prefix}[]") for item in value))
    if isinstance(value, dict):
        return {prefix}.union(*(key_paths(item, f"{prefix}.{key}") for key, item in value.items()))
    return {prefix}


def accepts_all_calls(old, new):
    """Whether every call that suited the `old` parameters suits the `new`, and means the same."""
    places = [[name for name, given in side.items() if given["positional"]] for side in (old, new)]
    return (
        places[1][: len(places[0])] == places[0]
        and all(name in new and new[name]["required"] <= old[name]["required"] for name in old)
        and not any(new[name]["required"] for name in new.keys() - old.keys())
    )


def _names(module_name):
    module = importlib.import_module(module_name)
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{module_name}.{name}", parameters_of(value)
        for member in dir(value) if inspect.isclass(value) else ():
            owner = next(base for base in value.__mro__ if member in vars(base))
            is_ours = owner.__module__.startswith("educe_jax")
            # scikit-learn attaches its set_*_request methods to our classes.
            if is_ours and not member.startswith(("_", "set_")):
                yield f"{module_name}.{name}.{member}", parameters_of(getattr(value, member))


def parameters_of(value):
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):  # An attribute, or an exception.
        return {}
    return {
        p.name: {"positional": p.kind < p.KEYWORD_ONLY, "required": p.default is p.empty}
        for p in parameters
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def _flags(name):
    return {
        field.name: {
            "type": value_type(field).__name__,
            "default": field.default,
            **{rule: field.metadata[rule] for rule in ("choices", "low", "high")},
        }
        for kind in programs.options_of(name)
        for field in dataclasses.fields(kind)
    }
