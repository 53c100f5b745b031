"""Where downloads and prepared data are kept between runs."""

import atexit
import contextlib
import functools
import logging
import os
import shutil
import tempfile
from pathlib import Path

from educe_jax.errors import UserError
from educe_jax.files import paths

logger = logging.getLogger(__name__)


def root() -> Path:
    """The package's cache, which may not exist or may be read-only."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return paths.expanded(os.environ.get("EDUCE_CACHE") or shared / "educe_jax").absolute()


def cache_dir(name: str, is_private: bool = False) -> Path:
    """The folder `name` in the cache or, if that cannot be written to, one for this process.

    Only its owner can open a private one, which is for what was computed from a user's data.
    """
    folder = root() / name
    with contextlib.suppress(OSError):  # It belongs to another user.
        if is_writable(folder):
            if is_private:
                folder.chmod(0o700)
            return folder
    folder = _temporary(root()) / name
    folder.mkdir(exist_ok=True)
    return folder


def is_writable(folder: Path) -> bool:
    """Creates it if need be. Only an attempt reveals a read-only mount or a full disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError:
        return False
    return True


@functools.cache
def _temporary(unwritable: Path) -> Path:
    remedy = "Set EDUCE_CACHE to a folder that you can write to."
    try:
        folder = tempfile.mkdtemp(prefix="educe-cache-")
    except OSError as error:
        raise UserError(f"Cannot write to {unwritable} or a temporary folder. {remedy}") from error
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    logger.warning("Going on without the cache in %s. %s", unwritable, remedy)
    return Path(folder)
