"""Chooses the few real excerpts that stand for many. They hold nobody's contact details."""

from collections.abc import Sequence

import numpy as np
import regex
from jaxtyping import Bool

from educe_jax.prototypes.topics.view import Vectors
from educe_jax.runtime.encoded import unit

_SHORTEST = 12  # Characters. Shorter ones seldom read well alone.
_CAPITALISED = r"\p{Lu}[\p{L}'’-]*"
# An address of any kind, or three digits with the rest of their number, postcode or reference.
_PRIVATE = regex.compile(
    r"(?<!\S)\S*?(?:@|://|www\.)\S+"
    rf"|\b\d+\p{{L}}?,?(?: {_CAPITALISED}){{2,3}}"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b"
    r"|[+(#]?[A-Za-z-]{0,6}+\d(?:[\s()./–-]{0,3}[A-Z]{0,4}+\d){2,}[A-Za-z]*"
)
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)*")


def pick(seen: Vectors, texts: Sequence[str], count: int) -> list[int]:
    """One by one, the excerpt that brings the examples' mean nearest to the mean of all."""
    is_free = _first_uses(texts)
    wishes = (
        [not _PRIVATE.search(text) for text in texts],
        [not _NAME.search(text) for text in texts],
        [len(text) >= _SHORTEST and not text[0].islower() for text in texts],
    )
    for wish, spare in zip(wishes, (0.3, 1, 2), strict=True):
        if (is_free & wish).sum() >= spare * count:
            is_free &= wish
    aim, total, chosen = seen.mean(0), np.zeros_like(seen[0]), []
    for _ in range(min(count, is_free.sum())):
        chosen.append(int(np.where(is_free, unit(total + seen) @ aim, -np.inf).argmax()))
        total, is_free[chosen[-1]] = total + seen[chosen[-1]], False
    return chosen


def picked(seen: Vectors, texts: Sequence[str], count: int) -> list[str]:
    chosen = pick(seen, texts, count) if texts else []
    return list(dict.fromkeys(redacted(texts[at]) for at in chosen))


def redacted(text: str) -> str:
    """For a topic all of whose excerpts hold something private. Any names go with it."""
    return _NAME.sub("…", _PRIVATE.sub("…", text)) if _PRIVATE.search(text) else text


def _first_uses(texts: Sequence[str]) -> Bool[np.ndarray, " excerpts"]:
    plain = np.array([text.casefold().strip(" .!?") for text in texts], object)
    return np.isin(np.arange(len(texts)), np.unique(plain, return_index=True)[1])
