"""Wall time from launch to a validation accuracy. It compares recipes as well as libraries."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence

from educe_jax.errors import UserError
from educe_jax.features.batches import training_batches
from educe_jax.workflows import preparing
from experiments.benchmarking import workers

_ACCURACY = re.compile(r"^epoch .*\baccuracy ([\d.]+)")


def ours(arguments: Sequence[str], goal: float, cap: float) -> tuple[dict[str, float | None], str]:
    """Trains from a cold compilation cache to the end. Also returns the workdir."""
    workdir = tempfile.mkdtemp(prefix="educe-benchmark-")
    command = ["experiments.train", *arguments, f"--workdir={workdir}/run", "--noreport"]
    cold = {"JAX_COMPILATION_CACHE_DIR": f"{workdir}/compiled"}
    return _watch(command, goal, cap, cold, finish=True), workdir


def baseline(arguments: Sequence[str], goal: float, cap: float) -> dict[str, float | None]:
    return _watch([__name__, *arguments], goal, cap, {}, finish=False)


def _watch(
    module: Sequence[str], goal: float, cap: float, variables: dict[str, str], finish: bool
) -> dict[str, float | None]:
    """Reads the accuracy off each epoch's line. `seconds` is None if the goal is never met."""
    started, arrived, best, line = time.perf_counter(), None, 0.0, ""
    with subprocess.Popen(
        [sys.executable, "-m", *module],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | variables,
    ) as child:
        timer = threading.Timer(cap, child.kill)
        timer.start()
        for line in child.stdout or ():
            if found := _ACCURACY.search(line):
                best = max(best, float(found[1]))
            if best >= goal and arrived is None:
                arrived = time.perf_counter() - started
                if not finish:
                    child.kill()
        timer.cancel()
    if child.returncode > 0:
        raise UserError(f"{module[0]} failed: {line.strip()}")
    return {"seconds": arrived, "best_accuracy": best, "ran_seconds": time.perf_counter() - started}


def _train_pytorch(arguments: Sequence[str]) -> None:
    from experiments.benchmarking import pytorch

    prepared = preparing.prepare(*workers.load(arguments))
    settings, corpus = prepared.settings, prepared.corpus
    assert settings.epochs
    batches = training_batches(prepared.train, corpus.train.targets, settings)
    steps = batches.steps_per_epoch * settings.epochs
    trainer = pytorch.Trainer(settings, prepared.train.table, len(corpus.labels), steps, False)
    for epoch in range(settings.epochs):
        for dispatch in batches.epoch(epoch):
            trainer.train(dispatch)
        right = trainer.predict(prepared.validation) == corpus.validation.targets.argmax(1)
        print(f"epoch {epoch + 1} accuracy {right.mean():.4f}", flush=True)


if __name__ == "__main__":
    _train_pytorch(sys.argv[1:])
