"""What the concept file holds: the topics, and the owner's corrections of single clauses."""

import collections
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

OTHER = "Other"  # The topic of whatever fits no other. It needs no examples.


def tidy(text: str) -> str:
    return " ".join(text.split())


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(tidy, texts))))


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, or how an accent is stored, are the same name."""
    return unicodedata.normalize("NFD", tidy(name)).casefold()


class Entry(NamedTuple):
    """One concept of a topic. Entries with the same id are one concept.

    Attributes:
        name: Only where it does not follow from the topic's.
        frequency, effect: As they were when the file was written.
    """

    leaning: str
    id: int | None = None
    name: str | None = None
    ignore: bool = False
    frequency: float | None = None
    effect: float | None = None


class Topic(NamedTuple):
    """Attributes:
    approved: False only for a topic that is as training found it. None for one that the owner
        wrote or changed, and has not approved.
    ignore: Its clauses are never a reason.
    concepts: Those that it is known to have. Its examples may add others.
    """

    name: str
    examples: tuple[str, ...]
    approved: bool | None = None
    ignore: bool = False
    concepts: tuple[Entry, ...] = ()

    @property
    def is_other(self) -> bool:
        return self.name.casefold() == OTHER.casefold()


class Correction(NamedTuple):
    text: str
    topic: str | None = None
    leaning: str | None = None
    place: str = "A correction"  # For messages.


class Definitions(NamedTuple):
    topics: tuple[Topic, ...] = ()
    corrections: tuple[Correction, ...] = ()
    discover: bool = True  # Whether training adds topics of its own.
    ignore_words: tuple[str, ...] = ()  # A model has these, and the last two, in its settings.
    formulas: tuple[str, ...] | None = None  # None leaves them as they are, or to training.
    text_column: str | None = None
    quoted_replies: str | None = None

    def with_other(self) -> "Definitions":
        """With Other as the last topic, unless it is listed already."""
        if any(topic.is_other for topic in self.topics):
            return self
        return self._replace(topics=(*self.topics, Topic(OTHER, ())))

    def owned_unless(self, found: Iterable[Topic]) -> "Definitions":
        """Each unapproved topic becomes the owner's, unless training `found` it just so."""

        def texts(topic: Topic) -> tuple[str, ...]:
            return topic.name, *distinct(topic.examples)

        same = {texts(topic) for topic in found if topic.approved is False}
        topics = (
            topic if topic.approved or texts(topic) in same else topic._replace(approved=None)
            for topic in self.topics
        )
        return self._replace(topics=tuple(topics))

    def for_training(self) -> "Definitions":
        """Once some topics are approved, those that the owner has not touched are found anew."""
        if not (self.discover and any(topic.approved for topic in self.topics)):
            return self
        corrected = {correction.topic for correction in self.corrections}
        uses = collections.Counter(entry.id for topic in self.topics for entry in topic.concepts)
        merged = {number for number, count in uses.items() if count > 1} - {None}

        def is_kept(topic: Topic) -> bool:
            is_steered = any(entry.ignore or entry.id in merged for entry in topic.concepts)
            is_touched = is_steered or topic.ignore or topic.name in corrected
            return is_touched or topic.is_other or topic.approved is not False

        return self._replace(topics=tuple(filter(is_kept, self.topics)))
