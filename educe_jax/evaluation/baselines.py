"""Plain models to hold a result against: what interpretability costs shows beside them."""

import logging

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples, example_weights
from educe_jax.evaluation import linear, ngrams
from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.uncertainty import cross_fitted_margins
from educe_jax.runtime.encoded import unit
from educe_jax.tasks import TASKS, Logits, PerLabel, Regression, Task

logger = logging.getLogger(__name__)

MAX_TRAINING_TEXTS = 100_000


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
    task, train, tuning = linear_task(corpus), corpus.train, None
    if corpus.test is not None and task.has_thresholds:
        tuning = corpus.validation
    elif corpus.test is not None and corpus.validation_was_held_out:
        train = train.joined(corpus.validation)
    train = splits.subset(train, MAX_TRAINING_TEXTS, seed=0)
    texts = [*train.inputs, *scored.inputs, *(tuning.inputs if tuning else ())]
    weights = example_weights(train.targets, assessment.predictor.settings.balance_classes)
    features = ngrams.tfidf(texts, len(train), reader.tokenizer.words)
    logits_of = {"tfidf": linear.predict(features, train.targets, weights)}
    if assessment.predictor.kind.is_local:
        vectors = unit(reader.pretrained(reader.encode(texts)).means()).astype(float)
        svm = LinearSVC(dual=True, tol=0.1, random_state=0)
        probe = svm if task.has_labels else Ridge(linear.RIDGE)
        slopes, bias = linear.fit_each(probe, vectors[: len(train)], train.targets, weights)
        logits_of["probe"] = vectors[len(train) :] @ slopes + bias
    figures = {}
    for name, logits in logits_of.items():
        thresholds = task.thresholds(logits[len(scored) :], tuning.targets) if tuning else None
        figures[name] = scores(task, logits[: len(scored)], scored, thresholds)
    return figures


def linear_task(corpus: Corpus) -> Task:
    """A linear model predicts a rating itself, and not its logit."""
    task = TASKS[corpus.task]
    return Regression() if task.is_bounded else task


def scores(
    task: Task, logits: Logits, examples: Examples, thresholds: PerLabel | None
) -> dict[str, float]:
    """Without thresholds from other rows, each fold gets those that the other folds choose."""
    if thresholds is None:
        logits, thresholds = cross_fitted_margins(task, logits, examples), np.zeros(logits.shape[1])
    return task.scores(logits, examples.targets, thresholds)
