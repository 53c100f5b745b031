"""Reads a corpus into arrays, and resolves the settings for it."""

import dataclasses
import functools
import logging
from collections.abc import Callable

import numpy as np

from educe_jax.config import kinds
from educe_jax.config.defaults import Shape
from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data import photos
from educe_jax.data.examples import Corpus, example_weights
from educe_jax.errors import UserError, require_unforked
from educe_jax.features.inputs import TrainingInputs, warn_of_cuts
from educe_jax.features.photos.reader import PhotoReader
from educe_jax.features.words.reader import WordReader
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.legacy.reader import SentenceReader
from educe_jax.models.concepts.seeds import parse_seeds, require_room
from educe_jax.prototypes import excerpts
from educe_jax.prototypes.editing import concept_file
from educe_jax.training import devices
from educe_jax.training.prepared import Prepared
from educe_jax.workflows import owner_files

logger = logging.getLogger(__name__)


def prepare(
    corpus: Corpus,
    settings: Settings,
    is_format_2: bool = False,
    begun_with: str | None = None,
) -> Prepared:
    """`begun_with` are the ignored words of the run that is being resumed, if any."""
    units = kinds.units_of(settings)
    if not kinds.kind_of(settings).leaves_model:
        raise UserError("The SVM is a baseline of educe train only, and makes no model.")
    if settings.encoder == "context" and begun_with is None:
        raise UserError("--encoder=context is retired. Use --vectors=skipgram --encoder=rcnn.")
    kinds.warn_of_ignored(settings)
    # Mistakes in these two would otherwise show only after the slow part.
    require_room(parse_seeds(settings.seed_concepts), settings.concepts)
    example_weights(corpus.train.targets, settings.balance_classes)
    given, file_hashes = Definitions(), {}
    if settings.concept_file and units is kinds.Units.SENTENCES and not is_format_2:
        given = concept_file.read(settings.concept_file)
        file_hashes["concept file's"] = concept_file.content_hash(given)
        given = owner_files.completed(given, settings.concept_file)
        _announce_replaced(given)
        replies = settings.quoted_replies or given.quoted_replies
        settings = dataclasses.replace(settings, quoted_replies=replies)
    # A run that release 0.3 began took no words from its concept file, and goes on so.
    if begun_with != settings.ignore_words:
        words = filter(None, [settings.ignore_words, owner_files.further_words(given, settings)])
        settings = dataclasses.replace(settings, ignore_words=", ".join(words))
    require_unforked()
    devices.announce()
    readers: dict[kinds.Units, Callable[..., TrainingInputs]] = {
        kinds.Units.WORDS: WordReader.for_training,
        kinds.Units.REGIONS: PhotoReader.for_training,
        kinds.Units.SENTENCES: functools.partial(excerpts.for_training, given=given),
    }
    read = SentenceReader.for_training if is_format_2 else readers[units]
    reader, train, settings, facts, hashes = read(corpus, settings)
    settings = kinds.resolve(settings, Shape.of(train.lengths, len(corpus.labels)))
    validation = reader.without_validation().encode(corpus.validation.inputs)
    warn_of_cuts(int(validation.cut.sum()), len(validation), "validation")
    hashes |= {
        **example_hashes(corpus, settings.reads_photos),
        "validation": digest(validation.ids, validation.lengths, corpus.validation.targets),
        "labels": digest(np.array(corpus.labels)),
        **file_hashes,
    }
    return Prepared(corpus, settings, reader, train, validation, facts, hashes, given, is_format_2)


def example_hashes(corpus: Corpus, are_photos: bool) -> dict[str, str]:
    """Of the texts, or the photos' contents, and their targets."""
    return {
        f"{name} examples": digest(
            digest_of_texts(map(photos.photo_digest, rows.inputs) if are_photos else rows.inputs),
            rows.targets,
        )
        for name, rows in (("training", corpus.train), ("validation", corpus.validation))
    }


def _announce_replaced(given: Definitions) -> None:
    kept = {topic.name for topic in given.for_training().topics}
    if names := [repr(topic.name) for topic in given.topics if topic.name not in kept]:
        logger.warning(
            "These discovered topics are not approved, so training replaces them: %s. "
            "To keep one, set `approved: true`.",
            ", ".join(names),
        )
