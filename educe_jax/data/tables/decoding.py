"""Turns a file's bytes into text."""

import io
from collections.abc import Iterator

import bs4

from educe_jax.errors import UserError
from educe_jax.files.archives import File

_SAMPLE_BYTES = 8_000_000


def encoding_of(file: File) -> str:
    """That of its byte-order mark, or else UTF-8 if it is valid as such, or else Windows-1252."""
    with file.open() as content:
        sample = b"".join(content.readlines(_SAMPLE_BYTES))
        sample += b"\0" * (content.read(1) == b"\0")  # The other half of a UTF-16 line end.
    found = bs4.UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"])
    return found.original_encoding or "utf-8"


def read_lines(file: File, encoding: str | None = None) -> Iterator[str]:
    """The lines with their own line ends. Joined files have a byte-order mark at each seam."""
    encoding = encoding or encoding_of(file)
    try:
        with file.open() as content, io.TextIOWrapper(content, encoding, newline="") as lines:
            for number, line in enumerate(lines):
                if not number and "\0" in line[:8]:
                    raise UnicodeError("it holds zero bytes, as UTF-16 without a mark does")
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise UserError(f"--encoding={encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise UserError(
            f"{file} is not {encoding} text throughout ({error}): set --encoding, "
            "for example to cp1252 or utf-16-le."
        ) from None
