"""Reads a corpus into arrays, and resolves the settings for it."""

import numpy as np

from educe_jax.config.defaults import Shape
from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data import photos
from educe_jax.data.examples import Corpus, example_weights
from educe_jax.errors import UserError, require_unforked
from educe_jax.features.reader import Reader, warn_of_cuts
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.models import kinds
from educe_jax.models.concepts.seeds import parse_seeds, require_room
from educe_jax.prototypes import concept_file
from educe_jax.prototypes.fitting import given_file
from educe_jax.prototypes.reader import ClauseReader
from educe_jax.training import devices
from educe_jax.training.prepared import Prepared
from educe_jax.workflows.classes import classes_of


def prepare(corpus: Corpus, settings: Settings, reading: type[Reader] | None = None) -> Prepared:
    reading = reading or classes_of(settings).reader
    if not kinds.kind_of(settings).leaves_model:
        raise UserError("The SVM is a baseline of experiments.train only, and makes no model.")
    kinds.warn_of_ignored(settings)
    # Mistakes in these two would otherwise show only after the slow part.
    require_room(parse_seeds(settings.seed_concepts), settings.concepts)
    example_weights(corpus.train.targets, settings.balance_classes)
    given = given_file(settings) if reading is ClauseReader else Definitions()
    require_unforked()
    devices.announce()
    reader, train, settings, facts, hashes = reading.for_training(corpus, settings)
    settings = kinds.resolve(settings, Shape.of(train.lengths, len(corpus.labels)))
    validation = reader.without_validation().encode(corpus.validation.inputs)
    warn_of_cuts(int(validation.cut.sum()), len(validation), "validation")
    hashes |= {
        **example_hashes(corpus, settings.reads_photos),
        "validation": digest(validation.ids, validation.lengths, corpus.validation.targets),
        "labels": digest(np.array(corpus.labels)),
    }
    if settings.concept_file:
        hashes["concept file"] = digest(digest_of_texts([concept_file.write(given)]))
    return Prepared(corpus, settings, reader, train, validation, facts, hashes, given)


def example_hashes(corpus: Corpus, are_photos: bool) -> dict[str, str]:
    """Of the texts, or the photos' contents, and their targets."""
    return {
        f"{name} examples": digest(
            digest_of_texts(map(photos.photo_digest, rows.inputs) if are_photos else rows.inputs),
            rows.targets,
        )
        for name, rows in (("training", corpus.train), ("validation", corpus.validation))
    }
