"""Gives a built model's concepts their names and notes, such as that one rests on a byline."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.prototypes.concepts import Entries, Pair
from educe_jax.prototypes.topics import examples, nouns
from educe_jax.prototypes.topics.discovery import Sample
from educe_jax.runtime.decisions import Reasons
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.output import by_text
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses

_MOST_MEMBERS = 300  # Of a concept, to choose stand-in examples from and to look for a formula in.

_FEWEST_EXCERPTS = 5
_AT_ONE_END, _ALIKE = 0.75, 0.6  # Shares of the excerpts.
_SHORT = 6  # Words.
_OPENING = re.compile(r"\W*\w+(?: ?[-–—:,]| \w+)")
_CREDIT = re.compile(r"\([A-Z][\w .&]{1,20}\)|\S+@\w+\.\w+|https?://[^/\s]+")


def named(model: PrototypePredictor, entries: Entries) -> PrototypePredictor:
    """A concept has the name that its entry gives, or else one that follows from its topic's."""
    chosen, described = list[str](), []
    for concept, (pairs, note) in enumerate(zip(model.pairs, model.concept_notes, strict=True)):
        plain = model.plain_name(pairs[0])
        wanted = [*(entries[pair].name for pair in pairs), plain, f"{plain} #{concept}"]
        chosen.append(next(name for name in wanted if name and name not in chosen))
        described.append(note | {"topic": model.file.topics[pairs[0][0]].name})
    return dataclasses.replace(model, concept_names=tuple(chosen), concept_notes=tuple(described))


def of_concepts(
    model: PrototypePredictor,
    clauses: Clauses,
    reasons: Reasons,
    sample: Sample,
    example_sides: Sequence[Pair],
) -> tuple[dict[str, Any], ...]:
    """`reasons` are those of the training excerpts, and `example_sides` those of the file's."""
    count, concept_of = len(model.pairs), reasons.concept[sample.rows]
    keywords = nouns.keywords(sample.phrases, concept_of, count)
    amounts = by_text(reasons, clauses, count)[1]
    effects, towards = model.effects(amounts), model.sides.names(model.labels)
    listed = [text for topic in model.file.topics for text in topic.examples]
    at_ends, found = end_places(clauses.lengths), []
    for concept, pairs in enumerate(model.pairs):
        own = [text for text, pair in zip(listed, example_sides, strict=True) if pair in pairs]
        note = {
            "leaning": " or ".join(dict.fromkeys(towards[side] for _, side in pairs)),
            "examples": own or _typical(model, sample, np.flatnonzero(concept_of == concept)),
            "keywords": keywords[concept],
            "sentences": int((reasons.concept == concept).sum()),
            "frequency": float((amounts[:, concept] > 0).mean()),
            "effect": effects[concept],
        }
        rows = np.flatnonzero(reasons.concept == concept)
        rows = rows[:: len(rows) // _MOST_MEMBERS + 1]
        if sign := shortcut_sign([clauses.texts[at] for at in clauses.ids[rows]], at_ends[rows]):
            note["shortcut"] = examples.redacted(sign)
        found.append(note)
    return tuple(found)


def _typical(model: PrototypePredictor, sample: Sample, rows: np.ndarray) -> list[str]:
    """Stand-ins, for a concept whose side none of its topic's examples takes."""
    rows = rows[:_MOST_MEMBERS]
    seen, texts = unit(sample.vectors[rows] @ model.space.view), [sample.texts[row] for row in rows]
    return examples.picked(seen, texts, PrototypeConfig.examples // 2)


def end_places(lengths: Int[np.ndarray, " texts"]) -> Bool[np.ndarray, "sentences 2"]:
    """Whether each sentence opens, and whether it closes, a text that has others."""
    length = np.repeat(lengths, lengths)
    position = np.arange(len(length)) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.column_stack([position == 0, position == length - 1]) & (length > 1)[:, None]


def shortcut_sign(excerpts: Sequence[str], at_ends: Bool[np.ndarray, "excerpts 2"]) -> str | None:
    """What makes these excerpts look like a shortcut, in words, if anything does."""
    if len(excerpts) < _FEWEST_EXCERPTS:
        return None
    credits = collections.Counter(mark for text in excerpts for mark in set(_CREDIT.findall(text)))
    for credit, count in credits.most_common(1):
        if count >= _ALIKE * len(excerpts):
            return f"most of its excerpts hold “{credit}”"
    if at_ends.mean(0).max() < _AT_ONE_END:
        return None
    end = "open" if at_ends.mean(0).argmax() == 0 else "close"
    openings = collections.Counter(
        found[0].strip() for text in excerpts if (found := _OPENING.match(text))
    ).most_common(3)
    is_short = np.median([len(text.split()) for text in excerpts]) <= _SHORT
    repeats = collections.Counter(re.sub(r"\d+", "0", text.lower()) for text in excerpts)
    is_formula = sum(count for _, count in repeats.most_common(3)) >= _ALIKE * len(excerpts)
    counts = [count for opening, count in openings if is_short or not opening[-1].isalnum()]
    if openings and (is_formula or sum(counts) >= _ALIKE * len(excerpts)):
        return f"its excerpts {end} their texts with a formula, such as “{openings[0][0]} …”"
    return None
