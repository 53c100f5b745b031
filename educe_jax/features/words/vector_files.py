"""Reads word vectors in the GloVe, fastText .vec and word2vec formats: plain, gzipped or zipped."""

import codecs
import contextlib
import gzip
import itertools
import logging
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import Float

from educe_jax.errors import UserError
from educe_jax.runtime.text.tokens import normal_form

logger = logging.getLogger(__name__)

# Files list common words first. This many are kept for texts that come after training.
MAX_OTHER_WORDS = 100_000

Vector = Float[np.ndarray, " dimension"]
# A word, and its vector on demand: most of a large file is never parsed.
Entry = tuple[bytes, Callable[[], Vector]]


def read_vectors(path: Path, wanted: Collection[str]) -> dict[str, Vector]:
    """The vectors of the `wanted` words and the file's first others, by normal form."""
    try:
        with _opened(path) as (name, file):
            entries = _binary_entries if name.endswith(".bin") else _text_entries
            vectors = _select(entries(file), wanted)
        if not vectors:
            raise ValueError("it holds no vectors")
    except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(
            f"Cannot read word vectors from {path}: {error}. Expected GloVe or .vec text in UTF-8, "
            "or binary word2vec named .bin; either may be packed, and named .gz or .zip."
        ) from error
    return vectors


def holder(path: Path) -> Path:
    """The file on disk: for a path like glove.6B.zip/glove.6B.50d.txt, the archive."""
    return next((p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), path)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The unpacked content, and its name in lower case."""
    name, on_disk = path.name.lower(), holder(path)
    if on_disk.suffix.lower() != ".zip":
        with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
            yield name.removesuffix(".gz"), file  # type: ignore[misc]
        return
    with zipfile.ZipFile(on_disk) as archive:
        member = _member(archive, path.relative_to(on_disk).as_posix())
        with archive.open(member) as file:
            yield member.lower(), file


def _member(archive: zipfile.ZipFile, asked: str) -> str:
    """The one asked for, or else the largest, which has the longest vectors."""
    sizes = {one.filename: one.file_size for one in archive.infolist() if not one.is_dir()}
    if asked in sizes:
        return asked
    if asked != "." or not sizes:
        raise ValueError(f"the archive holds {', '.join(sizes) or 'nothing'}")
    largest = max(sizes, key=sizes.__getitem__)
    if len(sizes) > 1:
        logger.info(
            "Reading %s, the largest of %s. For another, use --vectors=%s/NAME.",
            *(largest, ", ".join(sizes), archive.filename),
        )
    return largest


def _select(entries: Iterator[Entry], wanted: Collection[str]) -> dict[str, Vector]:
    vectors: dict[str, Vector] = {}
    others = 0
    for spelling, vector in entries:
        written = spelling.decode(errors="replace")
        word = normal_form(written)
        # A capitalised entry stands in until the lower-case one comes.
        if word in vectors:
            keep = word == written
        else:
            keep = word in wanted or (others := others + 1) <= MAX_OTHER_WORDS
        if keep:
            vectors[word] = vector()
            if not np.isfinite(vectors[word]).all():
                raise ValueError(f"the vector of {written!r} is not finite")
    return vectors


def _text_entries(file: IO[bytes]) -> Iterator[Entry]:
    lines = ((number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip())
    number, first = next(lines, (0, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    fields = first.split()
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        dimension, head = int(fields[1]), []
    else:
        dimension, head = len(fields) - 1, [(number, first)] if first else []
    for number, line in itertools.chain(head, lines):
        word = line.split(maxsplit=1)[0]
        # GloVe 840B has a few words with spaces in them, which no token can match.
        if line.count(b" ") <= dimension or len(line.split()) <= dimension + 1:
            yield word, lambda line=line, number=number: _parse(line, number, dimension)  # type: ignore[misc]


def _parse(line: bytes, number: int, dimension: int) -> Vector:
    values = line.split()[1:]
    if len(values) != dimension or not values:
        raise ValueError(f"line {number} has {len(values)} values, not {dimension or 'any'}")
    try:
        return np.array(values, np.float32)
    except ValueError:
        raise ValueError(f"line {number} has a value that is not a number") from None


def _binary_entries(file: IO[bytes]) -> Iterator[Entry]:
    header = file.readline(64).split()
    if len(header) != 2 or not all(field.isdigit() for field in header):
        raise ValueError("its first line is not a word count and a dimension")
    count, dimension = map(int, header)
    for index in range(count):
        word = b"".join(iter(lambda: file.read(1).strip(b" "), b""))
        if len(data := file.read(4 * dimension)) < 4 * dimension:
            raise ValueError(f"it ends after {index} of {count} words")
        yield word.strip(), lambda data=data: np.frombuffer(data, "<f4")  # type: ignore[misc]
