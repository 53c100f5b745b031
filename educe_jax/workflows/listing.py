"""The training clauses as one model reads them, to list and search by topic on the review page."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from educe_jax.errors import UserError
from educe_jax.prototypes.building import Builder
from educe_jax.prototypes.topics import nouns
from educe_jax.runtime.prototypes.output import passes_floors
from educe_jax.runtime.prototypes.predictor import PrototypePredictor

_CONTEXT, _MOST_NOUNS = 120, 10


class Listing:
    """A clause's id is its row among all the training clauses, which no edit changes."""

    def __init__(self, builder: Builder, model: PrototypePredictor) -> None:
        (self._examples, self._clauses), self._sample = builder.learner.train, builder.sample
        self._text_of, self._reading = self._clauses.text_of_word(), builder.read(model.topics)
        self._counts = passes_floors(model.topics, self._clauses, self._reading)
        self._names = [topic.name for topic in model.file.topics]
        self._tags = np.array(model.sides.tags(model.labels))

    def page(
        self,
        topic: str,
        search: str = "",
        leaning: str = "",
        shown: Sequence[int] = (),
        more: int = 25,
    ) -> dict[str, Any]:
        """The `shown` clauses as they are now, and then `more` matches that are not among them.

        So a list keeps its place after an edit, and never repeats or skips a clause.
        """
        if topic not in self._names:
            raise UserError(f"There is no topic {topic!r}.")
        if not all(0 <= row < len(self._counts) for row in shown):
            raise UserError("There is no such clause.")
        reading = self._reading
        is_member = self._counts & (reading.topic == self._names.index(topic))
        rows = np.flatnonzero(is_member & ((self._tags[reading.side] == leaning) | (not leaning)))
        rows = rows[np.lexsort([reading.lead[rows], reading.is_corrected[rows]])]
        distinct = {self._text(row): row for row in rows.tolist()}
        words, seen = search.casefold().split(), set(map(self._text, shown))
        matches = [text for text in distinct if all(word in text.casefold() for word in words)]
        unseen = [distinct[text] for text in matches if text not in seen]
        return {
            "total": len(matches),
            "left": len(unseen[more:]),
            "clauses": [self._described(row) for row in [*shown, *unseen[:more]]],
            "nouns": self._common_nouns(is_member[self._sample.rows]),
        }

    def shares(self) -> list[float]:
        """Of the texts, those in which each topic has a clause that counts."""
        is_met = np.zeros((len(self._clauses), len(self._names)), bool)
        is_met[self._text_of[self._counts], self._reading.topic[self._counts]] = True
        return is_met.mean(0).tolist()

    def _text(self, row: int) -> str:
        return self._clauses.texts[self._clauses.ids[row]]

    def _described(self, row: int) -> dict[str, Any]:
        text = self._examples.inputs[self._text_of[row]]
        start, end = self._clauses.ranges[self._clauses.ids[row]]
        return {
            "id": row,
            "text": self._text(row),
            "before": "…" * int(start > _CONTEXT) + text[max(start - _CONTEXT, 0) : start],
            "after": text[end : end + _CONTEXT] + "…" * int(end + _CONTEXT < len(text)),
            "topic": self._names[self._reading.topic[row]],
            "leaning": str(self._tags[self._reading.side[row]]),
            "is_corrected": bool(self._reading.is_corrected[row]),
        }

    def _common_nouns(self, is_member: np.ndarray) -> list[str]:
        """Those that are commoner in this topic than elsewhere, as hints of a topic to make."""
        counts = collections.Counter[str]()
        for noun in nouns.things(self._sample.phrases):
            if (found := is_member[noun.rows]).mean() > is_member.mean():
                counts[noun.written] = int(found.sum())
        return [noun for noun, _ in counts.most_common(_MOST_NOUNS)]
