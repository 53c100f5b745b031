"""Finds a published set's files under `--data_dir`, or downloads them once."""

import http.client
import logging
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Sequence
from pathlib import Path

import filelock

from educe_jax.data.published.source import Download, Source
from educe_jax.errors import UserError
from educe_jax.files.cache import cache_dir
from educe_jax.files.digests import digest_of_file
from educe_jax.files.paths import expanded

_TIMEOUT_SECONDS = 30


def locate(source: Source, data_dir: str | None) -> list[Path]:
    """The paths of the set's files. With a `data_dir`, nothing is ever downloaded."""
    if data_dir:
        return require(Path(data_dir, source.folder), source.files, _origin(source))
    remedy = (
        f"Put {', '.join(source.files)} in DIR/{source.folder} and pass --data_dir=DIR. "
        + _origin(source)
    )
    if not source.downloads:
        raise UserError(f"{source.title} is read from your own copy. {remedy}")
    folder = cache_dir("downloads") / source.folder
    try:
        with filelock.FileLock(f"{folder}.lock"):
            for download in source.downloads:
                if not all((folder / name).is_file() for name in _names(download)):
                    _fetch(download, folder)
    except (OSError, http.client.HTTPException) as error:
        raise UserError(f"Could not download {source.title} ({error}). {remedy}") from error
    return [folder / name for name in source.files]


def require(folder: Path, names: Sequence[str], origin: str) -> list[Path]:
    """The paths of files that must be in `folder`. `origin` says where a user gets them."""
    folder = expanded(folder)
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise UserError(f"Data files are missing: put {', '.join(missing)} in {folder}. {origin}")
    return [folder / name for name in names]


def _origin(source: Source) -> str:
    if not source.downloads:
        return "The set was withdrawn by its owner, so it is never downloaded."
    return "The files come from " + " and ".join(download.url for download in source.downloads)


def _names(download: Download) -> list[str]:
    return [Path(path).name for path in download.members or [download.url]]


def _fetch(download: Download, folder: Path) -> None:
    """Files appear in `folder` only once they are complete and checked."""
    logging.getLogger(__name__).info("Downloading %s", download.url)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        received = Path(staging, Path(download.url).name)
        with (
            urllib.request.urlopen(download.url, timeout=_TIMEOUT_SECONDS) as response,
            received.open("wb") as file,
        ):
            shutil.copyfileobj(response, file)
        if (digest := digest_of_file(received)) != download.sha256:
            raise OSError(f"{received.name} has the checksum {digest}, not {download.sha256}")
        folder.mkdir(exist_ok=True)
        for path in [_extract(received, member) for member in download.members] or [received]:
            path.replace(folder / path.name)


def _extract(archive: Path, member: str) -> Path:
    """Unpacks one member beside its archive."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            content = zipped.read(member)
    else:
        with tarfile.open(archive) as tarred:
            stream = tarred.extractfile(member)
            assert stream is not None, "The checksum vouches that the member is a file."
            content = stream.read()
    path = archive.with_name(Path(member).name)
    path.write_bytes(content)
    return path
