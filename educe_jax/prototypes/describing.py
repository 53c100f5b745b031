"""Gives an assembled model its names, and the notes on each concept."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from educe_jax.config.definitions import Definitions, Entry
from educe_jax.features.encoded import unit
from educe_jax.models.decisions import Reasons
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import names, shortcuts, topics
from educe_jax.prototypes.pairing import Pair
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import Clauses

_SAMPLED_CLAUSES = 12_000  # Names and keywords are taken from so many.


def describe(
    model: PrototypePredictor,
    file: Definitions,
    entries: Mapping[Pair, Entry],
    clauses: Clauses,
    reasons: Reasons,
    strengths: Sequence[np.ndarray],
) -> PrototypePredictor:
    """`strengths` are those of each topic's examples."""
    owners, language = model.params["topics"]["owners"], model.reader.languages[0]
    counted = np.flatnonzero(reasons.concept >= 0)
    sample = np.random.default_rng(0).permutation(counted)[:_SAMPLED_CLAUSES]
    members = [sample[reasons.concept[sample] == own] for own in range(owners.max() + 1)]
    texts = [[clauses.texts[row] for row in clauses.ids[rows]] for rows in members]
    by_topic = [[text for concept in row[row >= 0] for text in texts[concept]] for row in owners]
    are_for = [
        [2 * side >= len(row) for side, own in enumerate(row) if own >= 0 for _ in texts[own]]
        for row in owners
    ]
    titles = names.name_topics(
        file.topics, by_topic, language, are_for if model.sides.are_scales else None
    )
    named = (
        topic._replace(name=title, concepts=())
        for topic, title in zip(file.topics, titles, strict=True)
    )
    model = dataclasses.replace(model, file=file._replace(topics=tuple(named)))
    index, at_ends = names.Index(texts, language), shortcuts.places(clauses.lengths)
    towards, text_of = model.sides.names(model.labels), clauses.text_of_word()
    notes, concept_names = list[dict[str, Any]](), list[str]()
    for concept, pairs in enumerate(model.pairs):
        examples = [text for pair in pairs for text in _of_side(model, pair, strengths)]
        topic, is_own = file.topics[pairs[0][0]], reasons.concept == concept
        wanted = [entries[pair].name for pair in pairs if pair in entries]
        if not topic.name and titles[pairs[0][0]] in map(names.as_name, topic.examples):
            # An example names this topic, and on a scale it suits only one of the sides.
            own = [titles[pairs[0][0]]] * (titles[pairs[0][0]] in map(names.as_name, examples))
            wanted += [*own, *map(names.as_short_name, examples)] * model.sides.are_scales
        wanted += [model.plain_name(pairs[0]), f"{model.plain_name(pairs[0])} #{concept}"]
        concept_names.append(next(name for name in wanted if name and name not in concept_names))
        note = {
            "topic": titles[pairs[0][0]],
            "leaning": " or ".join(dict.fromkeys(towards[side] for _, side in pairs)),
            "examples": examples or _typical(model, clauses, members[concept]),
            "keywords": index.keywords(concept),
            "sentences": int(is_own.sum()),
            "frequency": len(np.unique(text_of[is_own])) / len(clauses),
        }
        sign = shortcuts.sign(texts[concept], at_ends[members[concept]])
        notes.append(note | ({"shortcut": sign} if sign else {}))
    return dataclasses.replace(
        model, concept_names=tuple(concept_names), concept_notes=tuple(notes)
    )


def _of_side(model: PrototypePredictor, pair: Pair, strengths: Sequence[np.ndarray]) -> list[str]:
    """Those of a topic's examples that take this side."""
    topic, side = pair
    taken = np.where(model.params["topics"]["offered"][topic], strengths[topic], -np.inf).argmax(1)
    return [model.file.topics[topic].examples[at] for at in np.flatnonzero(taken == side)]


def _typical(model: PrototypePredictor, clauses: Clauses, rows: np.ndarray) -> list[str]:
    """Stand-ins, for a concept whose side none of its topic's examples takes."""
    texts = [clauses.texts[row] for row in clauses.ids[rows]]
    seen = unit(clauses.table[clauses.ids[rows]] @ model.params["topics"]["view"])
    chosen = topics.pick_examples(seen, texts, PrototypeConfig.examples) if texts else []
    return [texts[at] for at in chosen]
