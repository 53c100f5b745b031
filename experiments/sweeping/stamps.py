"""Fingerprints of the code and the data, so that no figure outlives what it was measured with."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

import educe_jax
from educe_jax.config.settings import Settings
from educe_jax.data import published
from educe_jax.data.sources import DataOptions
from educe_jax.data.tables import folders

Stamp = dict[str, str]

_PACKAGE = Path(educe_jax.__file__).parent
_IDLE_IN_A_SWEEP = ("report/", "serving/")


def of(data: DataOptions, settings: Settings) -> Stamp:
    """Of the code, and of each local file or folder that the run reads. Downloads are pinned."""
    paths = {
        "train_file": data.train_file,
        "validation_file": data.validation_file,
        "test_file": data.test_file,
        "data_dir": _data_folder(data),
        "concept_file": settings.concept_file,
        "vectors": settings.vectors,
        "backbone": settings.backbone,
    }
    found = {name: _read_from(Path(path)) for name, path in paths.items() if path}
    return {"code": _code()} | {name: _contents(path) for name, path in found.items() if path}


def _data_folder(data: DataOptions) -> str | None:
    if data.train_file or not data.data_dir or data.dataset not in (*published.NAMES, "photos"):
        return None
    if data.dataset == "photos":
        return str(Path(data.data_dir, "photos"))
    return str(Path(data.data_dir, published.source_of(data.dataset, data.aspect).folder))


def _read_from(path: Path) -> Path | None:
    """The path, or the archive that it leads into. None if there is neither."""
    return path if path.exists() else next(filter(Path.is_file, path.parents), None)


@functools.cache
def _code() -> str:
    names = (name for name in folders.files(_PACKAGE) if name.endswith((".py", ".csv")))
    return _digest(_PACKAGE, (name for name in names if not name.startswith(_IDLE_IN_A_SWEEP)))


def _contents(path: Path) -> str:
    return _digest(path, folders.files(path) if path.is_dir() else [""])


def _digest(folder: Path, names: Iterable[str]) -> str:
    summary = hashlib.sha256()
    for name in names:
        status = (folder / name).stat()
        summary.update(ascii(name).encode())
        summary.update(_file_digest(folder / name, status.st_size, status.st_ctime_ns))
    return summary.hexdigest()[:16]


@functools.cache
def _file_digest(path: Path, size: int, changed: int) -> bytes:
    """Hundreds of runs name one file, which is read again only if it has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
