"""Plain models to hold a result against: what interpretability costs shows beside them."""

import dataclasses
import logging
import warnings
from typing import Any

import numpy as np
from jaxtyping import Float

from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples, example_weights
from educe_jax.evaluation import linear, ngrams
from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.uncertainty import cross_fitted_margins
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.encoder.reader import EncoderReader
from educe_jax.runtime.text.tokens import split_words
from educe_jax.tasks import TASKS, Logits, PerLabel, Regression, Task

logger = logging.getLogger(__name__)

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
        if examples is validation:
            margins = cross_fitted_margins(self.task, self.logits(examples), examples)
            return self.task.scores(margins, examples.targets, 0 * self.bias)
        thresholds = self.task.thresholds(self.logits(validation), validation.targets)
        return self.task.scores(self.logits(examples), examples.targets, thresholds)


def constant(corpus: Corpus, examples: Examples) -> dict[str, float]:
    """The best that one answer to all the examples scores.

    That is their commonest class, every label, or their mean, whatever training's was.
    """
    task, targets = TASKS[corpus.task], examples.targets
    logits = np.tile(task.prior(targets), (len(examples), 1))
    return task.scores(logits, targets, task.thresholds(logits, targets))


def simple_models(corpus: Corpus, assessment: Assessment) -> dict[str, dict[str, float]]:
    """What a user would write: an SVM on n-grams, and a linear probe on any sentence vectors.

    They learn from all the rows that the assessed model could, and are scored as it is.
    """
    reader, scored = assessment.predictor.reader, assessment.examples
    if assessment.predictor.settings.reads_photos:
        return {}
    logger.info("Fitting simple models, for comparison.")
    task, train, held = TASKS[corpus.task], corpus.train, [scored]
    task = Regression() if task.is_bounded else task
    if corpus.test is not None and task.has_thresholds:
        held.append(corpus.validation)
    elif corpus.test is not None and corpus.validation_was_held_out:
        train = train.joined(corpus.validation)
    train = splits.subset(train, MAX_TRAINING_TEXTS, seed=0)
    texts = [text for examples in (train, *held) for text in examples.inputs]
    weights = example_weights(train.targets, assessment.predictor.settings.balance_classes)

    known = train.targets, weights, task.has_labels

    def scores(logits: Logits) -> dict[str, float]:
        own, tuning = logits[: len(scored)], logits[len(scored) :]
        if len(tuning):
            return task.scores(own, scored.targets, task.thresholds(tuning, held[1].targets))
        margins = cross_fitted_margins(task, own, scored)
        return task.scores(margins, scored.targets, np.zeros(len(corpus.labels)))

    found = {
        "tfidf": scores(
            linear.predict(ngrams.of(texts, len(train), reader.tokenizer.words), *known)
        )
    }
    if isinstance(reader, EncoderReader):
        vectors = reader.pretrained(reader.encode(texts)).means()
        found["probe"] = scores(linear.probe(unit(vectors), *known))
    return found


def fit_svm(corpus: Corpus, cost: float = 1.0) -> Linear:
    """Lei et al.'s SVM, for each label. Values are standardised, so `cost` suits any units."""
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
    if task.has_labels:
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
    return words + ngrams.word_pairs(words)
