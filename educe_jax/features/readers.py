"""The reader for each of the units that an input can be cut into."""

from educe_jax.config.settings import Settings
from educe_jax.features.photo_reader import PhotoReader
from educe_jax.features.reader import Reader
from educe_jax.features.sentence_reader import SentenceReader
from educe_jax.features.word_reader import WordReader
from educe_jax.models.kinds import Units, units_of

_READERS: dict[Units, type[Reader]] = {
    Units.WORDS: WordReader,
    Units.SENTENCES: SentenceReader,
    Units.REGIONS: PhotoReader,
}


def reader_class(settings: Settings) -> type[Reader]:
    return _READERS[units_of(settings)]
