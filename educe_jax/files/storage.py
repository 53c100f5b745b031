"""The one rule for every writer, on a local disk or in a bucket.

Nothing is removed or replaced but a file that the user named as the output, or one that we wrote,
and only once its replacement is complete. A link is written through, a pipe is written into, and
a file keeps its mode.
"""

import contextlib
import errno
import importlib.util
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import interruptions, paths, scratch

Location = str | os.PathLike

_OPEN_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
_UPLOADS = f"{scratch.PREFIX}uploads"
_BUCKET_ERRORS = (
    ("gcsfs.retry", "HttpError"),
    ("gcsfs.retry", "ChecksumError"),
    ("aiohttp", "ClientError"),
    ("google.auth.exceptions", "GoogleAuthError"),
)


def failures(*others: type[Exception]) -> tuple[type[Exception], ...]:
    """What a failed read or write raises, for an `except`. A bucket's errors are no OSErrors."""
    # A library that was never imported has raised nothing, and gcsfs is slow to import.
    loaded = ((sys.modules.get(module), name) for module, name in _BUCKET_ERRORS)
    return OSError, *others, *(getattr(module, name) for module, name in loaded if module)


def is_remote(path: Location) -> bool:
    return "://" in os.fspath(path) and not paths.FILE_URL.fullmatch(os.fspath(path))


def absolute(path: Location) -> epath.Path:
    if not is_remote(path):
        return epath.Path(paths.expanded(path).absolute())
    if os.fspath(path).startswith("gs://") and not importlib.util.find_spec("gcsfs"):
        raise UserError(f"{path} is in a bucket, which needs gcsfs: pip install gcsfs")
    return epath.Path(path)


@contextlib.contextmanager
def atomic_file(path: Location, binary: bool = False) -> Iterator[IO[Any]]:
    """A file, of UTF-8 unless `binary`, that appears under its name only once it is complete."""
    target, (mode, options) = absolute(path), ("ab", {}) if binary else ("a", _TEXT)
    require_writable(target)
    if _is_stream(target):
        with open(target, mode, **options) as file:
            yield file
        return
    with _drafts(followed(target).parent) as drafts:
        with open(drafts / "draft", mode, **options) as file:
            yield file
        move(drafts / "draft", followed(target))


def write_json(path: Location, content: Any) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    with atomic_file(path) as file:
        file.write(text + "\n")


def ending(path: Location, *allowed: str) -> str:
    """The ending of an output's name, which chooses its format."""
    if (found := Path(path).suffix.lower()) not in allowed:
        raise UserError(f"{path} must end in {' or '.join(allowed)}.")
    return found


def require_writable(path: Location) -> None:
    """Says, before the work that would be lost, why a file cannot be written."""
    target = absolute(path)
    if is_remote(target) or not target.exists():
        return
    if target.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    if _is_read_only(target):
        raise UserError(f"{path} is read-only. Choose another, or make it writable.")


@contextlib.contextmanager
def atomic_folder(path: Location, manifest: str) -> Iterator[Path]:
    """A local folder to fill with a model, which then replaces an earlier one at `path`.

    The `manifest` lists the other files under "sha256". It arrives first, so that the files are
    known as ours at every moment, and a reader can tell if some have yet to arrive.
    """
    target = followed(absolute(path))
    if target.exists() and not target.is_dir():
        raise UserError(f"{path} is a file. Give the name of a folder.")
    earlier = _files_of_model(target, manifest)
    if locked := [place for place in (target, *earlier) if _is_read_only(place)]:
        raise UserError(f"{locked[0]} is read-only. Choose another folder, or make it writable.")
    with _drafts(target if target.exists() else target.parent) as drafts:
        (folder := drafts / "new").mkdir()
        yield folder
        new = sorted(os.listdir(folder), key=lambda name: (name != manifest, name))
        earlier = _files_of_model(target, manifest)  # Others may have come meanwhile.
        if not is_remote(target) and not target.exists():
            folder.rename(target)
            return
        with _near(target, folder) as near, interruptions.postponed():
            for file in earlier:
                if file.name not in new:
                    file.unlink(missing_ok=True)
            for name in new:
                move(near / name, target / name)


def _files_of_model(folder: epath.Path, manifest: str) -> list[epath.Path]:
    """All that a folder holds, which must be a saved model or nothing."""
    names, listed = names_in(folder), listed_files(folder, manifest)
    if other := [name for name in names if name not in listed]:
        raise UserError(
            f"{folder} holds something other than a saved model: {other[0]}. Choose another folder."
        )
    return [folder / name for name in names]


