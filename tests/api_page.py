"""Lists the public names from their docstrings. `python -m tests.api_page` writes docs/api.md."""

import inspect
from pathlib import Path

import educe_jax
from educe_jax import api, core

PATH = Path(__file__).parents[1] / "docs/api.md"
_HEAD = """# API reference

This page is made from the docstrings, where `help()` also shows examples.
[Python](python.md) is the introduction.
"""


def entry(name, thing):
    """Its arguments without their types, and its docstring without the examples."""
    if inspect.isfunction(thing):
        signature = inspect.signature(thing)
        own = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        name += str(inspect.Signature([p for p in own if p.name not in ("self", "cls")]))
    elif hasattr(thing, "_fields"):
        name += f"({', '.join(thing._fields)})"
    assert thing.__doc__, f"{name} has no docstring."
    text = inspect.cleandoc(thing.__doc__).partition(">>>")[0].strip()
    return name, text


def methods(owner):
    for name, member in vars(owner).items():
        if name.startswith("_"):
            continue
        found = member if isinstance(member, property) else inspect.unwrap(getattr(owner, name))
        found = getattr(found, "__func__", found)
        source = getattr(found, "fget", found)
        if inspect.isfunction(source) and source.__module__ == owner.__module__:
            signature, text = entry(name, found)
            if name in vars(api._Estimator) and api._Estimator in owner.__bases__:
                continue
            yield f"- **`{signature}`** {' '.join(text.split())}"


def page():
    parts = [_HEAD]
    for name in educe_jax.__all__:
        owner = getattr(educe_jax, name)
        parts.append("## `{}`\n\n{}\n".format(*entry(name, owner)))
        if listed := inspect.isclass(owner) and list(methods(owner)):
            parts.append("\n".join(listed) + "\n")
        if owner is api.EduceRegressor:
            parts += ["## Methods of both estimators\n", "\n".join(methods(api._Estimator)) + "\n"]
    parts += ["## `educe_jax.core`\n", core.__doc__ + "\n"]
    for name in core.__all__:
        # The equations are plain text, whose underscores Markdown would take for emphasis.
        parts.append("### `{}`\n\n```text\n{}\n```\n".format(*entry(name, getattr(core, name))))
    return "\n".join(parts)


if __name__ == "__main__":
    PATH.write_text(page(), "utf-8")
