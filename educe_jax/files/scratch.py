"""Hidden folders for drafts. None outlives its writer by longer than until the next write."""

import contextlib
import functools
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock

from educe_jax.files import interruptions

PREFIX = ".partial-educe-"
_LOCK, _DRAFTS = "lock", "drafts"
_CANNOT_LOCK = (OSError, NotImplementedError)  # It is held, or the file system has no locks.


@contextlib.contextmanager
def inside(parent: Path | None) -> Iterator[Path]:
    """An empty folder in `parent`, or in the system's temporary folder."""
    parent = parent or Path(tempfile.gettempdir())
    remove_abandoned(parent)
    folder = parent / f"{PREFIX}{uuid.uuid4().hex}"
    remove = functools.partial(shutil.rmtree, folder, ignore_errors=True)
    with contextlib.ExitStack() as stack:
        stack.enter_context(interruptions.before_exit(remove))
        stack.callback(remove)
        folder.mkdir(mode=0o700)
        with contextlib.suppress(*_CANNOT_LOCK):
            stack.enter_context(filelock.FileLock(folder / _LOCK))
        (folder / _DRAFTS).mkdir()
        yield folder / _DRAFTS


def remove_abandoned(parent: Path) -> None:
    """A writer holds its lock from before there are drafts, so a free one is a killed writer's."""
    for drafts in list(parent.glob(f"{PREFIX}*/{_DRAFTS}")):
        with (
            contextlib.suppress(*_CANNOT_LOCK),
            filelock.FileLock(drafts.parent / _LOCK, timeout=0),
        ):
            shutil.rmtree(drafts.parent)
