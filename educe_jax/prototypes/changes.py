"""What became of a concept file's topics in the model that was built from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from educe_jax.config.definitions import Definitions, Topic
from educe_jax.features.encoded import unit
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes.predictor import PrototypePredictor

_RARE = 0.003  # Of the texts.
_FADED = 0.4  # Of its earlier frequency.
_CHANGED = 1.5  # The ratio of two effects.


def compare(given: Definitions, model: PrototypePredictor, before: Definitions) -> dict[str, Any]:
    """`concept_changes` in metrics.json. No warning is about a topic that `before` has as it is."""
    now = {topic.name: topic for topic in model.exported().topics}
    was = {topic.name: topic for topic in given.topics}
    both = [(old, now[name]) for name, old in was.items() if name in now and not old.ignore]
    untouched = {topic.examples for topic in before.topics}
    return {
        "new": [name for name, topic in now.items() if name not in was and topic.concepts],
        "replaced": [name for name in was if name not in now],
        "faded": [
            {"topic": old.name, "before": _frequency(old), "after": _frequency(new)}
            for old, new in both
            if _frequency(new) < _FADED * _frequency(old)
        ],
        "effects": [change for old, new in both for change in _changed_effects(old, new)],
        "warnings": list(
            _warnings(model, [new for _, new in both if new.examples not in untouched])
        ),
    }


def _frequency(topic: Topic) -> float:
    return sum(entry.frequency or 0 for entry in topic.concepts)


def _changed_effects(old: Topic, new: Topic) -> Iterator[dict[str, Any]]:
    earlier = {entry.leaning: entry.effect for entry in old.concepts}
    for entry in new.concepts:
        before, after = earlier.get(entry.leaning), entry.effect
        if before and after and not 1 / _CHANGED < after / before < _CHANGED:
            yield {"topic": old.name, "leaning": entry.leaning, "before": before, "after": after}


def _warnings(model: PrototypePredictor, checked: list[Topic]) -> Iterator[str]:
    names, params = [topic.name for topic in model.file.topics], model.params["topics"]
    seen = unit(params["centres"] @ params["view"])
    cosines, warned = seen @ seen.T - np.eye(len(seen)), set()
    for topic in checked:
        own = names.index(topic.name)
        if _frequency(topic) < _RARE:
            yield f"The topic “{topic.name}” matches almost nothing. Try other examples."
        other = int(cosines[own].argmax())
        if cosines[own, other] > PrototypeConfig.overlap_cosine and (other, own) not in warned:
            warned.add((own, other))
            yield f"The topic “{topic.name}” overlaps “{names[other]}”. Consider merging them."
