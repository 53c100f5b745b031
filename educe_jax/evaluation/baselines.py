"""Plain models to hold a result against: what interpretability costs shows beside them."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from jaxtyping import Float

from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.features.tokens import split_words
from educe_jax.tasks import TASKS, Labelling, Logits, PerLabel, Regression, Task

MAX_TRAINING_TEXTS = 100_000
_MAX_WEIGHTS = 50_000_000


@dataclasses.dataclass(frozen=True)
class Linear:
    """A linear model on the TF-IDF weights of words and word pairs."""

    task: Task
    vectorizer: Any
    weights: Float[np.ndarray, "features labels"]
    bias: PerLabel

    def logits(self, examples: Examples) -> Logits:
        return self.vectorizer.transform(examples.inputs) @ self.weights + self.bias

    def scores(self, examples: Examples, validation: Examples) -> dict[str, float]:
        thresholds = self.task.thresholds(self.logits(validation), validation.targets)
        return self.task.scores(self.logits(examples), examples.targets, thresholds)


def constant(corpus: Corpus, examples: Examples) -> dict[str, float]:
    """Always the commonest label, or the mean value."""
    task = TASKS[corpus.task]
    prior = task.prior(corpus.train.targets)
    logits = np.tile(prior, (len(examples), 1))
    thresholds = np.full_like(prior, np.nextafter(prior.max(), -np.inf))
    return task.scores(logits, examples.targets, thresholds)


def tfidf(corpus: Corpus, examples: Examples) -> dict[str, float]:
    return fit_svm(corpus).scores(examples, corpus.validation)


def fit_svm(corpus: Corpus, cost: float = 1.0) -> Linear:
    """A linear SVM for each label. Values are standardised, so `cost` suits any units."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC, LinearSVR

    train = splits.subset(corpus.train, MAX_TRAINING_TEXTS, seed=0)
    task = Regression() if TASKS[corpus.task].is_bounded else TASKS[corpus.task]
    vectorizer = TfidfVectorizer(
        analyzer=words_and_pairs,
        sublinear_tf=True,
        max_features=_MAX_WEIGHTS // len(corpus.labels),
        dtype=np.float32,
    )
    features, targets = vectorizer.fit_transform(train.inputs), train.targets
    offset, scale = task.units(targets)
    weights = np.zeros((features.shape[1], len(corpus.labels)), np.float32)
    if isinstance(task, Labelling):
        svm, bias = LinearSVC(C=cost, random_state=0), 2.0 * targets[0] - 1
    else:
        svm, bias = (
            LinearSVR(C=cost, loss="squared_epsilon_insensitive", random_state=0),
            0 * offset,
        )
    for label in np.flatnonzero((targets != targets[0]).any(0)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(features, (targets[:, label] - offset[label]) / scale[label])
        weights[:, label], bias[label] = svm.coef_.ravel(), np.ravel(svm.intercept_)[0]
    return Linear(task, vectorizer, weights * scale.astype(np.float32), offset + bias * scale)


def words_and_pairs(text: str) -> list[str]:
    words = split_words(text)
    return words + [f"{first} {second}" for first, second in zip(words, words[1:], strict=False)]
