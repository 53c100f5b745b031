"""A corpus that has been read into arrays, with the settings resolved for it."""

from typing import Any, NamedTuple

from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Reader


class Prepared(NamedTuple):
    corpus: Corpus
    settings: Settings
    reader: Reader
    train: Encoded
    validation: Encoded
    facts: dict[str, Any]
    hashes: dict[str, str]  # Fingerprints of the data that training depends on.
    given: Definitions  # The owner's topics and corrections, if any.
