"""A prototype model's whole explanation, beside sentence-transformers' encoding alone."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from educe_jax.runtime import saved
from experiments import predict, program
from experiments.benchmarking import workers

BACKENDS = ("float32", "bfloat16", "onnx int8")
_WARMING_TEXTS = 100
# A child's peak memory starts at its parent's, so a small process must start it.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def ours(model_dir: str, texts: Sequence[str], rounds: int) -> dict[str, Any]:
    """Raw text in, JSON out, with every shape compiled and no vector in the cache."""
    program.tune_for_prediction(saved.is_exported(model_dir))
    with tempfile.TemporaryDirectory() as empty:
        os.environ["EDUCE_CACHE"] = empty
        predictor: Any = saved.load(model_dir)

        def explain(some: Sequence[str]) -> None:
            rows: list[predict.Row] = [(text, {}) for text in some]
            with open(os.devnull, "w") as nowhere:
                predict.write_jsonl(predict.explain_rows(predictor, rows), nowhere)

        predictor.reader.warm_up()
        prompt = predictor.reader.encoder.model.usage.prompt
        return {
            "texts_per_second": _rate(explain, texts, rounds),
            "precision": predictor.reader.encoder.precision,
            "vectors": predictor.settings.vectors,
            "sentences": [prompt + own for own in predictor.reader.cut(texts).texts],
        }


def one_text(model_dir: str, text: str, rounds: int) -> dict[str, float]:
    """`predict --text` as a whole program."""
    command = [sys.executable, "-m", "experiments.predict", f"--model_dir={model_dir}"]
    launched = [sys.executable, "-c", _LAUNCHER, *command, f"--text={text}"]
    found = [subprocess.check_output(launched).split()[-2:] for _ in range(rounds)]
    seconds, peak = (statistics.median(map(float, own)) for own in zip(*found, strict=True))
    return {"one_text_seconds": seconds, "one_text_megabytes": workers.megabytes(peak)}


def peer(python: str, **task: Any) -> Any:
    """`task` holds the arguments of `peer.measure`."""
    command = [python, "-I", str(Path(__file__).with_name("peer.py"))]
    printed = subprocess.check_output(command, input=json.dumps(task), text=True)
    return json.loads(printed.splitlines()[-1])


def _rate(work: Callable[[Sequence[str]], Any], items: Sequence[str], rounds: int) -> float:
    work(items[:_WARMING_TEXTS])
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(items)
        seconds.append(time.perf_counter() - started)
    return len(items) / statistics.median(seconds)
