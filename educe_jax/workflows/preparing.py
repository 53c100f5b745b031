"""Reads a corpus into arrays, and resolves the settings for it."""

from typing import Any, NamedTuple

import numpy as np

from educe_jax.config.defaults import Shape
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Reader, warn_of_cuts
from educe_jax.features.readers import reader_class
from educe_jax.files.digests import digest
from educe_jax.models import kinds


class Prepared(NamedTuple):
    corpus: Corpus
    settings: Settings
    reader: Reader
    train: Encoded
    validation: Encoded
    facts: dict[str, Any]
    hashes: dict[str, str]  # Fingerprints of the data that training depends on.


def prepare(corpus: Corpus, settings: Settings) -> Prepared:
    reading = reader_class(settings)
    if not kinds.kind_of(settings).build:
        raise UserError("The SVM is a baseline of experiments.train only, and makes no model.")
    kinds.warn_of_ignored(settings)
    reader, train, settings, facts, hashes = reading.for_training(corpus, settings)
    settings = kinds.resolve(settings, Shape.of(train.lengths, len(corpus.labels)))
    validation = reader.without_validation().encode(corpus.validation.inputs)
    warn_of_cuts(int(validation.cut.sum()), len(validation), "validation")
    hashes |= {
        "validation": digest(validation.ids, validation.lengths, corpus.validation.targets),
        "labels": digest(np.array(corpus.labels)),
    }
    return Prepared(corpus, settings, reader, train, validation, facts, hashes)
