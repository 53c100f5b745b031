"""Prepares a published set once with tensorflow-datasets, and reads it back in bulk."""

import contextlib
import dataclasses
import functools
import hashlib
import io
import json
import logging
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import absl.logging
import filelock
import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.proto import tf_example_pb2

from educe_jax.data.examples import Annotation, Corpus, Examples
from educe_jax.data.published.source import Source
from educe_jax.errors import UserError
from educe_jax.files.cache import cache_dir
from educe_jax.files.digests import digest_of_file

_SPLITS = ("train", "validation", "test")


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """Some releases of tfds would look every new data set up on Google Cloud Storage."""


class PublishedSet(tfds.core.GeneratorBasedBuilder):
    """The splits that `source` reads from `paths`, in their order, as array records."""

    # Raise this when a reader or a split changes, or caches will serve the old rows.
    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, source: Source, paths: Sequence[Path], data_dir: Path) -> None:
        self.name, self._source, self._paths = source.folder, source, paths
        self._target_type = np.uint8 if source.task == "classes" else np.float64
        super().__init__(data_dir=data_dir, file_format="array_record")

    def _info(self) -> tfds.core.DatasetInfo:
        # Stored as bytes, since tfds would round a list of floats to single precision.
        targets = tfds.features.Tensor(
            shape=(len(self._source.labels),), dtype=self._target_type, encoding="bytes"
        )
        text = tfds.features.Text()
        features = {"text": text, "targets": targets, "annotation": text}
        return _LocalInfo(
            builder=self,
            description=self._source.title,
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        splits = self._source.read(*self._paths)
        return dict(zip(_SPLITS, map(self._generate_examples, splits), strict=True))

    def _generate_examples(self, examples: Examples) -> Iterator[tuple[int, dict[str, Any]]]:
        for row, (text, targets) in enumerate(zip(examples.inputs, examples.targets, strict=True)):
            annotation = json.dumps(examples.annotations[row]) if examples.annotations else ""
            yield row, {"text": text, "targets": targets, "annotation": annotation}

    def prepare(self) -> None:
        offline = tfds.download.DownloadConfig(try_download_gcs=False)
        self.download_and_prepare(download_config=offline)

    def read(self, split: str) -> Examples:
        """A whole split. Parsing the records here is far faster than tfds's general decoder."""
        records = self.as_data_source(
            split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES
        )
        texts, targets, marks = [], bytearray(), []
        for record in records.__getitems__(range(len(records))):
            fields = tf_example_pb2.Example.FromString(record).features.feature
            texts.append(fields["text"].bytes_list.value[0].decode())
            targets += fields["targets"].bytes_list.value[0]
            if annotation := fields["annotation"].bytes_list.value[0]:
                marks.append(_parse_annotation(annotation))
        matrix = np.frombuffer(targets, self._target_type).reshape(len(texts), -1)
        return Examples(texts, matrix, marks or None)


def load(source: Source, paths: Sequence[Path], as_first_released: bool = False) -> Corpus:
    if as_first_released:
        read = functools.partial(source.read, as_first_released=True)
        source = dataclasses.replace(source, read=read)
    try:
        fingerprint = _fingerprint(source, paths, as_first_released)
        folder = cache_dir("prepared") / f"{source.folder}-{fingerprint}"
        with filelock.FileLock(f"{folder}.lock"), _quiet():
            if folder.exists():
                # tfds and its record reader meet damage with errors of many types.
                with contextlib.suppress(Exception):
                    return _corpus(source, paths, folder)
                shutil.rmtree(folder)
            return _corpus(source, paths, folder)
    except OSError as error:
        raise UserError(f"Could not prepare {source.title}: {error}") from error


def _corpus(source: Source, paths: Sequence[Path], folder: Path) -> Corpus:
    builder = PublishedSet(source, paths, folder)
    builder.prepare()
    train, validation, test = map(builder.read, _SPLITS)
    return Corpus(source.task, source.labels, train, validation, test)


def _fingerprint(source: Source, paths: Sequence[Path], as_first_released: bool) -> str:
    """tfds caches by name and version alone, and would serve a subset as the full set."""
    parts = [*source.labels, *map(digest_of_file, paths)]
    if not as_first_released:
        parts.append("near copies together")
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _parse_annotation(encoded: bytes) -> Annotation:
    return {
        name: [(start, end) for start, end in spans] for name, spans in json.loads(encoded).items()
    }


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """tfds reports its steps on standard output, which is for results, and in absl's log."""

    def is_serious(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    tfds.display_progress_bar(sys.stderr.isatty())
    logger = absl.logging.get_absl_logger()
    logger.addFilter(is_serious)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.removeFilter(is_serious)
