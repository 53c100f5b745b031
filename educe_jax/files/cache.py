"""Where downloads and prepared data are kept between runs."""

import os
from pathlib import Path

from educe_jax.errors import UserError


def cache_dir(name: str) -> Path:
    """The folder `name` in the package's cache, absolute and created if need be."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    root = Path(os.environ.get("EDUCE_CACHE") or shared / "educe_jax")
    folder = root.expanduser().absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot create the cache folder {folder} ({error.strerror}). "
            "Set EDUCE_CACHE to a folder that you can write to."
        ) from error
    return folder
