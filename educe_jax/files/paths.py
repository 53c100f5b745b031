"""Paths as users type them."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from educe_jax.errors import UserError

FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(/.*)")  # Spark and Hadoop name local files so.


def expanded(path: str | os.PathLike) -> Path:
    """With `~` as the home folder, since no shell expands it after `--flag=` or in a flagfile."""
    if url := FILE_URL.fullmatch(os.fspath(path)):
        return Path(unquote(url[1]))
    return Path(os.path.expanduser(path))


def readable(path: str) -> Path:
    """The expanded path of a folder, or of a file that can be opened."""
    source = expanded(path)
    try:
        if not source.is_dir():
            source.open("rb").close()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    return source
