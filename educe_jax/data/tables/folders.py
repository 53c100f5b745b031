"""Reads a folder: a text in each file, or one table in several parts."""

import logging
import re
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from educe_jax.data import messages
from educe_jax.data.tables import formats
from educe_jax.data.tables.formats import Columns, Row
from educe_jax.errors import UserError
from educe_jax.files.contents import File

logger = logging.getLogger(__name__)

_TEXT_SUFFIX = re.compile(r"(\.(txt|text|md|eml|\d+))?", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|_(SUCCESS|(common_)?metadata|(started|committed)_\d+)$)")
_TABLE = re.compile(r".*\.(parquet|csv|tsv|jsonl?)(\.(gz|bz2|xz))?")


def files(folder: Path) -> list[str]:
    """The relative paths at any depth, in order, without hidden files and Spark's markers."""
    paths = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in paths if not _HIDDEN.search(path))


def holds_texts(path: Path) -> bool:
    """Whether it is a folder, and not of a table's parts, whose names differ only in a count."""
    names = files(path) if path.is_dir() else []
    kinds = {re.sub(r"=[^/]*/|[\da-f-]{8,}|\d", "", name) for name in names}
    return path.is_dir() and not (len(kinds) == 1 and all(map(_TABLE.fullmatch, names)))


def texts(folder: Path, encoding: str | None, earlier_rules: bool) -> Iterator[tuple[str, str]]:
    """(relative path, text) of each text file."""
    visible = files(folder)
    if not (names := [name for name in visible if _TEXT_SUFFIX.fullmatch(Path(name).suffix)]):
        raise UserError(f"{folder} holds neither texts (.txt, .md, .eml) nor one table.")
    if others := len(visible) - len(names):
        logger.warning("%s: skipped %d files that are not .txt, .md or .eml.", folder, others)
    for name in names:
        yield name, file_text(File(folder / name, encoding), earlier_rules)


def file_text(file: File, earlier_rules: bool) -> str:
    if file.suffix == ".eml" or messages.is_mail(text := "".join(file.lines())):
        with file.open() as content:
            text = messages.mail_text(content.read(), earlier_rules)
    if len(text) > formats.MAX_CHARACTERS:
        raise UserError(f"{file} has more than {formats.MAX_CHARACTERS:,} characters.")
    return text


def parts(folder: Path, open_part: Callable[[Path], Columns]) -> Columns:
    """The parts as one table. A subfolder such as `label=spam` stands for a column."""
    filled = [name for name in files(folder) if (folder / name).stat().st_size] or files(folder)
    filled.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))

    def partition(name: str) -> dict[str, str]:
        pairs = urllib.parse.parse_qsl(name.replace("+", "%2B").rpartition("/")[0], separator="/")
        return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}

    def select(positions: Sequence[int]) -> Iterator[Row]:
        for name in filled:
            (stored, rows), fixed = open_part(folder / name), partition(name)
            if [*stored, *fixed] != names:
                raise UserError(f"{folder / name} has the columns {stored}, unlike {filled[0]}.")
            for number, cells in rows(range(len(stored))):
                cells = [*cells, *fixed.values()]
                yield f"{name}, row {number}", [cells[at] for at in positions]

    names = [*open_part(folder / filled[0])[0], *partition(filled[0])]
    return names, select
