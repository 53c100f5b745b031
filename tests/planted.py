"""A generated corpus whose concepts are known: each text has filler and one topic's words."""

import csv
import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.workflows import runs

TOPICS = {
    "fruit": ["apple", "pear", "plum", "mango"],
    "metal": ["iron", "zinc", "tin", "copper"],
    "bird": ["wren", "crow", "swan", "heron"],
}
FILLER = [f"w{number}" for number in range(40)]
DIMENSION = 16
SETTINGS = {
    "concepts": 4,
    "hidden_size": 8,
    "min_excerpt": 1,
    "max_excerpt": 3,
    "epochs": 12,
    "batch_size": 32,
    "head_learning_rate": 0.05,
    "learning_rate": 0.01,
    "precision": "float32",
}
ROOT = Path(__file__).parents[1]


def corpus(size, seed=0):
    """(texts, labels)."""
    rng, texts, labels = np.random.default_rng(seed), [], []
    for row in range(size):
        label = list(TOPICS)[row % len(TOPICS)]
        words = list(rng.choice(FILLER, rng.integers(6, 11)))
        at = rng.integers(len(words))
        words[at:at] = rng.choice(TOPICS[label], 2)
        texts.append(" ".join(words))
        labels.append(label)
    return texts, labels


def write_table(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_files(folder):
    """train.csv, test.csv and vectors.txt, in which a topic's words lie close together."""
    rng, lines = np.random.default_rng(0), []
    for axis, words in [*enumerate(TOPICS.values()), (len(TOPICS), FILLER)]:
        for word in words:
            vector = rng.normal(0, 0.15, DIMENSION) + np.eye(DIMENSION)[axis]
            lines.append(" ".join([word, *(f"{value:.4f}" for value in vector)]))
    (folder / "vectors.txt").write_text("\n".join(lines))
    for name, size, seed in (("train", 300, 0), ("test", 90, 1)):
        write_table(
            folder / f"{name}.csv", ["text", "label"], zip(*corpus(size, seed), strict=True)
        )
    return folder


def settings(files, **changes):
    return SETTINGS | {"vectors": str(files / "vectors.txt")} | changes


def data(files):
    return DataOptions(train_file=str(files / "train.csv"), test_file=str(files / "test.csv"))


def train(files, workdir, stop=lambda: False, report=False, overwrite=False, **changes):
    options = runs.RunOptions(workdir=str(workdir), report=report, overwrite=overwrite)
    results = runs.train(data(files), Settings(**settings(files, **changes)), options, stop)
    return results and results.assessment


def train_flags(files, workdir):
    given = {name: value for name, value in dataclasses.asdict(data(files)).items() if value}
    values = settings(files) | given | {"workdir": workdir, "report": "false"}
    return [f"--{name}={value}" for name, value in values.items()]


def start(program, *arguments, devices=1, **options):
    """A program as a child process on the CPU, with its output in pipes."""
    variables = {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-m", f"experiments.{program}", *map(str, arguments)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(child):
    """(exit status, output, errors)."""
    try:
        output, errors = child.communicate(timeout=300)
    finally:
        child.kill()
    return child.returncode, output, errors


def with_settings(predictor, **changes):
    return dataclasses.replace(
        predictor, settings=dataclasses.replace(predictor.settings, **changes)
    )
