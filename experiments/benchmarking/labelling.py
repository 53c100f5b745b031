"""Measures whether labels that `suggest` chose are worth more than random ones, on Banking77.

    python -m experiments.benchmarking.labelling --data_dir=data --seeds=0,1,2

Each figure is the test accuracy of a prototype model with default settings.
"""

import random
from pathlib import Path

from educe_jax import EduceClassifier, suggest
from experiments import program
from experiments.benchmarking import editing
from experiments.benchmarking.editing import Figures, Rows, texts_and_labels

_ROUND, _CHOSEN, _RANDOM = 200, 1_000, (200, 1_000, 2_000)


def chosen(data: Path, seed: int) -> Figures:
    """The first round has no model, and each later one has that of the labels so far."""
    pool, test = editing.banking(data, "train"), editing.banking(data, "test")
    texts = [row["text"] for row in pool]
    labels: list[str | None] = [None] * len(pool)
    train: Rows = []
    model, figures = None, {}
    while len(train) < _CHOSEN:
        for suggestion in suggest(texts, _ROUND, model, labels=labels, seed=seed):
            labels[suggestion.row] = pool[suggestion.row]["label"]
            train.append(pool[suggestion.row])
        model = _trained(train, seed)
        figures[str(len(train))] = _accuracy(model, test)
    return figures


def at_random(data: Path, seed: int) -> Figures:
    pool, test = editing.banking(data, "train"), editing.banking(data, "test")
    random.Random(seed).shuffle(pool)
    return {str(size): _accuracy(_trained(pool[:size], seed), test) for size in _RANDOM}


def _trained(rows: Rows, seed: int) -> EduceClassifier:
    model = EduceClassifier(model="prototypes", seed=seed).fit(*texts_and_labels(rows))
    editing.inner_of(model)  # Turns on the cache of vectors, since each round reads the same texts.
    return model


def _accuracy(model: EduceClassifier, test: Rows) -> float:
    """A class that no label has shown yet counts as wrong."""
    texts, labels = texts_and_labels(test)
    return float((model.predict(texts) == labels).mean())


def main(options: editing.EditingOptions) -> None:
    editing.measure({"chosen": chosen, "random": at_random}, options)


if __name__ == "__main__":
    program.run(main, editing.EditingOptions)
