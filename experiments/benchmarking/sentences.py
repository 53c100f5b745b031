"""A prototype model's whole explanation, beside sentence-transformers' encoding alone."""

import io
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

from educe_jax.prototypes.reader import ClauseReader
from educe_jax.workflows import saved
from experiments import predict, program
from experiments.benchmarking import workers

# The peer's, each with the package that it needs.
BACKENDS = dict.fromkeys(["float32", "bfloat16"], "sentence_transformers") | {
    "onnx int8": "optimum"
}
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
        prompt = predictor.reader.encoder.model.usage.prompt
        return {
            "texts_per_second": _rate(explain, texts, rounds),
            "peak_megabytes": workers.peak_megabytes(),
            "precision": predictor.reader.encoder.precision,
            "vectors": predictor.settings.vectors,
            "sentences": [prompt + own for own in predictor.reader.cut(texts).texts],
        }


def one_text(model_dir: str, text: str, rounds: int) -> dict[str, float]:
    """`predict --text` as a whole program. Call it in a process that has had no other child."""
    command = ["-m", "experiments.predict", f"--model_dir={model_dir}", f"--text={text}"]
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - started)
    peak = workers.peak_megabytes(resource.RUSAGE_CHILDREN)
    return {"one_text_seconds": statistics.median(seconds), "one_text_megabytes": peak}


def peer(
    vectors: str, sentences: Sequence[str], texts: int, backend: str, rounds: int
) -> dict[str, Any]:
    """It gets the same sentences, already cut and each only once, at its better batch size."""
    model, distinct = _peer_model(vectors, backend), list(dict.fromkeys(sentences))

    def rate(size: int) -> float:
        per_sentence = _rate(
            lambda some: model.encode(list(some), batch_size=size), distinct, rounds
        )
        return per_sentence * texts / len(distinct)

    rates = {size: rate(size) for size in _BATCH_SIZES}
    best = max(rates, key=rates.__getitem__)
    peak = workers.peak_megabytes()
    return {"texts_per_second": rates[best], "batch_size": best, "peak_megabytes": peak}


def _peer_model(vectors: str, backend: str) -> Any:
    import sentence_transformers as peers
    import torch

    if not backend.startswith("onnx"):
        return peers.SentenceTransformer(vectors).to(getattr(torch, backend))
    with tempfile.TemporaryDirectory() as folder:
        model = peers.SentenceTransformer(vectors, backend="onnx")
        model.save(folder)
        kind = "arm64" if platform.machine() in ("arm64", "aarch64") else "avx512_vnni"
        peers.export_dynamic_quantized_onnx_model(model, kind, folder, file_suffix="int8")
        options = {"file_name": "onnx/model_int8.onnx"}
        return peers.SentenceTransformer(folder, backend="onnx", model_kwargs=options)


def _rate(work: Callable[[Sequence[str]], Any], items: Sequence[str], rounds: int) -> float:
    work(items[:_WARMING_TEXTS])
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(items)
        seconds.append(time.perf_counter() - started)
    return len(items) / statistics.median(seconds)
