"""Reads and writes concepts.yaml. docs/editing.md describes it."""

import difflib
import functools
import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import yaml

from educe_jax.config.definitions import (
    OTHER,
    Correction,
    Definitions,
    Entry,
    Topic,
    distinct,
    name_key,
    tidy,
)
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.errors import UserError
from educe_jax.files import contents, paths, typed_yaml
from educe_jax.files.digests import digest, digest_of_texts

MAX_CHARACTERS, MAX_EXAMPLES, MAX_CORRECTIONS = 2_000_000, 200, 5_000
MAX_FORMULAS = 1_000
_MOST_ENTRIES = 1_000  # Other has one for each label.
_READ_CHARACTERS = 5 * MAX_CHARACTERS  # A run adds to a file, and the result must still be read.
_REMEMBERED_LINES = 10_000  # PyYAML is slow, and a review writes the file after every edit.

_HEADER = """\
# An excerpt goes to the topic whose examples are nearest, so editing them edits the model.
# An excerpt that fits no topic goes to Other, which needs no examples.
# Rename, delete or add topics, or move examples between them. Mark a topic `ignore: true` if it is
# never a reason, and `approved: true` to keep it when you train again. Fix single clauses under
# `corrections`, as in `- {text: The tables were sticky., topic: Cleanliness}`.
# Training again replaces only the unapproved topics that still match their `as_found`.
# Give this file to educe correct or educe train as --concept_file.
"""
_FORMULAS = """\
# An excerpt that consists of these alone is no reason. Delete any, or add your own.
# NAME stands for a name or none, and ... for the rest of the sentence."""
_FIGURES = re.compile(
    r"# in (\d+\.?\d*)% of texts(?:, with an effect of ([-+]\d+\.?\d*(?:e[-+]\d+)?))?"
)
_TEXT_KEYS = ("name", "text", "topic", "leaning", "ignore_words", "text_column")
_READING_KEYS = ("text_column", "quoted_replies")
_NOTHING = ("", "null", "~")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read(path: str) -> Definitions:
    lines, size = [], 0
    for line in contents.File(paths.readable(path)).lines():
        if (size := size + len(line)) > _READ_CHARACTERS:
            raise UserError(f"{path} is far over the limit of {MAX_CHARACTERS:,} characters.")
        lines.append(line)
    return parse("".join(lines), path)


def parse(text: str, path: str) -> Definitions:
    root = typed_yaml.compose(text, path, _TEXT_KEYS)
    if root is None:
        raise UserError(f"{path} is empty. A concept file begins with `topics:`.")
    return _Parser(path, text.splitlines()).definitions(root)


def write(definitions: Definitions, counts: Mapping[str, str] | None = None) -> str:
    """One example a line, so that a diff shows just what changed. `counts` comment on topics."""
    definitions = _readable(definitions)
    lines = [_HEADER, *["discover: false"] * (not definitions.discover)]
    taught = ((key, getattr(definitions, key)) for key in _READING_KEYS)
    lines += [*(f"{key}: {_scalar(value)}" for key, value in taught if value), "ignore_words:"]
    lines += [*_items(definitions.ignore_words), "topics:"]
    for topic in definitions.topics:
        lines += _topic_lines(topic, (counts or {}).get(topic.name))
    if definitions.formulas is not None:
        lines += [_FORMULAS, "formulas:", *_items(definitions.formulas), ""]
    lines.append("corrections:")
    for fix in definitions.corrections:
        lines.append(f"  - {_inline(text=fix.text, topic=fix.topic, leaning=fix.leaning)}")
    return "\n".join(lines) + "\n"


def content_hash(definitions: Definitions) -> str:
    """The same for two files that differ only in their layout and comments."""
    topics = [(*t[:4], [entry[:4] for entry in t.concepts]) for t in definitions.topics]
    corrections = [fix[:3] for fix in definitions.corrections]
    parts = topics, corrections, *definitions[2:]
    return digest(digest_of_texts(map(ascii, parts)))


def _readable(file: Definitions) -> Definitions:
    """A model may have two names that a file cannot tell apart. The second gets a number."""
    names, taken = {}, set()
    for topic in file.topics:
        choices = (tidy(topic.name) + f" {n}" * (n > 1) for n in itertools.count(1))
        names[topic.name] = next(name for name in choices if name_key(name) not in taken)
        taken.add(name_key(names[topic.name]))
    topics = (t._replace(name=names[t.name], examples=distinct(t.examples)) for t in file.topics)
    moved = (c._replace(topic=c.topic and names.get(c.topic, c.topic)) for c in file.corrections)
    return file._replace(topics=tuple(topics), corrections=tuple(moved))


