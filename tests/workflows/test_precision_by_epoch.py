"""The gold rationales can be watched during training, and never steer it."""

import gzip
import json

import pytest

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.workflows import runs
from tests import planted

pytestmark = pytest.mark.usefixtures("no_checkpoints")


def write_reviews(folder):
    """In Beer's format. Fruit is rated well, and a topic's words are the gold rationale."""
    folder.mkdir()
    texts, labels = planted.corpus(150)
    ratings = [[0.9 if label == "fruit" else 0.2] * 5 for label in labels]
    lines = [f"{' '.join(map(str, y))}\t{x}\n" for x, y in zip(texts, ratings, strict=True)]
    for name, own in (("train", lines[:90]), ("heldout", lines[90:120])):
        path = folder / f"reviews.aspect0.{name}.txt.gz"
        path.write_bytes(gzip.compress("".join(own).encode()))
    with open(folder / "annotations.json", "w") as file:
        for words, rating in zip(map(str.split, texts[120:]), ratings[120:], strict=True):
            gold = [[at, at + 1] for at, word in enumerate(words) if word not in planted.FILLER]
            print(json.dumps({"x": words, "y": rating} | dict.fromkeys("01234", gold)), file=file)


def test_each_epoch_gets_its_precision_and_the_run_is_the_same(planted_files, tmp_path):
    write_reviews(tmp_path / "beer")
    data = DataOptions(dataset="beer", aspect="appearance", data_dir=str(tmp_path))
    vectors = str(planted_files / "vectors.txt")
    settings = Settings(model="rationale", vectors=vectors, hidden_size=8, epochs=3)

    def train(name, **options):
        options = runs.RunOptions(workdir=str(tmp_path / name), report=False, **options)
        return runs.train(data, settings, options, lambda: False).metrics

    watched, plain = train("watched", precision_by_epoch=True), train("plain")
    precisions = [epoch["test_precision"] for epoch in watched["history"]]
    assert len(precisions) == 3 and "test_precision" not in plain["history"][0]
    expected = plain["test"]["rationale_precision"]
    assert precisions[plain["best_epoch"] - 1] == pytest.approx(expected) and expected > 0
    assert watched["validation"]["mse"] == plain["validation"]["mse"]
