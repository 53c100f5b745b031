"""What became of a concept file's topics in the model that was built from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from educe_jax.config.definitions import Definitions, Topic
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.prototypes import concepts, placing
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.output import passes_floors
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses

_RARE = 0.003  # Of the texts.
_FADED = 0.4  # Of its earlier frequency.
_CHANGED = 1.5  # The ratio of two effects.


def compare(given: Definitions, model: PrototypePredictor, train: Clauses) -> dict[str, Any]:
    """`concept_changes` in metrics.json. Only a topic that no run has listed gets warnings."""
    now = {topic.name: topic for topic in model.exported().topics}
    was = {topic.name: topic for topic in given.topics}
    both = [(old, now[name]) for name, old in was.items() if name in now and not old.ignore]
    found = _frequencies(given.with_other(), model, train)
    return {
        "new": [name for name, topic in now.items() if name not in was and not topic.is_other],
        "replaced": [name for name in was if name not in now],
        "faded": [
            {"topic": old.name, "before": _frequency(old), "after": found[old.name]}
            for old, _ in both
            if found[old.name] < _FADED * _frequency(old) and not old.is_other
        ],
        "effects": [change for old, new in both for change in _changed_effects(old, new)],
        "warnings": warnings(model, Definitions(tuple(t for t in given.topics if t.concepts))),
    }


def warnings(model: PrototypePredictor, before: Definitions) -> list[str]:
    """Of the owner's topics that are idle or overlap, unless `before` has them as they are."""
    topics, untouched = model.exported().topics, {topic.examples for topic in before.topics}
    seen = unit(model.topics.centres @ model.space.view)
    cosines, warned, said = seen @ seen.T - np.eye(len(seen)), set(), []
    for at, topic in enumerate(topics):
        if topic.examples in untouched or topic.ignore or topic.is_other or topic.approved is False:
            continue
        if _frequency(topic) < _RARE:
            said.append(f"The topic “{topic.name}” matches almost nothing. Try other examples.")
        other = int(cosines[at].argmax())
        if cosines[at, other] > PrototypeConfig.overlap_cosine and (other, at) not in warned:
            warned.add((at, other))
            rival = topics[other].name
            said.append(f"The topic “{topic.name}” overlaps “{rival}”. Consider merging them.")
    return said


def _frequency(topic: Topic) -> float:
    return sum(entry.frequency or 0 for entry in topic.concepts)


def _frequencies(given: Definitions, model: PrototypePredictor, train: Clauses) -> dict[str, float]:
    """With no rivals but the file's own topics. One that loses texts to a new one has not faded."""
    topics = placing.place(model, given._replace(corrections=()))
    topics = topics._replace(floors=model.topics.floors, rivals=0 * topics.rivals)
    found = model.placer(topics).place(train, model.leanings(train))
    rows = passes_floors(topics, train, found)
    met = set(zip(train.text_of_word()[rows], found.topic[rows], found.side[rows], strict=True))
    listed = concepts.listed(given.topics, model.sides, model.labels, is_quiet=True)
    counts = np.bincount([t for _, t, s in met if (t, s) in listed], minlength=len(given.topics))
    return {t.name: float(counts[at] / len(train)) for at, t in enumerate(given.topics)}


def _changed_effects(old: Topic, new: Topic) -> Iterator[dict[str, Any]]:
    earlier = {entry.leaning: entry.effect for entry in old.concepts}
    for entry in new.concepts:
        before, after = earlier.get(entry.leaning), entry.effect
        if before and after and not 1 / _CHANGED < after / before < _CHANGED:
            yield {"topic": old.name, "leaning": entry.leaning, "before": before, "after": after}