def listed_files(folder: Location, manifest: str) -> list[str]:
    """The manifest and the files that it lists; none unless it is one of ours."""
    record = read_json(absolute(folder) / manifest)
    is_ours = "format_version" in record and isinstance(record.get("sha256"), dict)
    return [manifest, *record["sha256"]] if is_ours else []


def read_json(path: Location) -> dict[str, Any]:
    """The object in a file. Empty if there is no such file, or it holds anything else."""
    source = absolute(path)
    if _is_stream(source) or not source.is_file():
        return {}
    try:
        content = json.loads(source.read_bytes())
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def names_in(folder: Location) -> list[str]:
    """What a folder holds, but for our drafts and the Finder's notes. Nothing, if it is none."""
    source = absolute(folder)
    names = [path.name for path in source.iterdir()] if source.is_dir() else []
    names = [name for name in names if not name.startswith(scratch.PREFIX)]
    return sorted(set(names) - {"", ".DS_Store"})


def move(source: Location, target: Location, follow_link: bool = False) -> None:
    """Puts a complete file in the place of `target`, whose mode it takes."""
    if is_remote(target):
        epath.Path(target).parent.mkdir(parents=True, exist_ok=True)
        epath.Path(source).copy(target, overwrite=True)  # An object appears all at once.
        epath.Path(source).unlink()
        return
    source, target = Path(source), Path(os.path.realpath(target) if follow_link else target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        shutil.copymode(target, source)
        with contextlib.suppress(OSError, AttributeError):  # Only some users and systems can.
            os.chown(source, target.stat().st_uid, target.stat().st_gid)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EBUSY):  # Another disk, or a mounted file.
            raise
        with interruptions.postponed():
            shutil.copyfile(source, target)
            source.unlink()


def remove_if_empty(folder: Location) -> None:
    """Leaves a link to a folder, which the user made. A bucket has no empty folders."""
    if not is_remote(folder):
        scratch.remove_abandoned(Path(folder))
        with contextlib.suppress(OSError):
            os.rmdir(folder)


@contextlib.contextmanager
def local_copy(folder: Location) -> Iterator[Path]:
    """The folder itself, or a temporary download of it."""
    source = absolute(folder)
    if not is_remote(source):
        yield Path(source)
        return
    with scratch.inside(None) as copy:
        for name in files_in(source):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).copy(copy / name)
        yield copy


def files_in(folder: Location) -> Iterator[str]:
    """The relative path of each file in a folder, at any depth."""
    for name in names_in(folder):
        if (path := absolute(folder) / name).is_dir():
            yield from (f"{name}/{inner}" for inner in files_in(path))
        else:
            yield name


@contextlib.contextmanager
def _drafts(folder: epath.Path) -> Iterator[Path]:
    """On the target's own disk, since only there is a rename atomic."""
    with contextlib.ExitStack() as stack:
        try:
            parent = None if is_remote(folder) else Path(folder)
            if parent:
                parent.mkdir(parents=True, exist_ok=True)
            drafts = stack.enter_context(scratch.inside(parent))
        except OSError as error:
            raise UserError(f"Cannot write in {folder}: {error.strerror}.") from error
        yield drafts


@contextlib.contextmanager
def _near(target: epath.Path, drafts: Path) -> Iterator[epath.Path]:
    """The drafts, uploaded if the target is in a bucket, before any old file is touched."""
    if not is_remote(target):
        yield epath.Path(drafts)
        return
    try:
        for name in os.listdir(drafts):
            move(drafts / name, target / _UPLOADS / name)
        yield target / _UPLOADS
    finally:
        (target / _UPLOADS).rmtree(missing_ok=True)


def followed(path: epath.Path) -> epath.Path:
    return path if is_remote(path) else epath.Path(os.path.realpath(path))


def _is_stream(path: epath.Path) -> bool:
    """A pipe, a device, or a name for an open descriptor, whatever that leads to."""
    if is_remote(path) or not os.path.exists(path):
        return False
    is_ordinary = os.path.isfile(path) or path.is_dir()
    return not is_ordinary or bool(_OPEN_DESCRIPTOR.fullmatch(str(path)))


def _is_read_only(path: epath.Path) -> bool:
    """Also for the superuser, whom the system would let write."""
    if is_remote(path) or not os.path.exists(path):
        return False
    return not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK))
