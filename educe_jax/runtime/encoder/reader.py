"""What the readers share whose units each go through a sentence encoder."""

import collections
import dataclasses
import functools
import logging
import unicodedata
from collections.abc import Sequence

import numpy as np
import tokenizers
from jaxtyping import Float

from educe_jax.config.defaults import MULTILINGUAL_ENCODER
from educe_jax.runtime.encoder.encoding import Encoder, Vectors
from educe_jax.runtime.reader import Reader
from educe_jax.runtime.text.tokens import Tokenizer

_ROWS_AT_ONCE = 2_048

logger = logging.getLogger(__name__)

# An English vocabulary has the letters of other scripts too, but hardly any of their words.
_PIECES_OF_A_KNOWN_SCRIPT = 1_200
_COMMON_ENGLISH = ("because", "something", "although", "through", "everything", "whether")


@dataclasses.dataclass(frozen=True, eq=False)
class EncoderReader(Reader):
    narrowest_batch = 4

    encoder: Encoder
    tokenizer: Tokenizer
    max_words: int
    centre: Float[np.ndarray, " dimension"]  # Of the training texts' units.

    def vectors(self, units: Sequence[str]) -> Vectors:
        return centred(self.encoder.encode(units), self.centre)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self.encoder.encode(texts)

    def remember(self, is_on: bool) -> None:
        self.encoder.remember(is_on)

    def warm_up(self) -> None:
        self.encoder.warm_up()

    @functools.cached_property
    def legibility(self) -> "Legibility":
        return Legibility(self.encoder.model.tokenizer)


def centred(vectors: Vectors, centre: Float[np.ndarray, " dimension"]) -> Vectors:
    """Less the centre, and of unit length. In place and in parts, since there may be millions."""
    for part in np.array_split(vectors, len(vectors) // _ROWS_AT_ONCE + 1):
        moved = part - centre
        part[:] = moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-6)
    return vectors


class Legibility:
    """Whether an encoder can read a word, or a language."""

    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer = tokenizer

    def knows_script(self, word: str) -> bool:
        return word[0].isalpha() and (word[0].isascii() or _script(word[0]) in self._scripts)

    def warn_of_languages(self, languages: Sequence[str], encoder: str) -> list[str]:
        """Logs and returns a warning, if the encoder knows English alone and the texts do not."""
        foreign = [language for language in languages if language != "en"]
        english = self._tokenizer.encode_batch_fast(_COMMON_ENGLISH, add_special_tokens=False)
        if not foreign or len(self._scripts) > 2 or max(map(len, english)) > 1:
            return []
        warning = (
            f"{encoder} does not seem to know the language of {'some of ' * ('en' in languages)}"
            f"these texts ({', '.join(foreign)}), so the concepts will be loose. For a language "
            f"other than English, use --vectors={MULTILINGUAL_ENCODER}."
        )
        logger.warning("%s", warning)
        return [warning]

    @functools.cached_property
    def _scripts(self) -> set[str]:
        counts = collections.Counter(_script(piece[-1]) for piece in self._tokenizer.get_vocab())
        return {"LATIN"} | {
            script
            for script, count in counts.items()
            if script and count >= _PIECES_OF_A_KNOWN_SCRIPT
        }


@functools.lru_cache(20_000)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0] if letter.isalpha() else ""
