"""Turns raw inputs, texts or paths of photos, into rows of vectors."""

import array
import collections
import dataclasses
import hashlib
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from educe_jax.config import defaults
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data.photos import photo_digest
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.features.photo_reader import PhotoReader
from educe_jax.features.regions import Backbone
from educe_jax.features.tokens import Tokenizer
from educe_jax.features.tuning import TunedVectors, tune
from educe_jax.features.vectors import WordVectors, load_vectors, restore_vectors
from educe_jax.tasks import Targets

logger = logging.getLogger(__name__)

POOR_COVERAGE = 0.8
_REMEMBERED_WORDS = 100_000
_LOOKUP_CHUNK = 20_000


class _Indexed(NamedTuple):
    vocabulary: list[str]  # The word with id i is at i - 1.
    ids: np.ndarray
    full_lengths: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class TextReader:
    vectors: WordVectors | TunedVectors
    tokenizer: Tokenizer
    max_words: int
    # Spares a stream of predictions from looking up the common words again and again.
    _remembered: dict[str, np.ndarray] = dataclasses.field(default_factory=dict, repr=False)

    def encode(self, texts: Sequence[str]) -> Encoded:
        indexed = _index(texts, self.tokenizer, self.max_words)
        known = self._remembered
        new = [word for word in indexed.vocabulary if word not in known]
        found = dict(zip(new, self._lookup(new)[0][1:], strict=True))
        rows = [found[word] if word in found else known[word] for word in indexed.vocabulary]
        if len(known) + len(found) <= _REMEMBERED_WORDS:
            known.update(found)
        table = np.array([np.zeros(self.vectors.dimension, np.float16), *rows])
        return _encoded(table, indexed, self.max_words)

    def spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The character range of each word that `encode` keeps."""
        return [self.tokenizer.spans(text, self.max_words) for text in texts]

    def save(self, folder: Path) -> None:
        self.vectors.save(folder)

    def _lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A table with the zero row first, and which of the words the vectors cover."""
        table = np.zeros((len(words) + 1, self.vectors.dimension), np.float16)
        covered = np.zeros(len(words), bool)
        for start in range(0, len(words), _LOOKUP_CHUNK):
            chunk = slice(start, start + _LOOKUP_CHUNK)
            table[1:][chunk], covered[chunk] = self.vectors.lookup(words[chunk])
        return table, covered


Reader = TextReader | PhotoReader


class TrainingInputs(NamedTuple):
    reader: Reader
    encoded: Encoded
    facts: dict[str, float]  # For metrics.json.
    hashes: dict[str, str]  # Of nothing whose rounding differs between machines.


def read_training_inputs(
    inputs: Sequence[str], targets: Targets, settings: Settings
) -> TrainingInputs:
    """Builds the reader that suits these inputs, and encodes them."""
    if settings.backbone:
        photo_reader, encoded = PhotoReader.for_training(Backbone.fetch(settings.backbone), inputs)
        files = np.array([photo_digest(path) for path in inputs])
        return TrainingInputs(photo_reader, encoded, {}, {"train": digest(files, targets)})
    tokenizer = Tokenizer.ignoring(settings.ignore_words)
    indexed = _index(inputs, tokenizer, settings.max_words or MAX_WORDS)
    max_words = settings.max_words or default_max_words(indexed.full_lengths)
    vectors = load_vectors(settings.vectors, set(indexed.vocabulary))
    reader = TextReader(vectors, tokenizer, max_words)
    table, covered = reader._lookup(indexed.vocabulary)
    encoded = _encoded(table, indexed, settings.max_words or MAX_WORDS)
    if (encoded.lengths > max_words).any():
        short = encoded.excerpts(np.arange(len(encoded)), 0, np.minimum(encoded.lengths, max_words))
        encoded = dataclasses.replace(short, cut=indexed.full_lengths > max_words)
    warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
    if not encoded.lengths.any():
        raise UserError("The training texts hold no words.")
    facts, hashes = {"vector_coverage": _coverage(indexed, covered)}, _hashes(encoded, targets)
    if settings.tune_vectors:
        scale = defaults.vector_scale(settings, len(inputs))
        tuned, encoded = tune(vectors, indexed.vocabulary, encoded, targets, scale)
        reader = TextReader(tuned, tokenizer, max_words)
    return TrainingInputs(reader, encoded, facts, hashes)


def digest(*arrays: np.ndarray) -> str:
    summary = hashlib.sha256()
    for values in arrays:
        summary.update(np.ascontiguousarray(values).view(np.uint8).data)
    return summary.hexdigest()[:16]


def restore_reader(folder: Path, settings: Settings) -> Reader:
    if settings.backbone:
        return PhotoReader.restore(folder)
    tokenizer = Tokenizer.ignoring(settings.ignore_words)
    vectors: WordVectors | TunedVectors
    vectors = pretrained = restore_vectors(folder)
    if settings.tune_vectors:
        vectors = TunedVectors.restore(pretrained, folder, settings.vector_scale or 1)
    return TextReader(vectors, tokenizer, settings.max_words or MAX_WORDS)


def default_max_words(lengths: np.ndarray) -> int:
    """Cuts only outliers, each of which would otherwise set the width of many batches."""
    return int(np.clip(2 * np.quantile(lengths, 0.99), 512, MAX_WORDS))


def warn_of_cuts(cut: int, total: int, split: str) -> None:
    if cut:
        logger.warning(
            "%d of %d %s texts were cut at the length limit, --max_words.", cut, total, split
        )


def _hashes(encoded: Encoded, targets: Targets) -> dict[str, str]:
    return {
        "train": digest(encoded.ids, encoded.lengths, targets),
        "vectors": digest(encoded.table),
    }


def _index(texts: Iterable[str], tokenizer: Tokenizer, limit: int) -> _Indexed:
    id_of: dict[str, int] = collections.defaultdict(lambda: len(id_of) + 1)
    ids, lengths = array.array("i"), []
    for words in map(tokenizer.words, texts):
        lengths.append(len(words))
        ids.extend(map(id_of.__getitem__, words[:limit]))
    return _Indexed(list(id_of), np.frombuffer(ids, np.int32), np.array(lengths, int))


def _encoded(table: np.ndarray, indexed: _Indexed, limit: int) -> Encoded:
    lengths = indexed.full_lengths
    return Encoded(table, indexed.ids, np.minimum(lengths, limit), lengths > limit)


def _coverage(indexed: _Indexed, covered: np.ndarray) -> float:
    """The share of running words with a pretrained vector. Numbers and marks do not count."""
    counts = np.bincount(indexed.ids, minlength=len(covered) + 1)[1:]
    counts *= np.array([word[0].isalpha() for word in indexed.vocabulary], bool)
    coverage = float(counts[covered].sum() / max(counts.sum(), 1))
    logger.info("The vectors cover %.1f%% of the training words.", 100 * coverage)
    if coverage < POOR_COVERAGE:
        logger.warning(
            "Vector coverage is poor. For a language other than English, try "
            "--vectors=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
        )
    return coverage
