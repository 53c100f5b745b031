"""Chooses among the sources of labelled data: a published set, photos, or the user's files."""

import dataclasses
import importlib.resources
from collections.abc import Sequence
from typing import Any

from educe_jax.config.options import option
from educe_jax.data import photos, published, splits, user_files
from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.files.paths import expanded

_DEMOS = ("demo", "tickets")  # Both are model-written.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataOptions(user_files.FileOptions):
    dataset: str | None = option(
        None,
        "A published set, or a demo corpus. --train_file takes its place.",
        choices=(*published.NAMES, "photos", *_DEMOS),
    )
    data_dir: str | None = option(None, "Holds the published sets. Default: download them.")
    aspect: str = option(
        "all", "Beer's rating to predict.", choices=("all", "appearance", "smell", "palate")
    )
    max_train_examples: int | None = option(None, "Train on a random subset of this size.", low=1)

    def under_rules_of(self, run: dict[str, Any]) -> "DataOptions":
        """Reads and splits as the release did that wrote this record. Early ones lack the keys."""
        return dataclasses.replace(
            self,
            earlier_rules=run.get("data", {}).get("earlier_rules", True),
            as_first_released=run.get("as_first_released", True),
        )

    def with_absolute_paths(self) -> "DataOptions":
        names = ("data_dir", "train_file", "validation_file", "test_file")
        paths = {
            name: str(expanded(getattr(self, name)).absolute())
            for name in names
            if getattr(self, name)
        }
        return dataclasses.replace(self, **paths)  # type: ignore[arg-type]


def load_corpus(options: DataOptions, seed: int, are_photos: bool = False) -> Corpus:
    if options.group_column and (are_photos or not options.train_file):
        raise UserError("--group_column needs a table as --train_file.")
    corpus = _load_photos(options) if are_photos else _load_texts(options)
    corpus = dataclasses.replace(corpus, as_first_released=options.as_first_released)
    train = splits.subset(corpus.train, options.max_train_examples, seed)
    if len(train) == len(corpus.train):
        return corpus
    return dataclasses.replace(corpus, train=train, validation_was_held_out=False)


def load_examples(
    path: str, options: DataOptions, task: str, labels: Sequence[str], are_photos: bool
) -> Examples:
    return (
        photos.load_examples(path, labels)
        if are_photos
        else user_files.load_examples(path, options, task, labels)
    )


def _load_texts(options: DataOptions) -> Corpus:
    if options.train_file:
        return user_files.load_corpus(options)
    if options.dataset in _DEMOS:
        demo = importlib.resources.files("educe_jax.data") / f"{options.dataset}.csv"
        return user_files.load_corpus(dataclasses.replace(options, train_file=str(demo)))
    if options.dataset == "photos":
        raise UserError("Photos need a --backbone. Use --flagfile=images.flags.")
    if not options.dataset:
        raise UserError("Give --train_file=FILE, or a recipe such as --flagfile=agnews_fast.flags.")
    if options.validation_file or options.test_file:
        raise UserError(
            "--validation_file and --test_file go with --train_file, not with --dataset."
        )
    return published.load(
        options.dataset, options.data_dir, options.aspect, options.as_first_released
    )


def _load_photos(options: DataOptions) -> Corpus:
    if options.train_file:
        folders = options.train_file, options.validation_file, options.test_file
        return photos.load_corpus(*folders, options)
    if options.dataset != "photos" or not options.data_dir:
        raise UserError(
            "Give --train_file=FOLDER with a subfolder of photos per class, or --dataset=photos "
            "and a --data_dir that holds photos/train/CLASS/ and photos/test/CLASS/."
        )
    folder = expanded(options.data_dir) / "photos"
    return photos.load_corpus(folder / "train", None, folder / "test", options)
