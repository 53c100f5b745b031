"""The one way from here to code that needs JAX. It is imported only when a caller needs it."""

import pkgutil
from typing import Any


def load(name: str) -> Any:
    """A module of this package, or with "module:attribute" something in it."""
    return pkgutil.resolve_name(f"educe_jax.{name}")
