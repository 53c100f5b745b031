"""Whether a sentence encoder can read a word, or a language."""

import collections
import functools
import logging
import unicodedata
from collections.abc import Sequence

import tokenizers

from educe_jax.config.defaults import MULTILINGUAL_ENCODER

logger = logging.getLogger(__name__)

# An English vocabulary has the letters of other scripts too, but hardly any of their words.
_PIECES_OF_A_KNOWN_SCRIPT = 1_200
_COMMON_ENGLISH = ("because", "something", "although", "through", "everything", "whether")


class Legibility:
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
