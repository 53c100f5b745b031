"""Which languages some texts are in."""

import collections
import functools
import random
from collections.abc import Sequence
from typing import Any

from py3langid import langid

_SAMPLED_TEXTS, _READ_CHARACTERS = 600, 300
_LEAST_SHARE = 0.05  # Rarer ones are mostly mistakes of the identifier.
# A text is foreign if its likeliest language is so many times as likely as English. That language's
# own chance tells less, since close relatives such as Croatian and Bosnian share it.
_ODDS = 20


def find(texts: Sequence[str]) -> tuple[str, ...]:
    """The ISO codes of the languages of a fair share of the texts, the commonest first."""
    sample = random.Random(0).sample(list(texts), min(len(texts), _SAMPLED_TEXTS))
    counts = _counted(list(map(_opening, sample)))
    least = max(_LEAST_SHARE * len(sample), min(2, len(sample)))
    found = [code for code, count in counts.most_common() if count >= least]
    foreign = [code for code, _ in counts.most_common() if code != "en"]
    if foreign and set(found) <= {"en"} and counts.total() - counts["en"] >= least:
        found.append(foreign[0])  # Each is rare, but together they are not.
    return tuple(found) or ("en",)


def among(languages: tuple[str, ...], text: str) -> str:
    """The likeliest of these. The identifier takes a second to load, and one needs none."""
    if len(languages) == 1:
        return languages[0]
    return str(_identifier(languages).classify(_opening(text))[0])


def _counted(texts: Sequence[str]) -> collections.Counter[str]:
    """The number of texts in each language. Those that could be in any are left out."""
    counts, guessed = collections.Counter[str](), collections.defaultdict(list)
    for text in texts:
        ranked = _identifier(()).rank(text)
        likeliest, chance = ranked[0]
        if likeliest == "en":
            counts["en"] += 1
        elif chance >= _ODDS * dict(ranked)["en"]:
            guessed[likeliest].append(text)
    for alike in guessed.values():  # Together, short texts tell a language from its relatives.
        counts[_identifier(()).classify(" ".join(alike))[0]] += len(alike)
    return counts


def _opening(text: str) -> str:
    return text[:_READ_CHARACTERS].encode(errors="ignore").decode()


@functools.lru_cache(2)
def _identifier(languages: tuple[str, ...]) -> Any:
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    # "zxx" stands for codes and numbers, which are no language.
    identifier.set_languages(languages or [code for code in identifier.nb_classes if code != "zxx"])
    return identifier
