"""Gives an assembled model's concepts their names, and the notes on each."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.prototypes import shortcuts
from educe_jax.prototypes.concepts import Entries, Pair
from educe_jax.prototypes.topics import examples, names
from educe_jax.prototypes.topics.discovery import Sample
from educe_jax.runtime.decisions import Reasons
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.output import by_text
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses

_MOST_MEMBERS = 300  # Of a concept, to choose stand-in examples from and to look for a formula in.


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
    keywords = names.keywords(sample.phrases, concept_of, count)
    amounts = by_text(reasons, clauses, count)[1]
    effects, towards = model.effects(amounts), model.sides.names(model.labels)
    listed = [text for topic in model.file.topics for text in topic.examples]
    at_ends, found = shortcuts.places(clauses.lengths), []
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
        if sign := shortcuts.sign([clauses.texts[at] for at in clauses.ids[rows]], at_ends[rows]):
            note["shortcut"] = examples.redacted(sign)
        found.append(note)
    return tuple(found)


def _typical(model: PrototypePredictor, sample: Sample, rows: np.ndarray) -> list[str]:
    """Stand-ins, for a concept whose side none of its topic's examples takes."""
    rows = rows[:_MOST_MEMBERS]
    seen, texts = unit(sample.vectors[rows] @ model.space.view), [sample.texts[row] for row in rows]
    return examples.picked(seen, texts, PrototypeConfig.examples // 2)
