"""Times sentence-transformers' encoding alone. It reads its task as JSON, and prints its figures.

Its ONNX back end cannot be installed beside this package, so this script imports nothing of ours
and may run in another environment.
"""

import importlib.util
import json
import platform
import statistics
import sys
import tempfile
import time
from typing import Any

_BATCH_SIZES = (32, 128)


def measure(vectors: str, sentences: list[str], texts: int, backend: str, rounds: int) -> Any:
    """It gets our clauses, already cut and each only once, at its better batch size."""
    needed = "optimum" if backend == "onnx int8" else "sentence_transformers"
    if not importlib.util.find_spec(needed):
        return f"not run: {needed} is not installed"
    model, distinct = _model(vectors, backend), list(dict.fromkeys(sentences))

    def seconds(some: list[str], size: int) -> float:
        started = time.perf_counter()
        model.encode(some, batch_size=size)
        return time.perf_counter() - started

    seconds(distinct[:100], _BATCH_SIZES[0])
    rates = {
        size: texts / statistics.median(seconds(distinct, size) for _ in range(rounds))
        for size in _BATCH_SIZES
    }
    best = max(rates, key=rates.__getitem__)
    return {"texts_per_second": rates[best], "batch_size": best}


def _model(vectors: str, backend: str) -> Any:
    import sentence_transformers as peers
    import torch

    if backend != "onnx int8":
        return peers.SentenceTransformer(vectors).to(getattr(torch, backend))
    with tempfile.TemporaryDirectory() as folder:
        model = peers.SentenceTransformer(vectors, backend="onnx")
        model.save(folder)
        kind = "arm64" if platform.machine() in ("arm64", "aarch64") else "avx512_vnni"
        peers.export_dynamic_quantized_onnx_model(model, kind, folder, file_suffix="int8")
        options = {"file_name": "onnx/model_int8.onnx"}
        return peers.SentenceTransformer(folder, backend="onnx", model_kwargs=options)


if __name__ == "__main__":
    print(json.dumps(measure(**json.load(sys.stdin))))
