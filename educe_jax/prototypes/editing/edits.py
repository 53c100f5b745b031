"""The edits of the review page. Each is a plain change to the concept file's contents."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from educe_jax.config.definitions import Correction, Definitions, Topic, distinct, name_key, tidy
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.errors import UserError
from educe_jax.prototypes.editing import concept_file
from educe_jax.prototypes.editing.concept_file import MAX_CHARACTERS, MAX_CORRECTIONS, MAX_EXAMPLES

Kind = Literal["add", "rename", "merge", "examples", "approve", "ignore", "fix"]


class Edit(NamedTuple):
    """An edit as plain values, which the page can send and a file can keep."""

    kind: Kind
    topic: str = ""
    to: str = ""  # A new name, or another topic.
    text: str = ""  # A clause, or examples, one a line.
    leaning: str = ""
    on: bool = True

    def describe(self) -> str:
        named = f"“{self.topic}”" if self.topic else "all topics"
        aims = " and ".join(f"“{aim}”" for aim in (self.to, self.leaning) if aim)
        return {
            "add": f"Added “{self.to}”",
            "rename": f"Renamed {named} to “{self.to}”",
            "merge": f"Merged {named} into “{self.to}”",
            "examples": f"Changed the examples of {named}",
            "approve": f"{'Approved' if self.on else 'Reopened'} {named}",
            "ignore": f"{'Ignored' if self.on else 'Stopped ignoring'} {named}",
            "fix": f"Set “{self.text}” to {aims}",
        }[self.kind]

    def apply(self, file: Definitions) -> Definitions:
        edited = {
            "add": lambda: add(file, self.to, self.text.splitlines()),
            "rename": lambda: rename(file, self.topic, self.to),
            "merge": lambda: merge(file, self.topic, self.to),
            "examples": lambda: set_examples(file, self.topic, self.text.splitlines()),
            "approve": lambda: approve(file, self.topic, self.on),
            "ignore": lambda: ignore(file, self.topic, self.on),
            "fix": lambda: fix(file, self.text, self.to, self.leaning),
        }[self.kind]()
        size = len(concept_file.write(edited))
        if size > MAX_CHARACTERS and size > len(concept_file.write(file)):
            raise UserError(f"The concept file would have over {MAX_CHARACTERS:,} characters.")
        return edited


def untouched(topics: Sequence[Topic], described: Sequence[str]) -> list[Topic]:
    """Those that no edit of these descriptions made. Release 0.3 left no other trace of that."""
    verbs = "Added", "Renamed", "Merged", "Changed"
    made = [text for text in described if text.startswith(verbs)]
    last_names = {tidy(text.rpartition("“")[2].removesuffix("”")) for text in made}
    return [topic for topic in topics if topic.name not in last_names]


def add(file: Definitions, name: str, examples: Sequence[str]) -> Definitions:
    if sum(not topic.is_other for topic in file.topics) >= MAX_CONCEPTS:
        raise UserError(f"There are {MAX_CONCEPTS} topics, which is the limit.")
    added = _with_examples(Topic(_new_name(file, name), ()), examples)
    return file._replace(topics=(*file.topics, added))


def rename(file: Definitions, old: str, new: str) -> Definitions:
    """Its concepts' names follow the new one."""
    if (found := _find(file, old)).is_other:
        raise UserError(f"{old!r} takes whatever fits no topic, so it cannot be renamed.")
    new = _new_name(_without(file, found), new)
    entries = tuple(entry._replace(name=None) for entry in found.concepts)
    file = _changed(file, old, lambda topic: topic._replace(name=new, concepts=entries))
    return _pointed(file, old, new)


def merge(file: Definitions, gone: str, kept: str) -> Definitions:
    """Merging a topic into Other deletes it."""
    source, target = _find(file, gone), _find(file.with_other(), kept)
    if source.is_other:
        raise UserError(f"{gone!r} takes whatever fits no topic, so it cannot be merged into one.")
    if source is target:
        raise UserError("A topic cannot be merged with itself.")
    if not target.is_other:
        file = set_examples(file, kept, [*target.examples, *source.examples])
    file = _without(file, source)
    if all(topic.is_other for topic in file.topics):
        raise UserError(f"A topic besides {target.name!r} must remain.")
    return _pointed(file, gone, target.name)


def set_examples(file: Definitions, name: str, examples: Sequence[str]) -> Definitions:
    file = _changed(file, name, lambda topic: _with_examples(topic, examples))
    if not any(topic.examples for topic in file.topics):
        raise UserError("At least one topic must have examples.")
    return file


def approve(file: Definitions, name: str | None, is_on: bool) -> Definitions:
    """With no name, all topics."""
    for chosen in [name] if name else [topic.name for topic in file.topics]:
        file = _changed(file, chosen, lambda topic: topic._replace(approved=is_on))
    return file


def ignore(file: Definitions, name: str, is_on: bool) -> Definitions:
    return _changed(file, name, lambda topic: topic._replace(ignore=is_on))


def fix(file: Definitions, text: str, topic: str | None, leaning: str | None) -> Definitions:
    """It adds to an earlier correction of the same clause."""
    text, leaning = tidy(text), tidy(leaning or "")
    others = [other for other in file.corrections if other.text != text]
    if not (text and (topic or leaning)) or len(others) >= MAX_CORRECTIONS:
        raise UserError(f"Give a clause a topic or a leaning, up to {MAX_CORRECTIONS:,} times.")
    earlier = next((same for same in file.corrections if same.text == text), Correction(text))
    topic = _find(file.with_other(), topic).name if topic else earlier.topic
    return file._replace(corrections=(*others, Correction(text, topic, leaning or earlier.leaning)))


def _find(file: Definitions, name: str) -> Topic:
    for topic in file.topics:
        if topic.name == name or (topic.is_other and name_key(topic.name) == name_key(name)):
            return topic
    raise UserError(f"There is no topic {name!r}.")


def _without(file: Definitions, gone: Topic) -> Definitions:
    return file._replace(topics=tuple(topic for topic in file.topics if topic is not gone))


def _changed(file: Definitions, name: str, change: Callable[[Topic], Topic]) -> Definitions:
    old = _find(file, name)
    return file._replace(topics=tuple(change(t) if t is old else t for t in file.topics))


def _pointed(file: Definitions, old: str, new: str) -> Definitions:
    moved = (fix._replace(topic=new) if fix.topic == old else fix for fix in file.corrections)
    return file._replace(corrections=tuple(moved))


def _new_name(file: Definitions, name: str) -> str:
    if not tidy(name):
        raise UserError("A topic needs a name.")
    for topic in file.with_other().topics:
        if name_key(topic.name) == name_key(name):
            raise UserError(f"There is already a topic called {topic.name!r}.")
    return tidy(name)


def _with_examples(topic: Topic, texts: Sequence[str]) -> Topic:
    examples = distinct(texts)
    if len(examples) > MAX_EXAMPLES or not (examples or topic.is_other):
        raise UserError(f"A topic has 1 to {MAX_EXAMPLES} examples, but got {len(examples)}.")
    return topic._replace(examples=examples)
