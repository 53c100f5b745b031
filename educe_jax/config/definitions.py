"""What the concept file holds: the topics, and the owner's corrections of single clauses."""

from typing import NamedTuple

OTHER = "Other"  # The topic of whatever fits no other. It needs no examples.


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
    name: Empty until a discovered topic is named.
    approved: None for a topic that the owner wrote, and has not marked either way.
    ignore: Its clauses are never a reason.
    concepts: Those that it is known to have. The training clauses may add others.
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

    def with_other(self) -> "Definitions":
        """With Other as the last topic, unless it is listed already."""
        if any(topic.is_other for topic in self.topics):
            return self
        return self._replace(topics=(*self.topics, Topic(OTHER, ())))

    def for_training(self) -> "Definitions":
        """Once some topics are approved, those marked as not approved are found anew."""
        if not any(topic.approved for topic in self.topics):
            return self
        named = {correction.topic for correction in self.corrections}
        kept = (t for t in self.topics if t.approved is not False or t.ignore or t.name in named)
        return self._replace(topics=tuple(kept))
