"""The edits of the review page. Each is a plain change to the concept file's contents."""

from collections.abc import Callable, Sequence

from educe_jax.config.definitions import Correction, Definitions, Topic
from educe_jax.errors import UserError
from educe_jax.prototypes.concept_file import MAX_CORRECTIONS, MAX_EXAMPLES


def add(file: Definitions, name: str, examples: Sequence[str]) -> Definitions:
    added = _with_examples(Topic(_new_name(file, name), (), approved=False), examples)
    return file._replace(topics=(*file.topics, added))


def rename(file: Definitions, old: str, new: str) -> Definitions:
    """Its concepts' names follow the new one."""
    if _find(file, old).is_other:
        raise UserError(f"{old!r} takes whatever fits no topic, so it cannot be renamed.")
    new = _new_name(file._replace(topics=tuple(t for t in file.topics if t.name != old)), new)
    entries = tuple(entry._replace(name=None) for entry in _find(file, old).concepts)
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
    file = file._replace(topics=tuple(topic for topic in file.topics if topic is not source))
    if not any(topic.examples for topic in file.topics):
        raise UserError("At least one topic with examples must remain.")
    return _pointed(file, source.name, target.name)


def set_examples(file: Definitions, name: str, examples: Sequence[str]) -> Definitions:
    return _changed(file, name, lambda topic: _with_examples(topic, examples))


def approve(file: Definitions, name: str | None, is_on: bool) -> Definitions:
    """With no name, all topics."""
    for own in [name] if name else [topic.name for topic in file.topics]:
        file = _changed(file, own, lambda topic: topic._replace(approved=is_on))
    return file


def ignore(file: Definitions, name: str, is_on: bool) -> Definitions:
    return _changed(file, name, lambda topic: topic._replace(ignore=is_on))


def fix(file: Definitions, text: str, topic: str | None, leaning: str | None) -> Definitions:
    """It adds to an earlier correction of the same clause."""
    text = " ".join(text.split())
    if not (text and (topic or leaning)) or len(file.corrections) >= MAX_CORRECTIONS:
        raise UserError(f"Give a clause a topic or a leaning, up to {MAX_CORRECTIONS:,} times.")
    earlier = next((own for own in file.corrections if own.text == text), Correction(text))
    topic = _find(file.with_other(), topic).name if topic else earlier.topic
    others = (own for own in file.corrections if own.text != text)
    return file._replace(corrections=(*others, Correction(text, topic, leaning or earlier.leaning)))


def _find(file: Definitions, name: str) -> Topic:
    if not (found := [topic for topic in file.topics if topic.name.casefold() == name.casefold()]):
        raise UserError(f"There is no topic {name!r}.")
    return found[0]


def _changed(file: Definitions, name: str, change: Callable[[Topic], Topic]) -> Definitions:
    old = _find(file, name)
    return file._replace(topics=tuple(change(t) if t is old else t for t in file.topics))


def _pointed(file: Definitions, old: str, new: str) -> Definitions:
    moved = (own._replace(topic=new) if own.topic == old else own for own in file.corrections)
    return file._replace(corrections=tuple(moved))


def _new_name(file: Definitions, name: str) -> str:
    name = " ".join(name.split())
    if not name or name.casefold() in (topic.name.casefold() for topic in file.topics):
        raise UserError(f"A topic needs a name of its own, but was given {name!r}.")
    return name


def _with_examples(topic: Topic, texts: Sequence[str]) -> Topic:
    examples = tuple(dict.fromkeys(filter(None, (" ".join(text.split()) for text in texts))))
    if len(examples) > MAX_EXAMPLES or not (examples or topic.is_other):
        raise UserError(f"A topic has 1 to {MAX_EXAMPLES} examples, but got {len(examples)}.")
    return topic._replace(examples=examples)
