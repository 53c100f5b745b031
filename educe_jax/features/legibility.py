"""Whether a sentence encoder can read a word, or a language."""

import collections
import functools
import logging
import unicodedata
from collections.abc import Sequence

import tokenizers

logger = logging.getLogger(__name__)

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# An English vocabulary has the letters of other scripts too, but hardly any of their words.
_PIECES_OF_A_KNOWN_SCRIPT = 1_200
_FOREIGN_PIECES_PER_WORD = 1.5  # English takes about 1.15 in an English vocabulary.
_FOREIGN_SCRIPT_SHARE = 0.2


class Legibility:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer = tokenizer

    def knows_script(self, word: str) -> bool:
        return word[0].isalpha() and (word[0].isascii() or _script(word[0]) in self._scripts)

    def warn_of_language(self, words: Sequence[str], encoder: str) -> list[str]:
        """Logs and returns the warning, if any, given a sample of running words."""
        words = [word for word in words if word[0].isalpha()]
        batch = self._tokenizer.encode_batch_fast(words, add_special_tokens=False)
        pieces = sum(map(len, batch)) / max(len(words), 1)
        strange = sum(not self.knows_script(word) for word in words) / max(len(words), 1)
        in_shreds = pieces > _FOREIGN_PIECES_PER_WORD and len(self._scripts) < 3
        if not in_shreds and strange <= _FOREIGN_SCRIPT_SHARE:
            return []
        warning = (
            f"{encoder} does not seem to know the language of these texts, so the concepts will be "
            f"loose. For a language other than English, use --vectors={MULTILINGUAL}."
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
