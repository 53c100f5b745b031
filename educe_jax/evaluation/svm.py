"""Lei et al.'s SVM baseline: it predicts from the full text, and shows its heaviest n-grams."""

import time
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC, LinearSVR

from educe_jax.data import splits
from educe_jax.data.examples import Corpus
from educe_jax.evaluation import baselines, linear, ngrams
from educe_jax.evaluation.gold import Gold, Ranges
from educe_jax.runtime.text.tokens import Tokenizer, split_words

_MAX_WEIGHTS = 50_000_000


def measure(corpus: Corpus, cost: float, rate: float) -> dict[str, Any]:
    """Fits the SVM on TF-IDF weights of words and word pairs. Returns its part of metrics.json."""
    started, task = time.monotonic(), baselines.linear_task(corpus)
    train = splits.subset(corpus.train, baselines.MAX_TRAINING_TEXTS, seed=0)
    vectorizer = TfidfVectorizer(
        analyzer=_words_and_pairs,
        sublinear_tf=True,
        max_features=_MAX_WEIGHTS // len(corpus.labels),
        dtype=np.float32,
    )
    if task.has_labels:
        svm = LinearSVC(C=cost, random_state=0)
    else:
        svm = LinearSVR(C=cost, loss="squared_epsilon_insensitive", random_state=0)
    weights, bias = linear.fit_each(svm, vectorizer.fit_transform(train.inputs), train.targets)
    metrics: dict[str, Any] = {"train_seconds": time.monotonic() - started}
    heaviness = np.abs(weights).max(1)
    weight_of = {term: heaviness[row] for term, row in vectorizer.vocabulary_.items()}
    tuning = vectorizer.transform(corpus.validation.inputs) @ weights + bias
    thresholds = task.thresholds(tuning, corpus.validation.targets)
    for name, examples in corpus.held_out().items():
        logits = vectorizer.transform(examples.inputs) @ weights + bias
        scores = baselines.scores(task, logits, examples, thresholds if name == "test" else None)
        metrics[name] = {"examples": len(examples), **scores}
        if examples.annotations and len(corpus.labels) == 1:
            ranges = [heaviest_words(text, weight_of, rate) for text in examples.inputs]
            metrics[name] |= Gold(examples.inputs, examples.annotations).rationale_scores(ranges)
    score = task.criterion(tuning, corpus.validation.targets)
    return metrics | {"best_epoch": 1, "history": [{"epoch": 1, "score": score}]}


def heaviest_words(text: str, weight_of: dict[str, float], rate: float) -> Ranges:
    """The `rate` of the words that weigh most, alone or in a pair with a neighbour."""
    spans = Tokenizer().spans(text)
    weights = [weight_of.get(term, 0) for term in _words_and_pairs(text)]
    alone, pairs = weights[: len(spans)], weights[len(spans) :]
    heaviest = np.array(list(map(max, alone, [0, *pairs], [*pairs, 0])))
    chosen = np.argsort(-heaviest, kind="stable")[: max(round(rate * len(spans)), 1)]
    return [spans[word] for word in sorted(chosen)]


def _words_and_pairs(text: str) -> list[str]:
    words = split_words(text)
    return words + ngrams.word_pairs(words)