def _found_mark(topic: Topic) -> str:
    """It stops matching once the owner changes the topic's examples or any of its names."""
    names = sorted(tidy(entry.name) for entry in topic.concepts if entry.name)
    return digest(digest_of_texts([topic.name, *topic.examples, *names]))[:8]


def _topic_lines(topic: Topic, comment: str | None) -> Iterator[str]:
    yield f"  - name: {_scalar(topic.name)}" + (f"  # {comment}" if comment else "")
    if topic.approved is not None:
        yield f"    approved: {str(topic.approved).lower()}"
    if topic.approved is False:
        yield f"    as_found: {_scalar(_found_mark(topic))}"
    yield from ["    ignore: true"] * topic.ignore
    yield from ["    examples:"] * bool(topic.examples)
    yield from _items(topic.examples, indent=6)
    yield from ["    concepts:"] * bool(topic.concepts)
    for entry in topic.concepts:
        fields = {"id": entry.id, "leaning": entry.leaning, "name": entry.name}
        line = f"      - {_inline(**fields, ignore=entry.ignore or None)}"
        if entry.frequency is not None:
            line += f"  # in {entry.frequency:.1%} of texts"
            line += "" if entry.effect is None else f", with an effect of {entry.effect:+.2g}"
        yield line
    yield ""


def _items(texts: Sequence[str], indent: int = 2) -> list[str]:
    return [f"{' ' * indent}- {_scalar(text)}" for text in texts]


@functools.lru_cache(_REMEMBERED_LINES)
def _scalar(text: str) -> str:
    return yaml.safe_dump([text], allow_unicode=True, width=math.inf)[2:].rstrip("\n")


@functools.lru_cache(_REMEMBERED_LINES)
def _inline(**fields: Any) -> str:
    """Those that are not None, between braces."""
    fields = {key: value for key, value in fields.items() if value is not None}
    options: Any = {"allow_unicode": True, "width": math.inf, "sort_keys": False}
    return str(yaml.safe_dump(fields, default_flow_style=True, **options)).rstrip("\n")


