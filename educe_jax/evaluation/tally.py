"""Counts the topics of each group of texts, in memory that does not grow with the texts."""

import collections
import dataclasses
import random
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from educe_jax.config.definitions import OTHER, tidy

Item = TypeVar("Item")

_QUOTES = 3
_TERSE, _QUOTED_CHARACTERS, _SEARCHED_CHARACTERS = 20, 400, 800


class Mention(NamedTuple):
    strength: float
    excerpt: str
    topic: str
    leaning: str | None


class Series(NamedTuple):
    """What is counted: texts with a topic, or only those in which it leans one way."""

    topic: str
    leaning: str | None = None


class Reservoir(Generic[Item]):
    """A uniform sample of a stream, by Algorithm R."""

    def __init__(self, size: int) -> None:
        self.items: list[Item] = []
        self._size, self._met, self._random = size, 0, random.Random(0)

    def add(self, item: Item) -> None:
        self._met += 1
        if self._met <= self._size:
            self.items.append(item)
        elif (place := self._random.randrange(self._met)) < self._size:
            self.items[place] = item


@dataclasses.dataclass
class Group:
    """`errors` sums those of its `labelled` texts: 1 for a wrong answer, or a squared error."""

    name: str
    size: int = 0
    labelled: int = 0
    errors: float = 0
    counts: collections.Counter[Series] = dataclasses.field(default_factory=collections.Counter)
    quotes: dict[Series, list[Mention]] = dataclasses.field(default_factory=dict)

    def add(self, mentions: Sequence[Mention], error: float | None) -> None:
        """One text, which counts once for a topic however often it brings it up."""
        self.size += 1
        if error is not None:
            self.labelled += 1
            self.errors += float(error)
        leanings = {Series(mention.topic, mention.leaning) for mention in mentions}
        self.counts.update(leanings | {Series(topic) for topic, _ in leanings})
        for mention in mentions:
            quotes = self.quotes.setdefault(Series(mention.topic, mention.leaning), [])
            excerpt = _shortened(mention.excerpt, _QUOTED_CHARACTERS)
            if all(excerpt != quote.excerpt for quote in quotes):
                quotes.append(mention._replace(excerpt=excerpt))
                quotes[:] = best_first(quotes)[:_QUOTES]

    @classmethod
    def joined(cls, groups: Iterable["Group"]) -> "Group":
        """Their sizes and counts together."""
        whole = cls("all")
        for group in groups:
            whole.size += group.size
            whole.counts.update(group.counts)
        return whole

    def split(self, topic: str, leanings: Iterable[str]) -> dict[str, float]:
        """Each leaning's share of a topic's mentions. One text may have several leanings."""
        counts = {leaning: self.counts[Series(topic, leaning)] for leaning in leanings}
        total = max(sum(counts.values()), 1)
        return {leaning: count / total for leaning, count in counts.items()}

    def quotes_of(self, series: Series) -> list[Mention]:
        """A whole topic has those of each leaning."""
        keys = (key for key in self.quotes if series in (key, Series(key.topic)))
        return best_first(quote for key in keys for quote in self.quotes[key])


def best_first(quotes: Iterable[Mention]) -> list[Mention]:
    """The strongest, among those that say more than "Bad service." does."""
    return sorted(quotes, key=lambda quote: (len(quote.excerpt) < _TERSE, -quote.strength))


def unnamed_part(text: str, mentions: Sequence[Mention]) -> str:
    """What a text says under Other; or all of it, if none of it counted."""
    parts = [one.excerpt for one in mentions if one.topic == OTHER] if mentions else [text]
    return _shortened(" … ".join(parts), _SEARCHED_CHARACTERS)


def _shortened(text: str, most: int) -> str:
    plain = tidy(text)
    return plain if len(plain) <= most else plain[:most] + "…"
