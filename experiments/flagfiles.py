"""Flagfiles: a flag on each line, as absl has them or as they are copied from a shell."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from educe_jax.errors import UserError
from educe_jax.files import contents, paths

RECIPES = Path(__file__).parent / "recipes"
_MAX_NESTING = 16
_FLAG = re.compile(r"(--?\w+)(?:\s*=\s*|\s+(?=[^-\s]))(.*)")
_QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’)(?:\s+#.*)?""")
_COMMENT = re.compile(r"\s+#\s+[^\W\d].*")  # Not "Ticket # 2".


def expand(arguments: Sequence[str], folder: Path = Path(), depth: int = 0) -> Iterator[str]:
    """Replaces each --flagfile by its lines. absl's own would look in the current folder only."""
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, name = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        if depth == _MAX_NESTING:
            raise UserError(f"The flagfile {name} includes itself.")
        path = _find(name if equals else next(remaining, ""), folder)
        yield from expand(_read(path), path.parent, depth + 1)


def _find(name: str, folder: Path) -> Path:
    for place in (folder, Path(), RECIPES):
        if (path := place / paths.expanded(name)).is_file():
            return path
    shipped = ", ".join(sorted(path.name for path in RECIPES.glob("*.flags")))
    raise UserError(f"There is no flagfile {name!r}. The shipped recipes are: {shipped}.")


def _read(path: Path) -> list[str]:
    lines = [line.strip() for line in contents.File(path).lines()]
    return [
        _argument(line, f"Line {number} of {path}")
        for number, line in enumerate(lines, 1)
        if line and not line.startswith(("#", "//"))
    ]


def _argument(line: str, place: str) -> str:
    """Drops what a shell would: enclosing quotes, a closing comment, a continuing backslash."""
    line = re.sub(r"\s+\\$", "", line)
    if re.fullmatch(rf"--?\w+{_COMMENT.pattern}", line):
        return line.split()[0]
    if not (match := _FLAG.fullmatch(line)):
        return line
    flag, value = match.groups()
    if quoted := _QUOTED.fullmatch(value):
        return f"{flag}={quoted[quoted.lastindex or 0]}"
    if re.search(r"\s--\w", value) and not value.startswith("-"):
        raise UserError(f"{place} holds several flags. Give each a line, or quote the value.")
    if (comment := _COMMENT.search(value)) and not re.search(r"\s", value[: comment.start()]):
        value = value[: comment.start()]
    return f"{flag}={value}"
