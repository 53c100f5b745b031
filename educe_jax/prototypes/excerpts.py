"""Builds the reader that suits the training texts, and reads them as excerpts."""

import dataclasses
import logging
from pathlib import Path

import numpy as np

from educe_jax.config import defaults
from educe_jax.config.definitions import Definitions
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.options import resolved
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data import splits
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.inputs import TrainingInputs, warn_of_cuts
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.files import hub
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.prototypes import scales
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.encoder.model import SentenceModel
from educe_jax.runtime.prototypes import formulas
from educe_jax.runtime.prototypes.excerpts import Cutting
from educe_jax.runtime.prototypes.reader import ClauseReader, Clauses
from educe_jax.runtime.prototypes.terms import Vocabulary
from educe_jax.runtime.text import languages
from educe_jax.runtime.text.tokens import Tokenizer
from educe_jax.tasks import TASKS

logger = logging.getLogger(__name__)

_NO_FILE = Definitions()
_SCALE_TEXTS, _SCALE_WORDS = 1_000, 120


def for_training(
    corpus: Corpus, settings: Settings, given: Definitions = _NO_FILE
) -> TrainingInputs:
    """`given` is the owner's concept file. The facts include the `scale`."""
    texts, spoken = corpus.train.inputs, languages.find(corpus.train.inputs)
    settings = dataclasses.replace(
        settings,
        vectors=settings.vectors or defaults.sentence_encoder(spoken),
        max_words=settings.max_words or MAX_WORDS,
        normalise_text=settings.normalise_text is not False,
    )
    name, config = resolved(settings.vectors), PrototypeConfig.of(settings)
    encoder = SentenceEncoder(pretrained.fetch(name), settings.precision, remember=True)
    stock = formulas.usual(spoken, corpus.train) if given.formulas is None else given.formulas
    reader = ClauseReader(
        encoder=encoder,
        tokenizer=Tokenizer.of(settings),
        max_words=resolved(settings.max_words),
        centre=np.zeros(0),
        languages=spoken,
        vocabulary=Vocabulary.of([], 0),
        cutting=Cutting.CLAUSES if config.has("clauses") else Cutting.SENTENCES,
        formulas=formulas.without(stock, given.corrections),
        learnt_validation=corpus.validation_was_held_out and config.has("refit"),
    )
    doubts = reader.legibility.warn_of_languages(spoken, name)
    scale = _scale(reader, corpus) if config.has("order") else ()
    if TASKS[corpus.task].is_exclusive and not scale and config.has("passages"):
        reader = dataclasses.replace(reader, cutting=Cutting.PASSAGES)
    reader, encoded = _fitted(reader, encoder, corpus, settings)
    if not encoded.ids.any():
        raise UserError(f"--vectors={name} can read none of the training texts.")
    warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
    facts = {
        "languages": spoken,
        "language_warnings": doubts,
        "vectors_revision": hub.revision(name),
        "scale": scale,
    }
    hashes = {
        "train": digest(digest_of_texts(texts), corpus.train.targets),
        "vectors": encoder.model.fingerprint,
    }
    return TrainingInputs(reader, encoded, settings, facts, hashes)


def restore_reader(folder: Path, settings: Settings) -> ClauseReader:
    encoder = SentenceEncoder(SentenceModel.restore(folder), settings.precision)
    return ClauseReader.restore(folder, settings, encoder)


def _scale(reader: ClauseReader, corpus: Corpus) -> tuple[float, ...]:
    """Where the classes lie, if they are in order. A sample of the texts is enough to tell."""
    if not (TASKS[corpus.task].is_exclusive and scales.may_be_ordered(corpus.labels)):
        return ()
    sample = splits.subset(corpus.train, _SCALE_TEXTS, seed=0)
    hasty = dataclasses.replace(reader, max_words=min(reader.max_words, _SCALE_WORDS))
    cut = hasty.cut(sample.inputs)
    vectors = reader.encoder.encode(cut.texts)
    means = Encoded(vectors, np.arange(len(vectors)), cut.lengths, cut.truncated).means()
    has_words = cut.lengths > 0
    targets = sample.targets[has_words]
    found = scales.positions(corpus.labels, targets, means[has_words], reader.tone())
    if found:
        ordered = (corpus.labels[label] for label in np.argsort(found))
        logger.info("The classes lie on a scale: %s.", " < ".join(ordered))
    return found


def _fitted(
    reader: ClauseReader, encoder: SentenceEncoder, corpus: Corpus, settings: Settings
) -> tuple[ClauseReader, Clauses]:
    """The reader with its centre and its terms, and the training texts as it reads them."""
    cut = reader.cut(corpus.train.inputs)
    if not cut.texts:
        raise UserError("The training texts hold no words.")
    logger.info("Encoding %s %s with %s.", f"{len(cut.texts):,}", reader.cutting, settings.vectors)
    if settings.tune_layers:
        vectors, lower = encoder.ready_to_tune(cut.texts, settings.tune_layers)
    else:
        vectors, lower = encoder.encode(cut.texts), None
    held = reader.cut(corpus.validation.inputs).texts if reader.learnt_validation else []
    words = list(map(reader.tokenizer.plain_words, [*cut.texts, *held]))
    vocabulary = Vocabulary.of(words, PrototypeConfig.of(settings).most_terms(len(corpus.labels)))
    reader = dataclasses.replace(reader, centre=vectors.mean(0, np.float32), vocabulary=vocabulary)
    encoded = reader.encoded(cut, vectors, words[: len(cut.texts)])
    return reader, dataclasses.replace(encoded, lower=lower)
