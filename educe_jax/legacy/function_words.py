"""The words that say nothing of a topic: listed for English, and counted for other languages."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ENGLISH_SHARE = 0.2  # Of running words, the listed ones make up about 0.4 in English.
_EVERYWHERE = 0.015  # The share of a typical concept's excerpts that hold a function word.
_EVEN = 10  # How many times that share it may reach in another concept.


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ENGLISH = _words(
    """'s a about after again against all already also although am an and another any are as at be
    because been before being between both but by ca can co com corp could did do does during each
    either even ever for from had has have having he her here him his how however i i'd i'll i'm
    i've if in inc into is it its just last let like ll ltd made make makes may me might much must
    my n't next now of on once one only or other our out over own per please quite rather re really
    said same say says shall she should since so some something still such than that the their them
    then there these they thing things this those though through time to until upon us ve via was
    way we were what when where whether which while who whose why will with without wo would yet
    you you're your"""
)
_JOINERS = _words("of my the a an your")
_OPENERS = _words(
    """no not too very more most less never new don't doesn't didn't isn't can't couldn't won't
    hasn't haven't wasn't get got getting need want keep keeps come came"""
)


class FunctionWords(NamedTuple):
    words: frozenset[str] = _ENGLISH
    joiners: frozenset[str] = _JOINERS  # The ones that may stand within a phrase.
    openers: frozenset[str] = _OPENERS  # These may begin a phrase, but not end one.

    def is_content(self, word: str) -> bool:
        return word not in self.words and word not in self.openers


def find(excerpts: Sequence[Sequence[Sequence[str]]]) -> FunctionWords:
    """Takes the words of each concept's excerpts, in lower case."""
    running = [word for own in excerpts for words in own for word in words]
    if sum(word in _ENGLISH for word in running) >= _ENGLISH_SHARE * len(running):
        return FunctionWords()
    counts = [collections.Counter(w for words in own for w in set(words)) for own in excerpts]
    sizes = np.array([max(len(own), 1) for own in excerpts])

    def is_everywhere(word: str) -> bool:
        shares = np.array([own[word] for own in counts]) / sizes
        typical = np.quantile(shares, 0.5, method="lower")
        return len(counts) > 1 and typical >= max(_EVERYWHERE, shares.max() / _EVEN)

    common = frozenset(filter(is_everywhere, {*running}))
    return FunctionWords(_ENGLISH | common, _JOINERS | common)
