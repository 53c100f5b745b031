"""Lei et al.'s SVM baseline: it predicts from the full text, and shows its heaviest n-grams."""

import time
from typing import Any

import numpy as np

from educe_jax.data.examples import Corpus
from educe_jax.evaluation import baselines
from educe_jax.evaluation.gold import Gold, Ranges
from educe_jax.runtime.text.tokens import Tokenizer


def measure(corpus: Corpus, cost: float, rate: float) -> dict[str, Any]:
    """Fits the SVM, and returns its part of metrics.json."""
    started = time.monotonic()
    svm = baselines.fit_svm(corpus, cost)
    metrics: dict[str, Any] = {"train_seconds": time.monotonic() - started}
    heaviness = np.abs(svm.weights).max(1)
    weight_of = {term: heaviness[row] for term, row in svm.vectorizer.vocabulary_.items()}
    for name, examples in corpus.held_out().items():
        metrics[name] = {"examples": len(examples), **svm.scores(examples, corpus.validation)}
        if examples.annotations and len(corpus.labels) == 1:
            ranges = [heaviest_words(text, weight_of, rate) for text in examples.inputs]
            metrics[name] |= Gold(examples.inputs, examples.annotations).rationale_scores(ranges)
    score = svm.task.criterion(svm.logits(corpus.validation), corpus.validation.targets)
    return metrics | {"best_epoch": 1, "history": [{"epoch": 1, "score": score}]}


def heaviest_words(text: str, weight_of: dict[str, float], rate: float) -> Ranges:
    """The `rate` of the words that weigh most, alone or in a pair with a neighbour."""
    spans = Tokenizer().spans(text)
    weights = [weight_of.get(term, 0) for term in baselines.words_and_pairs(text)]
    alone, pairs = weights[: len(spans)], weights[len(spans) :]
    heaviest = np.array(list(map(max, alone, [0, *pairs], [*pairs, 0])))
    chosen = np.argsort(-heaviest, kind="stable")[: max(round(rate * len(spans)), 1)]
    return [spans[word] for word in sorted(chosen)]
