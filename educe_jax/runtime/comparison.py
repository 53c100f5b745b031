"""Whether two answers to a text differ, and which of two sets of answers is the better.

An answer is a record's `prediction`: a label, a list of labels, or values by column.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Targets

Answers = Sequence[Any]

NOTABLE_MOVE = 0.1  # Of a value's spread in training; for ratings, of their range.
SIGNIFICANCE = 0.05


class Comparison(NamedTuple):
    """Which answers changed, and which of those for better or worse.

    Attributes:
        fixed, broken: A list of labels is right if all are. A value need only come nearer.
        p_value: The chance of so large a gain or loss, if neither side is the better.
    """

    changed: Bool[np.ndarray, " texts"]
    fixed: Bool[np.ndarray, " texts"]
    broken: Bool[np.ndarray, " texts"]
    p_value: float

    def summary(self) -> dict[str, Any]:
        return {
            "changed": int(self.changed.sum()),
            "fixed": int(self.fixed.sum()),
            "broken": int(self.broken.sum()),
            "p_value": self.p_value,
            "may_be_chance": self.p_value >= SIGNIFICANCE,
        }


def differ(model: Predictor, old: Answers, new: Answers) -> Bool[np.ndarray, " texts"]:
    """A value must move notably, in the units of `model`, which gave the old answers."""
    if not model.task.has_labels:
        moves = _values(model, new) - _values(model, old)
        return (np.abs(moves) > NOTABLE_MOVE * model.scale).any(1)
    if not model.task.is_exclusive:  # Two models may list the same labels in other orders.
        old, new = list(map(set, old)), list(map(set, new))
    return np.array([first != second for first, second in zip(old, new, strict=True)], bool)


def compare(model: Predictor, old: Answers, new: Answers, true: Answers) -> Comparison:
    """The test is paired: McNemar's exact one for labels, and one of squared errors for values."""
    changed = differ(model, old, new)
    gains = errors(model, old, true) - errors(model, new, true)
    p_value = _mcnemar(gains) if model.task.has_labels else _sign_flips(gains)
    return Comparison(changed, changed & (gains > 0), changed & (gains < 0), p_value)


def true_answers(model: Predictor, targets: Targets) -> list[Any]:
    """The answers that these targets stand for."""
    if not model.task.has_labels:
        return [dict(zip(model.labels, row, strict=True)) for row in targets.tolist()]
    return model.task.predictions(targets, np.zeros(len(model.labels)), model.labels)


def _values(model: Predictor, answers: Answers) -> Float[np.ndarray, "texts labels"]:
    rows = [[answer[column] for column in model.labels] for answer in answers]
    return np.array(rows, float).reshape(len(answers), len(model.labels))


def errors(model: Predictor, answers: Answers, true: Answers) -> Float[np.ndarray, " texts"]:
    """1 for a wrong answer and 0 for a right one; of values, the mean squared error."""
    if model.task.has_labels:
        return differ(model, answers, true).astype(float)
    return ((_values(model, answers) - _values(model, true)) ** 2).mean(1)


def _mcnemar(gains: Float[np.ndarray, " texts"]) -> float:
    """The two tails of a fair coin's binomial. It is written out, since an export has no SciPy."""
    fixed, broken = int((gains > 0).sum()), int((gains < 0).sum())
    tosses = fixed + broken
    heads = np.arange(1, min(fixed, broken) + 1)
    log_ways = np.cumsum([0.0, *np.log((tosses - heads + 1) / heads)])
    return min(2 * float(np.exp(log_ways - tosses * math.log(2)).sum()), 1.0)


def _sign_flips(gains: Float[np.ndarray, " texts"]) -> float:
    """If each gain is as likely a loss, their sum is about normal, with this spread."""
    spread = math.sqrt((gains**2).sum())
    return math.erfc(abs(gains.sum()) / spread / math.sqrt(2)) if spread else 1.0
