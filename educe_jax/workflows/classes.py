"""The classes that read and predict. They are imported on demand, since most of them need JAX."""

import pkgutil
from typing import NamedTuple

from educe_jax.config.settings import Settings
from educe_jax.features.reader import Reader
from educe_jax.models.kinds import Units, units_of
from educe_jax.prediction.predictor import Predictor


class Classes(NamedTuple):
    reader: type[Reader]
    predictor: type[Predictor]


_BY_UNITS = {
    Units.WORDS: ("features.words.reader:WordReader", "prediction.predictor:Predictor"),
    Units.SENTENCES: ("prototypes.reader:ClauseReader", "prototypes.predictor:PrototypePredictor"),
    Units.REGIONS: ("features.photos.reader:PhotoReader", "prediction.predictor:Predictor"),
}
_OF_FORMAT_2 = "legacy.reader:SentenceReader", "legacy.predictor:SentencePredictor"
_EXPORTED = "prototypes.exported:ExportedReader", "prototypes.exported:ExportedPredictor"


def classes_of(
    settings: Settings, format_version: int = Predictor.format_version, is_exported: bool = False
) -> Classes:
    units = units_of(settings)
    is_old = units is Units.SENTENCES and format_version == 2
    names = _EXPORTED if is_exported else _OF_FORMAT_2 if is_old else _BY_UNITS[units]
    return Classes(*(pkgutil.resolve_name(f"educe_jax.{name}") for name in names))
