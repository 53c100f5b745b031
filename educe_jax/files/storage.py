"""Writes that never leave half a result, on a local disk or in a bucket."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from etils import epath

Location = str | os.PathLike


def is_remote(path: Location) -> bool:
    return "://" in os.fspath(path)


def absolute(path: Location) -> epath.Path:
    return epath.Path(path if is_remote(path) else Path(path).expanduser().absolute())


@contextlib.contextmanager
def atomic_file(path: Location) -> Iterator[IO[str]]:
    """A UTF-8 file that appears under its name only once it is complete."""
    target = absolute(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(target) as scratch:
        draft = scratch / target.name
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if is_remote(target):
            epath.Path(draft).copy(target, overwrite=True)  # An object appears all at once.
        else:
            draft.replace(target)


def write_json(path: Location, content: Any) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


@contextlib.contextmanager
def atomic_folder(path: Location, marker: str) -> Iterator[Path]:
    """A local folder to fill, which then replaces `path`.

    Buckets cannot rename a folder. There the `marker` file, without which readers refuse the
    folder, is removed first and copied last.
    """
    target = absolute(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(target) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        if is_remote(target):
            target.mkdir(exist_ok=True)
            for old in sorted(target.iterdir(), key=lambda file: file.name != marker):
                old.unlink()
            for new in sorted(draft.iterdir(), key=lambda file: file.name == marker):
                epath.Path(new).copy(target / new.name)
        else:
            if target.exists():
                shutil.move(target, scratch / "old")
            draft.replace(target)


@contextlib.contextmanager
def local_copy(folder: Location) -> Iterator[Path]:
    """The folder itself, or a temporary download of it."""
    if not is_remote(folder):
        yield Path(absolute(folder))
        return
    with tempfile.TemporaryDirectory() as scratch:
        for file in epath.Path(folder).iterdir():
            file.copy(Path(scratch, file.name))
        yield Path(scratch)


@contextlib.contextmanager
def _scratch_beside(target: epath.Path) -> Iterator[Path]:
    """On the target's own disk, since only there is a rename atomic."""
    beside = None if is_remote(target) else os.fspath(target.parent)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=beside) as scratch:
        yield Path(scratch)
