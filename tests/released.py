"""Writes the fixture of a new format version, from the demo corpus and generated vectors.

    python -m tests.released tests/fixtures/format_2

Never write a released format's fixture again: it stands for what users have saved.
"""

import contextlib
import itertools
import json
import shutil
import sys
from pathlib import Path

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.features.vectors import spelling_vector
from educe_jax.prediction import explanations
from educe_jax.training.loop import Preempted
from educe_jax.workflows import runs

WORDS = [
    "refund",
    "invoice",
    "charged",
    "card",
    "parcel",
    "courier",
    "tracking",
    "password",
    "login",
    "email",
    "broken",
    "size",
]
TEXTS = ["My card was charged twice.", "The courier lost the parcel 📦", "Reset my password!", ""]


def train(workdir, stop=lambda: False):
    settings = Settings(
        vectors="vectors.txt",
        concepts=5,
        hidden_size=4,
        epochs=10,
        precision="float32",
        head_learning_rate=0.05,
    )
    return runs.train(
        DataOptions(dataset="demo"), settings, runs.RunOptions(workdir=workdir, report=False), stop
    )


def write():
    lines = (" ".join([word, *map("{:.3f}".format, spelling_vector(word, 8))]) for word in WORDS)
    Path("vectors.txt").write_text("\n".join(lines) + "\n")
    calls = itertools.count()
    with contextlib.suppress(Preempted):
        train("unfinished", lambda: next(calls) >= 14)
    records = explanations.explain(train("finished").predictor, TEXTS)
    Path("expected.json").write_text(json.dumps(dict(zip(TEXTS, records, strict=True))) + "\n")
    shutil.move("finished/model", "model")
    for folder in ("finished", "unfinished/tensorboard"):
        shutil.rmtree(folder)
    Path("unfinished/.lock").unlink(missing_ok=True)
    for marker in Path().rglob("commit_success.txt"):
        marker.write_text("")  # Orbax puts this machine's path in it.


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        write()
