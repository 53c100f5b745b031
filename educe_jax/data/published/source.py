"""What there is to know about a published set before any of its files is opened."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from educe_jax.data.examples import Examples

Splits = tuple[Examples, Examples, Examples]  # Training, validation, test.


@dataclasses.dataclass(frozen=True)
class Download:
    """One file on the web. If it is a .zip or .tgz, `members` are the paths to take from it."""

    url: str
    sha256: str
    members: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Source:
    """A published set.

    Attributes:
        title: Its name in messages.
        folder: The folder under `--data_dir` that holds `files`.
        downloads: Where `files` come from. Empty if the set may not be downloaded.
        read: From the paths of `files`, in order, to the splits.
        unlabelled: From the set's folder to the texts that word vectors may be learnt from.
        paper_sizes: The rows of each split when the files are the complete published ones.
    """

    title: str
    folder: str
    files: tuple[str, ...]
    task: str
    labels: tuple[str, ...]
    read: Callable[..., Splits]
    unlabelled: Callable[[Path], list[str]] | None = None
    downloads: tuple[Download, ...] = ()
    paper_sizes: tuple[int, int, int] | None = None
