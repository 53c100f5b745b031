"""The classes that read and predict, for each of the units that an input can be cut into."""

from typing import NamedTuple

from educe_jax.config.settings import Settings
from educe_jax.features.photos.reader import PhotoReader
from educe_jax.features.reader import Reader
from educe_jax.features.words.reader import WordReader
from educe_jax.legacy.predictor import SentencePredictor
from educe_jax.legacy.reader import SentenceReader
from educe_jax.models.kinds import Units, units_of
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import ClauseReader


class Classes(NamedTuple):
    reader: type[Reader]
    predictor: type[Predictor]


_CLASSES = {
    Units.WORDS: Classes(WordReader, Predictor),
    Units.SENTENCES: Classes(ClauseReader, PrototypePredictor),
    Units.REGIONS: Classes(PhotoReader, Predictor),
}


def classes_of(settings: Settings, format_version: int = Predictor.format_version) -> Classes:
    units = units_of(settings)
    if units is Units.SENTENCES and format_version == SentencePredictor.format_version:
        return Classes(SentenceReader, SentencePredictor)
    return _CLASSES[units]
