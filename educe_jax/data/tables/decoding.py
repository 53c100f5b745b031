"""Turns a file's bytes into text."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import bs4

from educe_jax.errors import UserError

_SAMPLE_BYTES = 8_000_000


def encoding_of(path: Path) -> str:
    """That of its byte-order mark, or else UTF-8 if it is valid as such, or else Windows-1252."""
    with path.open("rb") as file:
        sample = b"".join(file.readlines(_SAMPLE_BYTES))
        sample += b"\0" * (file.read(1) == b"\0")  # The other half of a UTF-16 line end.
    return (
        bs4.UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
        or "utf-8"
    )


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """The lines with their own line ends. Joined files have a byte-order mark at each seam."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            for line in itertools.chain([file.readline()], file):
                if "\0" in line[:8]:
                    raise UnicodeError("it holds zero bytes, as UTF-16 without a mark does")
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise UserError(f"--encoding={encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {encoding} text throughout ({error}): set --encoding, "
            "for example to cp1252 or utf-16-le."
        ) from None


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(read_lines(path, encoding or encoding_of(path)))
