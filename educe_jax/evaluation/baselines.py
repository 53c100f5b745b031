"""Two plain models to hold a result against: what interpretability costs shows beside them."""

import warnings

import numpy as np

from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.data.tokens import split_words
from educe_jax.tasks import TASKS, Labelling, Logits

MAX_TRAINING_TEXTS = 100_000


def constant(corpus: Corpus, examples: Examples) -> dict[str, float]:
    """Always the commonest label, or the mean value."""
    task = TASKS[corpus.task]
    prior = task.prior(corpus.train.targets)
    logits = np.tile(prior, (len(examples), 1))
    return task.scores(
        logits, examples.targets, np.full_like(prior, np.nextafter(prior.max(), -np.inf))
    )


def tfidf(corpus: Corpus, examples: Examples) -> dict[str, float]:
    """A linear SVM (for regression, ridge) on TF-IDF weights of words and word pairs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    train = splits.subset(corpus.train, MAX_TRAINING_TEXTS, seed=0)
    vectorizer = TfidfVectorizer(analyzer=words_and_pairs, sublinear_tf=True, dtype=np.float32)
    task = TASKS["regression" if corpus.task == "ratings" else corpus.task]
    weights, bias = _fit_linear(
        vectorizer.fit_transform(train.inputs), train.targets, isinstance(task, Labelling)
    )

    def logits(split: Examples) -> Logits:
        return vectorizer.transform(split.inputs) @ weights + bias

    thresholds = task.thresholds(logits(corpus.validation), corpus.validation.targets)
    return task.scores(logits(examples), examples.targets, thresholds)


def words_and_pairs(text: str) -> list[str]:
    words = split_words(text)
    return words + [f"{first} {second}" for first, second in zip(words, words[1:], strict=False)]


def _fit_linear(
    features: object, targets: np.ndarray, are_labels: bool
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import Ridge
    from sklearn.svm import LinearSVC

    weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)  # type: ignore[attr-defined]
    bias = targets[0].astype(float) * 2 - 1 if are_labels else targets[0].astype(float)
    for label in np.flatnonzero((targets != targets[0]).any(0)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = (LinearSVC(random_state=0) if are_labels else Ridge()).fit(
                features, targets[:, label]
            )
        weights[:, label], bias[label] = model.coef_.ravel(), np.ravel(model.intercept_)[0]
    return weights, bias
