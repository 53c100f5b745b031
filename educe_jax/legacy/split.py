"""A split's sentences on the host, in the form that clustering and the output layer take."""

import dataclasses
import functools
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.data.examples import Examples, example_weights
from educe_jax.features.encoded import Encoded
from educe_jax.legacy import clustering, output
from educe_jax.models.decisions import Params
from educe_jax.tasks import TASKS, Task
from educe_jax.training.prepared import Prepared

ConceptOf = Int[np.ndarray, " sentences"]  # -1 for none.

_SENTENCES_AT_ONCE = 8_192
_RARITY_SHIFT = 0.5
_FEW_SENTENCES = 6
_READ_PER_CONCEPT = 400
_TRUSTED_ROWS = 200  # With so many rows, their errors count half.


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    task: Task
    encoded: Encoded
    texts: output.Texts
    shift: Float[np.ndarray, " labels"]

    @classmethod
    def of(cls, prepared: Prepared, encoded: Encoded, examples: Examples) -> Self:
        task, known = TASKS[prepared.corpus.task], prepared.corpus.train.targets
        offset, scale = task.units(known)
        weights = example_weights(
            examples.targets, prepared.settings.balance_classes, examples.weights
        )
        texts = output.Texts(encoded.lengths, (examples.targets - offset) / scale, weights)
        # A rare label is seldom the likeliest, and would otherwise get no concept.
        shift = -_RARITY_SHIFT * task.prior(known) * task.has_labels
        return cls(task, encoded, texts, shift.astype(np.float32))

    @functools.cached_property
    def readable(self) -> Int[np.ndarray, " sentences"]:
        return np.flatnonzero(self.encoded.ids)

    def vectors(self, rows: np.ndarray) -> clustering.Vectors:
        return self.encoded.table[self.encoded.ids[rows], : -len(self.shift)].astype(np.float32)

    def leanings(self, rows: np.ndarray, shifted: bool = True) -> clustering.Leanings:
        scores = self.encoded.table[self.encoded.ids[rows], -len(self.shift) :].astype(np.float32)
        return self.task.link(scores + self.shift * shifted) if self.task.has_labels else scores

    @functools.cached_property
    def is_alone(self) -> Bool[np.ndarray, " sentences"]:
        return np.repeat(self.encoded.lengths == 1, self.encoded.lengths)

    @functools.cached_property
    def bystanders(self) -> Int[np.ndarray, " sentences"]:
        """In texts of a few sentences, those that lean to the label far less than another."""
        if not self.task.is_exclusive:
            return self.readable[:0]
        text = self.encoded.text_of_word()[self.readable]
        chances = (self.leanings(self.readable, False) * self.texts.targets[text]).sum(1)
        best = np.zeros(len(self.encoded))
        np.maximum.at(best, text, chances)
        is_short = self.encoded.lengths[text] <= _FEW_SENTENCES
        return self.readable[is_short & (chances < best[text] / 3)]

    def assign(self, gate: Params, concepts: int) -> ConceptOf:
        """Each sentence's prototype. Those after the first `concepts` are for no concept."""
        chosen = np.full(len(self.encoded.ids), -1)
        for rows in _parts(self.readable):
            chosen[rows] = clustering.assign(gate, self.vectors(rows), self.leanings(rows))
        return np.where(chosen < concepts, chosen, -1)

    def best_scores(self, gate: Params, rows: np.ndarray) -> Float[np.ndarray, " _rows"]:
        scores = (
            clustering.scores_of(gate, self.vectors(at), self.leanings(at)) for at in _parts(rows)
        )
        return np.concatenate([part.max(1) for part in scores])

    def mean_leanings(self, concept_of: ConceptOf, count: int, shifted: bool = True) -> np.ndarray:
        members = clustering.members_of(concept_of, count)
        totals = members @ self.leanings(np.arange(len(concept_of)), shifted)
        return totals / np.maximum(members.sum(1), 1)[:, None]

    def errors(self, head: Params, concept_of: ConceptOf) -> float:
        """log(what is left / what was gained over guessing), damped where the rows are few.

        It is the mean of that for the task's own score, and for the steadier loss.
        """
        task, targets = self.task, self.texts.targets
        present = output.presence(concept_of, self.texts, len(head["output"]))

        def left(logits: np.ndarray) -> np.ndarray:
            missed = task.has_labels - task.criterion(logits, targets)
            loss = task.convex_losses(logits, targets).mean() if task.has_labels else missed
            return np.array([missed, loss])

        own, guess = left(output.logits(head, present)), left(task.prior(targets) + 0 * targets)
        floor = guess * (3 / len(targets) + 0.01) + 1e-9  # A few mistakes tell nothing.
        odds = (own + floor) / (np.maximum(guess - own, 0) + guess / 10 + floor)
        return float(np.log(odds).mean()) * len(targets) / (len(targets) + _TRUSTED_ROWS)

    def fit_output(self, concept_of: ConceptOf, count: int) -> Params:
        expected = self.mean_leanings(concept_of, count, shifted=False).astype(float)
        if self.task.is_exclusive:  # Sharpened, since a mean of probabilities is too timid.
            expected = (expected**2 + 1e-9) / (expected**2 + 1e-9).sum(1, keepdims=True)
        present = output.presence(concept_of, self.texts, count)
        return output.fit(self.task, present, self.texts, expected)

    def effects(self, head: Params) -> Float[np.ndarray, "concepts labels"]:
        """The output weights, less what they add to every class alike, which changes nothing."""
        return head["output"] - head["output"].mean(1, keepdims=True) * self.task.is_exclusive


def sample_members(concept_of: ConceptOf, count: int) -> list[Int[np.ndarray, " _rows"]]:
    """Some of each concept's sentences, at random."""
    order = np.random.default_rng(0).permutation(len(concept_of))
    return [order[concept_of[order] == concept][:_READ_PER_CONCEPT] for concept in range(count)]


def _parts(rows: Int[np.ndarray, " _rows"]) -> list[Int[np.ndarray, " _rows"]]:
    """Few enough at once that their scores for every prototype fit in memory."""
    return np.array_split(rows, len(rows) // _SENTENCES_AT_ONCE + 1)
