"""Finds the firms, people, places and handles on which a model's answers hang."""

import numpy as np
import regex

from educe_jax.evaluation.assessment import Assessment
from educe_jax.prototypes.topics import nouns
from educe_jax.runtime import comparison
from educe_jax.runtime.prototypes.reader import ClauseReader

_MOST_NAMES, _READ_TEXTS, _TRIED_TEXTS = 6, 3_000, 100
_COMMON, _FEWEST_TEXTS = 0.03, 10  # A name is tried if this share of the texts hold it.
_TELLING = 0.1  # The share of those whose answers it must change. Any word changes a few.


def deciding(assessment: Assessment) -> list[tuple[str, float]]:
    """Such names, each with the share of its texts whose answer changes without it.

    Each common name is swapped for the next commonest, or left out if there is no other.
    """
    model, texts = assessment.predictor, assessment.examples.inputs[:_READ_TEXTS]
    if not isinstance(model.reader, ClauseReader):
        return []
    read = [model.reader.tokenizer.clean(text).text for text in texts]
    read = list(map(model.reader.tokenizer.without_ignored, read))
    fewest = max(round(_COMMON * len(read)), _FEWEST_TEXTS)
    names = nouns.proper_names(read, model.reader.languages[0], fewest)[:_MOST_NAMES]
    found = []
    for name, other in zip(names, [*names[1:], *names[:1]], strict=True):
        pattern = regex.compile(rf"(?<!\w){regex.escape(name)}\b", regex.IGNORECASE)
        rows = [row for row, text in enumerate(texts) if pattern.search(text)][:_TRIED_TEXTS]
        edited = [pattern.sub(other if other != name else "", texts[row]) for row in rows]
        before = model.predictions(assessment.decision.logits[rows])
        after = model.predictions(model.decide(model.reader.encode(edited)).logits)
        changed = comparison.differ(model, before, after)
        if rows and np.mean(changed) >= _TELLING:
            found.append((name, float(np.mean(changed))))
    return found
