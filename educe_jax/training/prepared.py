"""A corpus that has been read into arrays, with the settings resolved for it."""

from typing import Any, NamedTuple

from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus


class Prepared(NamedTuple):
    corpus: Corpus
    settings: Settings
    reader: Any  # As in `TrainingInputs`, also for the next two.
    train: Any
    validation: Any
    facts: dict[str, Any]
    hashes: dict[str, str]  # Fingerprints of the data that training depends on.
    given: Definitions  # The owner's topics and corrections, if any.
    is_format_2: bool = False  # An unfinished prototype run of release 0.2, which `legacy` ends.
