"""A review's unsaved edits on disk: a concept file beside the run, with the edits as comments."""

import itertools
import json
import os
import re
from collections.abc import Sequence

from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prototypes.editing.edits import Edit

_EDIT = "# edit: "


def beside(home: epath.Path, stem: str, suffix: str = "") -> epath.Path:
    """The first free path of a-STEM, a-STEM-2 and so on, for the run a."""
    names = (f"{home.name}-{stem}{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
    return next(path for name in names if not (path := home.parent / name).exists())


def edits_in(path: epath.Path) -> list[Edit]:
    """Empty if the comments are gone or damaged. The file's topics still hold their result."""
    lines = path.read_bytes().decode(errors="replace").splitlines()
    try:
        listed = (json.loads(line[len(_EDIT) :]) for line in lines if line.startswith(_EDIT))
        return [edit for fields in listed if (edit := Edit(**fields)).describe()]
    except (ValueError, TypeError, KeyError):
        return []


class Unsaved:
    """One review's file. If anyone else changes it, it is left to them, and another is begun."""

    def __init__(self, home: epath.Path) -> None:
        self._home, self._content = home, b""
        self.path: epath.Path | None = None

    def others(self) -> list[epath.Path]:
        """The files that other reviews of this run have left."""
        pattern = re.escape(self._home.name) + r"-unsaved(-\d+)?\.yaml"
        names = (
            name for name in storage.names_in(self._home.parent) if re.fullmatch(pattern, name)
        )
        return [path for name in names if (path := self._home.parent / name) != self._own()]

    def take_over(self, path: epath.Path) -> None:
        self.path, self._content = path, path.read_bytes()

    def write(self, concepts: str, edits: Sequence[Edit]) -> None:
        notes = "".join(f"{_EDIT}{json.dumps(edit._asdict())}\n" for edit in edits)
        path, content = self._own() or beside(self._home, "unsaved", ".yaml"), concepts + notes
        try:
            with storage.atomic_file(path) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # Some disks say only now that they are full.
        except storage.failures(UserError) as error:
            raise UserError(
                f"This change was not made, since {path} cannot be written: "
                f"{str(error).rstrip('.')}. Your earlier edits are safe."
            ) from error
        self.path, self._content = path, content.encode()

    def remove(self) -> None:
        if path := self._own():
            path.unlink()
        self.path = None

    def _own(self) -> epath.Path | None:
        is_same = self.path and self.path.is_file() and self.path.read_bytes() == self._content
        return self.path if is_same else None
