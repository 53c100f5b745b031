"""What the fast model costs: compiling, explaining, and growing the data."""

import dataclasses
import io
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from educe_jax.data.examples import Examples
from educe_jax.features.batches import training_batches
from educe_jax.runtime import saved
from educe_jax.workflows import preparing
from experiments import predict
from experiments.benchmarking import steps, workers

_SCALING_TEXTS = 4_000


def compile_seconds(arguments: Sequence[str], cache: str) -> float:
    """Tracing and compiling the initial state and every shape of the training step."""
    prepared = preparing.prepare(*workers.load(arguments))
    jax.config.update("jax_compilation_cache_dir", cache)
    targets, settings = prepared.corpus.train.targets, prepared.settings
    return steps.jax_trainer(settings, training_batches(prepared.train, targets, settings))[1]


def explaining(arguments: Sequence[str], model_dir: str) -> dict[str, float]:
    """Raw text in, JSON out. The timed texts are new to the model, and its shapes are compiled."""
    corpus, _ = workers.load(arguments)
    predictor = saved.load(model_dir)

    def run(texts: Sequence[str]) -> None:
        rows: list[predict.Row] = [(text, {}) for text in texts]
        predict.write_jsonl(predict.explain_rows(predictor, rows), io.StringIO())

    run(corpus.validation.inputs)
    run(corpus.validation.inputs[:1])
    texts = corpus.train.inputs[:30_000]
    single = [_seconds(run, [text]) for text in corpus.train.inputs[-200:]]
    return {
        "texts_per_second": len(texts) / _seconds(run, texts),
        "one_text_milliseconds": 1e3 * statistics.median(single),
    }


def scaling(arguments: Sequence[str], more: int, longer: int) -> dict[str, float]:
    """Reading and one epoch of training, with more texts or with texts joined into longer ones."""
    (corpus, settings), rng = workers.load(arguments), np.random.default_rng(0)
    train = corpus.train.take(rng.integers(len(corpus.train), size=_SCALING_TEXTS * more))
    texts = [" ".join([text] * longer) for text in train.inputs]
    corpus = dataclasses.replace(corpus, train=Examples(texts, train.targets))
    settings = dataclasses.replace(settings, max_words=None)
    started = time.perf_counter()
    prepared = preparing.prepare(corpus, settings)
    reading = time.perf_counter() - started
    batches = training_batches(prepared.train, train.targets, prepared.settings)
    trainer, _ = steps.jax_trainer(prepared.settings, batches)
    seconds = reading + _seconds(trainer, batches.epoch(0, jax.device_count()))
    return {"seconds": seconds, "peak_megabytes": workers.peak_megabytes()}


def _seconds(function: Callable[[Any], Any], argument: Any) -> float:
    started = time.perf_counter()
    function(argument)
    return time.perf_counter() - started
