"""Reads a text as words, each with a fixed vector and, if asked, its context."""

import array
import collections
import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from educe_jax.config import defaults
from educe_jax.config.settings import MAX_WORDS, SKIPGRAM, Settings
from educe_jax.data import splits
from educe_jax.data.copies import Groups
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.inputs import TrainingInputs, warn_of_cuts
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.features.words.context import Context, sentences
from educe_jax.features.words.tuning import TunedVectors, tune
from educe_jax.features.words.vectors import WordVectors, load_vectors, restore_vectors
from educe_jax.files import hub
from educe_jax.files.digests import digest
from educe_jax.runtime import deferred
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.reader import Ranges, Reader
from educe_jax.runtime.text import languages
from educe_jax.runtime.text.tokens import Tokenizer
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
class WordReader(Reader):
    vectors: WordVectors | TunedVectors
    tokenizer: Tokenizer
    max_words: int
    context: Context | None = None
    # Spares a stream of predictions from looking up the common words again and again.
    _remembered: dict[str, np.ndarray] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def for_training(cls, corpus: Corpus, settings: Settings) -> TrainingInputs:
        train = corpus.train
        group = splits.groups_of_examples(train) if train.groups else None
        return cls.for_texts(
            train.inputs,
            train.targets,
            settings,
            group,
            corpus.as_first_released,
            corpus.unlabelled,
        )

    @classmethod
    def for_texts(
        cls,
        inputs: Sequence[str],
        targets: Targets,
        settings: Settings,
        group: Groups | None = None,
        as_first_released: bool = False,
        unlabelled: Callable[[], Sequence[str]] | None = None,
    ) -> TrainingInputs:
        if settings.normalise_text is None:  # A run begun without it must go on without it.
            settings = dataclasses.replace(settings, normalise_text=not as_first_released)
        name = settings.vectors or defaults.word_vectors(languages.find(inputs))
        settings = dataclasses.replace(settings, vectors=name)
        model = pretrained.fetch(name) if settings.encoder == "context" else None
        tokenizer = Tokenizer.of(settings)
        indexed = _index(inputs, tokenizer, settings.max_words or MAX_WORDS)
        max_words = settings.max_words or default_max_words(indexed.full_lengths)
        if name == SKIPGRAM:
            texts = unlabelled() if unlabelled else []
            vectors = _learnt_vectors(texts or inputs, tokenizer, settings.seed)
        else:
            vocabulary = set(indexed.vocabulary)
            vectors = load_vectors(name, vocabulary, tries_capitals=not as_first_released)
        reader = cls(vectors, tokenizer, max_words)
        table, covered = reader._lookup(indexed.vocabulary)
        encoded = _encoded(table, indexed, settings.max_words or MAX_WORDS).shortened(max_words)
        warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
        if not encoded.lengths.any():
            raise UserError("The training texts hold no words.")
        coverage = _coverage(indexed, covered)
        facts = {
            "vector_coverage": coverage,
            "language_warnings": _warn_of_coverage(coverage),
            "vectors_revision": hub.revision(name),
        }
        hashes = _hashes(encoded, targets)
        found = sentences(encoded, indexed.vocabulary) if model else []  # Tuning changes the ids.
        scale = defaults.vector_scale(settings, len(inputs))
        if settings.tune_vectors:
            tuned, encoded = tune(vectors, indexed.vocabulary, encoded, targets, scale, group)
            reader = cls(tuned, tokenizer, max_words)
        if model:
            logger.info("Reading %s words in context with %s.", f"{len(encoded.ids):,}", name)
            encoder = SentenceEncoder(model, settings.precision)
            context = Context.fit(encoder, found)
            reader = dataclasses.replace(reader, context=context)
            encoded = context.add_to(encoded, found)
        settings = dataclasses.replace(settings, max_words=max_words, vector_scale=scale)
        return TrainingInputs(reader, encoded, settings, facts, hashes)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        vectors: WordVectors | TunedVectors
        vectors = untuned = restore_vectors(folder)
        if settings.tune_vectors:
            vectors = TunedVectors.restore(untuned, folder, settings.vector_scale or 1)
        has_context = settings.encoder == "context"
        context = Context.restore(folder, settings.precision) if has_context else None
        return cls(vectors, Tokenizer.of(settings), settings.max_words or MAX_WORDS, context)

    def alone(self, encoded: Encoded) -> Encoded:
        return dataclasses.replace(encoded, table=encoded.table[:, : self.vectors.dimension])

    def pretrained(self, encoded: Encoded) -> Encoded:
        if not isinstance(self.vectors, TunedVectors):
            return self.alone(encoded)
        table = encoded.table[:, : self.vectors.pretrained.dimension] / self.vectors.scale
        return dataclasses.replace(encoded, table=table)

    def encode(self, texts: Sequence[str]) -> Encoded:
        indexed = _index(texts, self.tokenizer, self.max_words)
        known = self._remembered
        new = [word for word in indexed.vocabulary if word not in known]
        found = dict(zip(new, self._lookup(new)[0][1:], strict=True))
        rows = [found[word] if word in found else known[word] for word in indexed.vocabulary]
        if len(known) + len(found) <= _REMEMBERED_WORDS:
            known.update(found)
        table = np.array([np.zeros(self.vectors.dimension, np.float16), *rows])
        encoded = _encoded(table, indexed, self.max_words)
        if not self.context:
            return encoded
        return self.context.add_to(encoded, sentences(encoded, indexed.vocabulary))

    def spans(self, texts: Sequence[str]) -> list[Ranges]:
        return [self.tokenizer.spans(text, self.max_words) for text in texts]

    def save(self, folder: Path) -> None:
        self.vectors.save(folder)
        if self.context:
            self.context.save(folder)

    def warm_up(self) -> None:
        if self.context:
            self.context.encoder.warm_up()

    def _lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A table with the zero row first, and which of the words the vectors cover."""
        table = np.zeros((len(words) + 1, self.vectors.dimension), np.float16)
        covered = np.zeros(len(words), bool)
        for start in range(0, len(words), _LOOKUP_CHUNK):
            chunk = slice(start, start + _LOOKUP_CHUNK)
            table[1:][chunk], covered[chunk] = self.vectors.lookup(words[chunk])
        return table, covered


def default_max_words(lengths: np.ndarray) -> int:
    """Cuts only outliers, each of which would otherwise set the width of many batches."""
    return int(np.clip(2 * np.quantile(lengths, 0.99), 512, MAX_WORDS))


def _hashes(encoded: Encoded, targets: Targets) -> dict[str, str]:
    return {
        "train": digest(encoded.ids, encoded.lengths, targets),
        "vectors": digest(encoded.table),
    }


def _learnt_vectors(texts: Sequence[str], tokenizer: Tokenizer, seed: int) -> WordVectors:
    try:
        skipgram = deferred.load("features.words.skipgram")
    except ImportError as error:  # It is left out where it has no wheel.
        raise UserError(f"--vectors=skipgram needs gensim: pip install gensim ({error})") from error
    return skipgram.learn_vectors(texts, tokenizer, seed)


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
    return coverage


def _warn_of_coverage(coverage: float) -> list[str]:
    if coverage >= POOR_COVERAGE:
        return []
    warning = (
        "Vector coverage is poor. For a language other than English, try "
        f"--vectors={defaults.MULTILINGUAL_ENCODER}."
    )
    logger.warning("%s", warning)
    return [warning]
