"""What is predicted: each kind of target's link and scores."""

import abc
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Bool, Float, Real

Logits = Float[np.ndarray, "examples labels"]
Targets = Real[np.ndarray, "examples labels"]
PerLabel = Float[np.ndarray, " labels"]
PerExample = Float[np.ndarray, " examples"]
Flags = Bool[np.ndarray, " examples"]


@dataclasses.dataclass(frozen=True)
class Task(abc.ABC):
    """Other code asks these attributes, and never tests a task's name."""

    has_labels: ClassVar[bool] = False  # Rather than values.
    is_exclusive: ClassVar[bool] = False  # Exactly one label applies.
    has_thresholds: ClassVar[bool] = False  # Each label is decided alone.
    is_bounded: ClassVar[bool] = False  # The values lie between 0 and 1.
    main_score: ClassVar[str] = "mse"  # The key of `scores` that `criterion` follows.

    @abc.abstractmethod
    def link(self, logits: Logits) -> Logits:
        """Probabilities, or predicted values."""

    @abc.abstractmethod
    def convex_losses(self, logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
        """On the host, the loss whose gradient is link(logits) - targets."""

    @abc.abstractmethod
    def prior(self, targets: Targets) -> PerLabel:
        """The best logits for a model that reads nothing."""

    @abc.abstractmethod
    def scores(self, logits: Logits, targets: Targets, thresholds: PerLabel) -> dict[str, float]:
        """The figures reported for a split."""

    @abc.abstractmethod
    def criterion(self, logits: Logits, targets: Targets) -> float:
        """The figure that selects a model. Higher is better."""

    def predictions(self, logits: Logits, thresholds: PerLabel, labels: Sequence[str]) -> list[Any]:
        """For each example a label, a list of labels, or values by column."""
        return by_label(labels, self.link(logits))

    def decide(self, logits: Logits, thresholds: PerLabel) -> Bool[np.ndarray, "examples labels"]:
        """Which labels are predicted. Values have none."""
        return np.zeros(logits.shape, bool)

    def confidence(self, logits: Logits, thresholds: PerLabel) -> PerExample:
        """The probability that all of the predicted labels are right."""
        shares = self.link(logits)
        if self.is_exclusive:
            return shares.max(1)
        return np.where(self.decide(logits, thresholds), shares, 1 - shares).prod(1)

    def is_right(self, logits: Logits, thresholds: PerLabel, targets: Targets) -> Flags:
        return (self.decide(logits, thresholds) == targets.astype(bool)).all(1)

    def thresholds(self, logits: Logits, targets: Targets) -> PerLabel:
        """The logit above which each label applies, where labels are decided one by one."""
        return np.zeros(targets.shape[1])

    def units(self, targets: Targets) -> tuple[PerLabel, PerLabel]:
        """The offset and scale that take the network's outputs to logits."""
        return np.zeros(targets.shape[1]), np.ones(targets.shape[1])


class Labelling(Task):
    """A task whose predictions are labels."""

    has_labels = True

    def scores(self, logits: Logits, targets: Targets, thresholds: PerLabel) -> dict[str, float]:
        predicted, true = self.decide(logits, thresholds), targets.astype(bool)
        mentions = predicted.sum(0) + true.sum(0)
        f1 = 2 * (predicted & true).sum(0)[mentions > 0] / mentions[mentions > 0]
        return {"accuracy": float((predicted == true).all(1).mean()), "macro_f1": float(f1.mean())}


class Classes(Labelling):
    is_exclusive = True
    main_score = "accuracy"

    def predictions(self, logits: Logits, thresholds: PerLabel, labels: Sequence[str]) -> list[Any]:
        return [labels[index] for index in logits.argmax(1).tolist()]

    def link(self, logits: Logits) -> Logits:
        return _softmax(logits)

    def convex_losses(self, logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
        return np.logaddexp.reduce(logits, axis=1) - (logits * targets).sum(1)

    def prior(self, targets: Targets) -> PerLabel:
        log_counts = np.log(targets.sum(0) + 1.0)
        return log_counts - log_counts.mean()

    def decide(self, logits: Logits, thresholds: PerLabel) -> Bool[np.ndarray, "examples labels"]:
        return np.arange(logits.shape[1]) == logits.argmax(1)[:, None]

    def criterion(self, logits: Logits, targets: Targets) -> float:
        return float(np.mean(logits.argmax(1) == targets.argmax(1)))


class MultiLabel(Labelling):
    has_thresholds = True
    main_score = "macro_f1"

    def predictions(self, logits: Logits, thresholds: PerLabel, labels: Sequence[str]) -> list[Any]:
        return [list(itertools.compress(labels, row)) for row in self.decide(logits, thresholds)]

    def link(self, logits: Logits) -> Logits:
        return _sigmoid(logits)

    def convex_losses(self, logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
        return _sigmoid_losses(logits, targets)

    def prior(self, targets: Targets) -> PerLabel:
        return _logit((targets.sum(0) + 1.0) / (len(targets) + 2))

    def decide(self, logits: Logits, thresholds: PerLabel) -> Bool[np.ndarray, "examples labels"]:
        return logits > thresholds

    def thresholds(self, logits: Logits, targets: Targets) -> PerLabel:
        return np.array([_best_f1_cut(*label) for label in zip(logits.T, targets.T, strict=True)])

    def criterion(self, logits: Logits, targets: Targets) -> float:
        return self.scores(logits, targets, self.thresholds(logits, targets))["macro_f1"]


class Regression(Task):
    """Values in any units. The network learns them standardised."""

    def link(self, logits: Logits) -> Logits:
        return logits

    def convex_losses(self, logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
        return ((logits - targets) ** 2).sum(1) / 2

    def prior(self, targets: Targets) -> PerLabel:
        return targets.mean(0)

    def units(self, targets: Targets) -> tuple[PerLabel, PerLabel]:
        spread = targets.std(0)
        return targets.mean(0), np.where(spread > 0, spread, 1.0)

    def scores(self, logits: Logits, targets: Targets, thresholds: PerLabel) -> dict[str, float]:
        return {"mse": -self.criterion(logits, targets)}

    def criterion(self, logits: Logits, targets: Targets) -> float:
        return -float(np.mean((self.link(logits) - targets) ** 2))


class Ratings(Regression):
    """Values from 0 to 1, through a sigmoid, as both papers model Beer."""

    is_bounded = True

    def link(self, logits: Logits) -> Logits:
        return _sigmoid(logits)

    def convex_losses(self, logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
        return _sigmoid_losses(logits, targets)

    def prior(self, targets: Targets) -> PerLabel:
        return _logit(targets.mean(0).clip(0.01, 0.99))

    def units(self, targets: Targets) -> tuple[PerLabel, PerLabel]:
        return Task.units(self, targets)


TASKS: dict[str, Task] = {
    "classes": Classes(),
    "multilabel": MultiLabel(),
    "regression": Regression(),
    "ratings": Ratings(),
}


def by_label(
    labels: Sequence[str], matrix: Real[np.ndarray, "rows labels"]
) -> list[dict[str, float]]:
    return [dict(zip(labels, row, strict=True)) for row in matrix.tolist()]


# Not SciPy's, which is larger than all else that an exported model needs.
def _softmax(logits: Logits) -> Logits:
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def _sigmoid(logits: Logits) -> Logits:
    return np.exp(-np.logaddexp(0, -logits))


def _logit(shares: PerLabel) -> PerLabel:
    return np.log(shares / (1 - shares))


def _sigmoid_losses(logits: Logits, targets: Targets) -> Float[np.ndarray, " examples"]:
    return (np.logaddexp(0, logits) - logits * targets).sum(1)


def _best_f1_cut(
    logits: Float[np.ndarray, " examples"], true: Real[np.ndarray, " examples"]
) -> float:
    """The threshold of highest F1, midway between two distinct logits: concepts make many ties."""
    values, level = np.unique(logits, return_inverse=True)
    if not true.any():
        return max(0.0, float(values[-1]) + 1)
    predicted_from = np.cumsum(np.bincount(level)[::-1])[::-1]
    hits_from = np.cumsum(np.bincount(level, true)[::-1])[::-1]
    best = np.argmax(hits_from / (predicted_from + true.sum()))
    return float(values[best - 1 : best + 1].mean() if best else values[0] - 1)
