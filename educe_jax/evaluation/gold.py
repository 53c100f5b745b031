"""Compares selected words with people's marks: a user's own, Beer's, or SST's word labels.

A word here is the data set's own, set off by spaces. It counts as selected if any part of it is.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from educe_jax.data.examples import Annotation, Examples
from educe_jax.runtime.decisions import Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.explanations import explain, places_of, selected_ranges
from educe_jax.runtime.predictor import Predictor

Ranges = Sequence[tuple[int, int]]
PerWord = Bool[np.ndarray, " words"]


class Gold:
    """The annotated words of some texts, end to end."""

    def __init__(self, texts: Sequence[str], annotations: Sequence[Annotation]) -> None:
        self._words = [
            np.reshape([word.span() for word in re.finditer(r"\S+", text)], (-1, 2))
            for text in texts
        ]
        names = list(dict.fromkeys(name for marks in annotations for name in marks))
        self.marked = {
            name: self.covered([marks.get(name, ()) for marks in annotations]) for name in names
        }
        self._text_of_word = np.repeat(np.arange(len(texts)), [len(words) for words in self._words])

    def covered(self, ranges: Sequence[Ranges]) -> PerWord:
        """Which words touch one of their text's character ranges."""
        masks = []
        for words, own in zip(self._words, ranges, strict=True):
            start, end = np.reshape(own, (-1, 2)).T
            masks.append(((words[:, :1] < end) & (start < words[:, 1:])).any(1))
        return np.concatenate(masks)

    def precisions(self, ranges: Sequence[Ranges]) -> dict[str, float]:
        """The share of the selected words that each kind of annotation covers."""
        selected = self.covered(ranges)
        return {name: _share(marked[selected]) for name, marked in self.marked.items()}

    def rationale_scores(self, ranges: Sequence[Ranges]) -> dict[str, Any]:
        """For a single aspect. As in Lei et al., reviews without a gold rationale count too."""
        selected, (marked,) = self.covered(ranges), self.marked.values()
        annotated = np.isin(self._text_of_word, self._text_of_word[marked])
        precision, recall = _share(marked[selected]), _share(selected[marked])
        return {
            "rationale_precision": precision,
            "rationale_recall": recall,
            "rationale_f1": 2 * precision * recall / (precision + recall or 1),
            "rationale_precision_annotated_only": _share(marked[selected & annotated]),
            "selected_fraction": _share(selected),
        }

    def agreement(self, ranges: Sequence[Ranges]) -> dict[str, Any]:
        """Precision, recall and F1 by word, against marks of any name, in the texts with a mark.

        `random` is their exact mean over excerpts of the same length, moved to any place in the
        text and wrapping round its end.
        """
        marked = self.any_mark
        selected = self.covered(ranges) & np.isin(self._text_of_word, self._text_of_word[marked])
        words, chosen, wanted = (
            np.bincount(self._text_of_word, flags) for flags in (None, selected, marked)
        )

        def scores(hits: float) -> dict[str, float]:
            return {
                "precision": float(hits / max(chosen.sum(), 1)),
                "recall": float(hits / wanted.sum()),
                "f1": float(2 * hits / (chosen.sum() + wanted.sum())),
            }

        by_chance = (chosen * wanted / np.maximum(words, 1)).sum()
        return scores((selected & marked).sum()) | {"random": scores(by_chance)}

    @property
    def any_mark(self) -> PerWord:
        return np.any([np.zeros(len(self._text_of_word), bool), *self.marked.values()], axis=0)

    @property
    def marked_texts(self) -> int:
        return len(np.unique(self._text_of_word[self.any_mark]))


def against_marks(
    predictor: Predictor, examples: Examples, encoded: Encoded, decision: Decision
) -> dict[str, Any]:
    """A split's `marked_rationales`, if it has marks and the model has excerpts."""
    reader, texts = predictor.reader, examples.inputs
    # Beer's marks are by aspect, and have their own protocol.
    if examples.annotations is None or decision.selected is None or predictor.task.is_bounded:
        return {}
    gold = Gold(texts, examples.annotations)
    if gold.any_mark.all() or not gold.any_mark.any():  # SST labels every word.
        return {}
    excerpts = selected_ranges(reader.spans(texts), encoded, decision.selected)
    scores = {"texts": gold.marked_texts, "excerpts": gold.agreement(excerpts)}
    if predictor.kind.is_local:
        words = [
            [(w["start"], w["end"]) for own in places_of(record) for w in own.get("marked", ())]
            for record in explain(predictor, texts)
        ]
        scores["marked_words"] = gold.agreement(words)
    return {"marked_rationales": scores}


def _share(flags: PerWord) -> float:
    return float(flags.sum() / max(len(flags), 1))
