"""Opens a compressed file, or the one table in a zip archive, as if it were unpacked."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any, NamedTuple

from educe_jax.errors import UserError

MAX_UNPACKED_BYTES = 1_000_000_000

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# RuntimeError is how zipfile reports a password, or a method that it lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class File(NamedTuple):
    """What the user named, and the `member` of it that is meant if it is a zip archive."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        """The ending of the unpacked content, in lower case."""
        is_compressed = self.path.suffix.lower() in _OPENERS
        return Path(self.path.stem if is_compressed else self.member or self.path).suffix.lower()

    def open(self) -> IO[bytes]:
        if self.member:
            return zipfile.Path(self.path, self.member).open("rb")
        return _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb")


def checked(path: Path, suffixes: Collection[str]) -> File:
    """Unpacks once to nowhere, so that damage or too great a size shows before any row is used."""
    if path.suffix.lower() not in (".zip", *_OPENERS):
        return File(path)
    try:
        file = File(path, _only_table(path, suffixes) if path.suffix.lower() == ".zip" else "")
        with file.open() as content:
            while content.read(1 << 20):
                if content.tell() > MAX_UNPACKED_BYTES:
                    raise UserError(
                        f"{path} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit "
                        "for a compressed file. Unpack it first."
                    )
    except _DAMAGE as error:
        raise UserError(f"{path} cannot be unpacked: {error}.") from None
    return file


def _only_table(path: Path, suffixes: Collection[str]) -> str:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
    tables = [name for name in members if Path(name).suffix.lower() in suffixes]
    # A .txt file beside a table is its read-me.
    tables = [name for name in tables if not name.lower().endswith(".txt")] or tables
    if len(tables) != 1:
        found = ", ".join((tables or members)[:10])
        raise UserError(f"{path} must hold one table, but holds: {found}. Unpack it, and choose.")
    return tables[0]