class _Parser:
    def __init__(self, path: str, lines: Sequence[str]) -> None:
        self._path, self._lines = path, lines

    def definitions(self, root: yaml.Node) -> Definitions:
        fields = self._fields(root, Definitions._fields)
        topics, has_marks = {}, "ignore_words" in fields  # Release 0.3 wrote neither.
        for node in self._list(fields.get("topics"), "topics", MAX_CONCEPTS + 1):  # With Other.
            topic = self._topic(node, has_marks)
            if name_key(topic.name) in topics:
                raise self._error(node, f"there is already a topic called {topic.name!r}")
            topics[name_key(topic.name)] = topic
        discover = self._truth(fields.get("discover")) is not False
        if not (discover or any(topic.examples for topic in topics.values())):
            raise self._error(root, "with `discover: false`, there must be a topic with examples")
        listed = self._list(fields.get("corrections"), "corrections", MAX_CORRECTIONS)
        known = {name_key(OTHER): Topic(OTHER, ())} | topics
        corrections = tuple(self._correction(node, known) for node in listed)
        words = self._words(fields.get("ignore_words"))
        formulas = distinct(
            map(self._text, self._list(fields.get("formulas"), "formulas", MAX_FORMULAS))
        )
        stock = formulas if "formulas" in fields else None
        column, replies = (self._text(fields[k]) if k in fields else None for k in _READING_KEYS)
        if replies not in (None, "keep", "drop"):
            raise self._error(
                fields["quoted_replies"], f"expected keep or drop, but found {replies!r}"
            )
        return Definitions(
            tuple(topics.values()), corrections, discover, words, stock, column, replies
        )

    def _topic(self, node: yaml.Node, has_marks: bool) -> Topic:
        fields = self._fields(node, (*Topic._fields, "as_found"), required=("name",))
        examples = self._list(fields.get("examples"), "examples", MAX_EXAMPLES)
        topic = Topic(
            self._text(fields["name"]),
            tuple(dict.fromkeys(map(self._text, examples))),
            self._truth(fields.get("approved")),
            bool(self._truth(fields.get("ignore"))),
            tuple(map(self._entry, self._list(fields.get("concepts"), "concepts", _MOST_ENTRIES))),
        )
        if not (examples or topic.is_other):
            raise self._error(node, f"the topic {topic.name!r} needs at least one example")
        if "as_found" in fields:
            is_found = self._text(fields["as_found"]) == _found_mark(topic)
        else:  # A run gave ids to all its topics.
            is_found = not has_marks and any(entry.id is not None for entry in topic.concepts)
        return topic if is_found or topic.approved else topic._replace(approved=None)

    def _words(self, node: yaml.Node | None) -> tuple[str, ...]:
        """A list, or one line with commas, as the flag has them."""
        if isinstance(node, yaml.ScalarNode):
            listed = [] if node.value in _NOTHING else [node.value]
        else:
            listed = list(map(self._text, self._list(node, "ignore_words", MAX_CHARACTERS)))
        return distinct(",".join(listed).split(","))

    def _entry(self, node: yaml.Node) -> Entry:
        fields = self._fields(node, ("id", "leaning", "name", "ignore"), required=("leaning",))
        number, name = (self._text(fields[k]) if k in fields else None for k in ("id", "name"))
        if number and not re.fullmatch("[0-9]{1,6}", number):
            raise self._error(node, f"an id is a whole number, but this one is {number!r}")
        entry = Entry(self._text(fields["leaning"]), int(number) if number else None, name)
        if figures := _FIGURES.search(self._lines[node.start_mark.line].rpartition("}")[2]):
            effect = float(figures[2]) if figures[2] else None
            entry = entry._replace(frequency=float(figures[1]) / 100, effect=effect)
        return entry._replace(ignore=bool(self._truth(fields.get("ignore"))))

    def _correction(self, node: yaml.Node, topics: Mapping[str, Topic]) -> Correction:
        fields = self._fields(node, ("text", "topic", "leaning"), required=("text",))
        text, topic, leaning = (
            self._text(fields[key]) if key in fields else None
            for key in ("text", "topic", "leaning")
        )
        if not (topic or leaning):
            raise self._error(node, "a correction needs a `topic` or a `leaning`")
        if topic and name_key(topic) not in topics:
            names = [listed.name for listed in topics.values()]
            raise self._error(node, f"there is no topic {topic!r}{_suggestion(topic, names)}")
        assert text
        return Correction(text, topic and topics[name_key(topic)].name, leaning, self._place(node))

    def _fields(
        self, node: yaml.Node, known: Collection[str], required: Collection[str] = ()
    ) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, f"expected keys such as `{next(iter(known))}:` here")
        fields = {}
        for key, value in node.value:
            if (name := self._text(key)) not in known:
                # Between braces a comma ends a text, and the rest of it is taken for a key.
                is_cut = node.flow_style and not value.value
                hint = "; put quotes around a text with a comma" if is_cut else ""
                raise self._error(key, f"{name!r} is no key{hint or _suggestion(name, known)}")
            if name in fields:
                raise self._error(key, f"`{name}` stands twice; is a dash missing?")
            fields[name] = value
        for name in itertools.filterfalse(fields.__contains__, required):
            raise self._error(node, f"`{name}` is missing")
        return fields

    def _list(self, node: yaml.Node | None, what: str, most: int) -> list[yaml.Node]:
        if node is None or node.value in _NOTHING:
            return []
        if not isinstance(node, yaml.SequenceNode):
            raise self._error(node, f"`{what}` is a list, with a dash before each item")
        if len(node.value) > most:
            raise self._error(node, f"there are {len(node.value):,} {what}; the limit is {most:,}")
        return list(node.value)

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._error(node, "expected a text; put quotes around one that holds a colon")
        if not (text := tidy(node.value)):
            raise self._error(node, "this is empty; put quotes around a text that begins with #")
        return text

    def _truth(self, node: yaml.Node | None) -> bool | None:
        if node is not None and self._text(node).lower() not in _TRUTHS:
            raise self._error(node, f"expected true or false, but found {node.value!r}")
        return None if node is None else _TRUTHS[self._text(node).lower()]

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _error(self, node: yaml.Node, cause: str) -> UserError:
        return UserError(f"{self._place(node)}: {cause}{'.' * (cause[-1] != '?')}")


def _suggestion(wrong: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(wrong, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else f"; use one of {', '.join([*known][:12])}"
