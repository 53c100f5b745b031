"""Measures speed and memory on AG News, beside a PyTorch EDUCE. Run it on a quiet machine.

    python -m experiments.benchmark --data_dir=data --output=benchmark.json
    python -m experiments.benchmark --parts=sentences,server --model_dir=runs/a/model --input=a.csv

Without PyTorch, which the extra `benchmark` installs, it measures this package alone.
"""

import dataclasses
import importlib.util
import json
import logging
import os
import random
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from educe_jax.config.options import Options, option
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.files import storage
from experiments import program
from experiments.benchmarking import costs, race, sentences, serving, steps, workers

logger = logging.getLogger("experiments.benchmark")

_FAST = ("--flagfile=agnews_fast.flags",)
_PAPER = ("--flagfile=agnews.flags", "--samples=1")
_RACE_SECONDS = 20 * 60  # After these, a side gives up.
_PARTS = ("steps", "race", "compile", "scaling")
_OF_A_MODEL = ("sentences", "server")


@dataclasses.dataclass(frozen=True, kw_only=True)
class BenchmarkOptions(Options):
    data_dir: str | None = option(None, "Holds ag_news. Default: download it.")
    output: str | None = option(None, "A JSON file for the figures.")
    parts: str = option(
        ",".join(_PARTS), "What to measure. The race includes explaining. Also: sentences, server."
    )
    model_dir: str = option("", "For sentences, a prototype model; for server, any text model.")
    exported_dir: str = option("", "That model's export, to measure beside it.")
    peer_python: str = option("", "A Python that has sentence-transformers. Default: this one.")
    input: str = option("", "For those two, a table with a column called text.")
    texts: int = option(2_000, "How many of its texts to use, at random.", low=1)
    rounds: int = option(5, "Turns that each side takes at training.", low=1)
    dispatches: int = option(4, "Groups of steps in a turn.", low=1)
    goal: float = option(0.875, "Validation accuracy that ends the race.", low=0, high=1)
    train_flags: str = option("", "Flags for every run, such as --vectors.")


def main(options: BenchmarkOptions) -> None:
    if unknown := set(program.items(options.parts)) - {*_PARTS, *_OF_A_MODEL}:
        raise UserError(
            f"--parts takes {', '.join(_PARTS + _OF_A_MODEL)}, but has {unknown.pop()!r}."
        )
    program.require_separate(options.output)
    # Several processes share a GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    common = shlex.split(options.train_flags)
    common += [f"--data_dir={options.data_dir}"] if options.data_dir else []
    measurers = {"steps": _steps, "race": _race, "compile": _compile, "scaling": _scaling}
    measurers |= {"sentences": _sentences, "server": _server}
    results = {}
    for part in program.items(options.parts):
        logger.info("Measuring: %s.", part)
        results[part] = measurers[part](options, common)
        print(json.dumps({part: results[part]}, indent=2), flush=True)
        if options.output:
            storage.write_json(options.output, results)


def _steps(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    sides = ("jax", "packed", "padded") if _has_pytorch() else ("jax",)
    figures = steps.measure([*_PAPER, *common], sides, options.rounds, options.dispatches)
    ours, *others = (
        max(figures[f"{side} {precision}"]["texts_per_second"] for precision in steps.PRECISIONS)
        for side in sides
    )
    ratios = {f"times_{side}": ours / rate for side, rate in zip(sides[1:], others, strict=True)}
    return {**figures, **ratios}


def _race(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    limits = options.goal, _RACE_SECONDS
    ours, folder = race.ours([*_FAST, *common], *limits)
    try:
        explaining = _alone(costs.explaining, [*_FAST, *common], f"{folder}/run/model")
    finally:
        shutil.rmtree(folder)
    results = {"ours": ours, "explaining": explaining}
    if _has_pytorch():
        arguments = [*_PAPER, *common, "--epochs=12"]
        results["pytorch"] = race.baseline(arguments, *limits)
    return results


def _compile(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as cache:
        return {
            f"{name} {run}": _alone(costs.compile_seconds, [*recipe, *common], cache)
            for name, recipe in (("fast", _FAST), ("bilstm", _PAPER))
            for run in ("cold", "second run")
        }


def _scaling(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    sizes = {"base": (1, 1), "10x texts": (10, 1), "10x length": (1, 10)}
    return {name: _alone(costs.scaling, [*_FAST, *common], *size) for name, size in sizes.items()}


def _sentences(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    texts, results = _texts(options), {}
    for name, folder in _models(options).items():
        results[name] = _alone(sentences.ours, folder, texts, options.rounds)
        task = {key: results[name].pop(key) for key in ("vectors", "sentences")}
        results[name] |= sentences.one_text(folder, texts[0], options.rounds)
    python, task = options.peer_python or sys.executable, task | {"texts": len(texts)}
    for backend in sentences.BACKENDS:
        peer = sentences.peer(python, **task, backend=backend, rounds=options.rounds)
        results[f"sentence-transformers {backend}"] = peer
    return results


def _server(options: BenchmarkOptions, common: Sequence[str]) -> dict[str, Any]:
    texts = _texts(options)
    return {name: serving.measure(folder, texts) for name, folder in _models(options).items()}


def _models(options: BenchmarkOptions) -> dict[str, str]:
    folders = {"ours": options.model_dir, "exported": options.exported_dir}
    return {name: folder for name, folder in folders.items() if folder}


def _texts(options: BenchmarkOptions) -> list[str]:
    if not (options.model_dir and options.input):
        raise UserError(f"The parts {' and '.join(_OF_A_MODEL)} need --model_dir and --input.")
    texts = [text for text, _ in reading.read_texts(options.input, reading.TableOptions())]
    return random.Random(0).sample(texts, min(options.texts, len(texts)))


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with workers.worker() as pool:
        return pool.submit(function, *arguments).result()


def _has_pytorch() -> bool:
    return importlib.util.find_spec("torch") is not None


if __name__ == "__main__":
    program.run(main, BenchmarkOptions)
