"""A prototype model's whole explanation, beside sentence-transformers' encoding alone."""

import io
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

from educe_jax.prototypes.reader import ClauseReader
from educe_jax.workflows import saved
from experiments import predict, program
from experiments.benchmarking import workers

PRECISIONS = ("float32", "bfloat16")
_BATCH_SIZES = (32, 128)
_WARMING_TEXTS = 100


def ours(model_dir: str, texts: Sequence[str], rounds: int) -> dict[str, Any]:
    """Raw text in, JSON out, with every shape compiled and no vector in the cache."""
    program.tune_for_prediction(saved.is_exported(model_dir))
    with tempfile.TemporaryDirectory() as empty:
        os.environ["EDUCE_CACHE"] = empty
        predictor = saved.load(model_dir)
        assert isinstance(predictor.reader, ClauseReader)

        def explain(some: Sequence[str]) -> None:
            rows: list[predict.Row] = [(text, {}) for text in some]
            predict.write_jsonl(predict.explain_rows(predictor, rows), io.StringIO())

        predictor.reader.warm_up()
        return {
            "texts_per_second": _rate(explain, texts, rounds),
            "peak_megabytes": workers.peak_megabytes(),
            "precision": predictor.reader.encoder.precision,
            "vectors": predictor.settings.vectors,
            "sentences": predictor.reader.cut(texts).texts,
        }


def peer(
    vectors: str, sentences: Sequence[str], texts: int, precision: str, rounds: int
) -> dict[str, Any]:
    """It gets the same sentences, already cut and each only once, at its better batch size."""
    import sentence_transformers
    import torch

    model = sentence_transformers.SentenceTransformer(vectors).to(getattr(torch, precision))
    distinct = list(dict.fromkeys(sentences))

    def rate(size: int) -> float:
        per_sentence = _rate(
            lambda some: model.encode(list(some), batch_size=size), distinct, rounds
        )
        return per_sentence * texts / len(distinct)

    rates = {size: rate(size) for size in _BATCH_SIZES}
    best = max(rates, key=rates.__getitem__)
    peak = workers.peak_megabytes()
    return {"texts_per_second": rates[best], "batch_size": best, "peak_megabytes": peak}


def _rate(work: Callable[[Sequence[str]], Any], items: Sequence[str], rounds: int) -> float:
    work(items[:_WARMING_TEXTS])
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(items)
        seconds.append(time.perf_counter() - started)
    return len(items) / statistics.median(seconds)
