"""The bytes or the lines of a user's file, which may be compressed or lie in a zip archive."""

import bz2
import dataclasses
import functools
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

import bs4

from educe_jax.errors import UserError

MAX_UNPACKED_BYTES = 1_000_000_000

_SAMPLE_BYTES = 8_000_000
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# RuntimeError is how zipfile reports a password, or a method that it lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclasses.dataclass
class File:
    """What the user named, and the `member` of it that is meant if it is a zip archive."""

    path: Path
    given_encoding: str | None = None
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

    @functools.cached_property
    def encoding(self) -> str:
        """That of its byte-order mark, or else UTF-8 if valid as such, or else Windows-1252."""
        if self.given_encoding:
            return self.given_encoding
        with self.open() as content:
            sample = b"".join(content.readlines(_SAMPLE_BYTES))
            sample += b"\0" * (content.read(1) == b"\0")  # The other half of a UTF-16 line end.
        found = bs4.UnicodeDammit(sample or b" ", user_encodings=["utf-8", "windows-1252"])
        return found.original_encoding or "utf-8"

    def lines(self) -> Iterator[str]:
        """With their own line ends. Joined files have a byte-order mark at each seam."""
        try:
            with self.open() as raw, io.TextIOWrapper(raw, self.encoding, newline="") as lines:
                for number, line in enumerate(lines):
                    if not number and "\0" in line[:8]:
                        raise UnicodeError("it holds zero bytes, as UTF-16 without a mark does")
                    yield line.removeprefix("\ufeff")
        except LookupError:
            raise UserError(f"--encoding={self.encoding} is not a known text encoding.") from None
        except UnicodeError as error:
            raise UserError(
                f"{self} is not {self.encoding} text throughout ({error}): set --encoding, "
                "for example to cp1252 or utf-16-le."
            ) from None


def unpacked(path: Path, encoding: str | None, suffixes: Collection[str]) -> File:
    """Unpacks once to nowhere, so that damage or too great a size shows before any row is used."""
    if path.suffix.lower() not in (".zip", *_OPENERS):
        return File(path, encoding)
    try:
        member = _only_table(path, suffixes) if path.suffix.lower() == ".zip" else ""
        with (file := File(path, encoding, member)).open() as content:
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
    tables = [name for name in tables if Path(name).stem.lower() not in ("readme", "license")]
    if len(tables) != 1:
        found = ", ".join((tables or members)[:10]) or "nothing"
        raise UserError(f"{path} must hold one table, but holds: {found}. Unpack it, and choose.")
    return tables[0]
