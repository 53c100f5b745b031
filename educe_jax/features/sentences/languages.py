"""Which languages some texts are in."""

import collections
import functools
from collections.abc import Sequence
from typing import Any

_SAMPLED_TEXTS, _READ_CHARACTERS = 600, 300
_LEAST_SHARE = 0.05  # Rarer ones are mostly mistakes of the identifier.
_SURE = 0.9


def find(texts: Sequence[str]) -> tuple[str, ...]:
    """The ISO codes of the languages of a fair share of the texts, the commonest first."""
    sample = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    guesses = [_identifier(()).classify(_opening(text)) for text in sample]
    counts = collections.Counter(code for code, chance in guesses if chance >= _SURE)
    least = max(_LEAST_SHARE * len(sample), 2)
    found = tuple(code for code, count in counts.most_common() if count >= least)
    if found:
        return found
    # Texts of a few words leave no sure guess, but together they may.
    code, chance = _identifier(()).classify(" ".join(map(_opening, sample)))
    return (code if chance >= _SURE else "en",)


def among(languages: tuple[str, ...], text: str) -> str:
    """The likeliest of these. The identifier takes a second to load, and one needs none."""
    if len(languages) == 1:
        return languages[0]
    return str(_identifier(languages).classify(_opening(text))[0])


def _opening(text: str) -> str:
    return text[:_READ_CHARACTERS].encode(errors="ignore").decode()


@functools.lru_cache(2)
def _identifier(languages: tuple[str, ...]) -> Any:
    from py3langid import langid

    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    # "zxx" stands for codes and numbers, which are no language.
    identifier.set_languages(languages or [code for code in identifier.nb_classes if code != "zxx"])
    return identifier
