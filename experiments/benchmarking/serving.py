"""The server on loopback: how soon it answers one client, and how much it gives many."""

import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

from educe_jax.errors import UserError

CLIENTS = 16
_LONE_REQUESTS, _BESIDE_THE_LARGEST = 200, 50


def measure(model_dir: str, texts: Sequence[str]) -> dict[str, Any]:
    """Each answer given under load is checked against `experiments.predict`'s for that text."""
    with tempfile.TemporaryDirectory() as folder:
        expected = _predicted(model_dir, texts, Path(folder))
        # No sentence is in this cache, and only the compiled shapes are shared.
        command = [
            sys.executable,
            "-m",
            "experiments.serve",
            f"--model_dir={model_dir}",
            "--port=0",
        ]
        variables = os.environ | {"EDUCE_CACHE": folder}
        with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as server:
            try:
                return _load(server, texts, expected)
            finally:
                server.terminate()


def _load(server: subprocess.Popen, texts: Sequence[str], expected: list[Any]) -> dict[str, Any]:
    started = time.perf_counter()
    found = (re.search(r"Serving on .*:(\d+)$", line) for line in server.stderr or ())
    if not (match := next(filter(None, found), None)):
        raise UserError("The server did not start. Run experiments.serve to see why.")
    port, start_seconds = int(match[1]), time.perf_counter() - started
    alone = [seconds for _, seconds in _ask(port, texts[:_LONE_REQUESTS])]
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        shares = list(pool.map(lambda at: _ask(port, texts[at::CLIENTS]), range(CLIENTS)))
    seconds = time.perf_counter() - started
    answers = [shares[at % CLIENTS][at // CLIENTS] for at in range(len(texts))]
    beside_long = _beside_the_largest(port, texts)
    status = Path(f"/proc/{server.pid}/status")
    peak = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return {
        "start_seconds": start_seconds,
        "one_client_median_milliseconds": 1e3 * statistics.median(alone),
        "one_client_slowest_milliseconds": 1e3 * max(alone),
        "beside_the_largest_median_milliseconds": 1e3 * statistics.median(beside_long),
        "beside_the_largest_slowest_milliseconds": 1e3 * max(beside_long),
        "clients": CLIENTS,
        "requests_per_second": len(texts) / seconds,
        "median_milliseconds": 1e3 * statistics.median(seconds for _, seconds in answers),
        "wrong_or_lost": sum(
            json.loads(body).get("records") != [json.loads(line)]
            for (body, _), line in zip(answers, expected, strict=True)
        ),
        "peak_megabytes": int(peak[1]) * 1024 / 1e6 if peak else None,
    }


def _beside_the_largest(port: int, texts: Sequence[str]) -> list[float]:
    """Short texts' seconds, while a request of nearly the default limits runs."""
    words, draw = re.findall(r"\S+", " ".join(texts).encode("ascii", "ignore").decode()), Random(0)
    long = [" ".join(draw.choices(words, k=2_000))[:3_600] for _ in range(256)]
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/predict", json.dumps({"texts": long}))
        return [seconds for _, seconds in _ask(port, texts[:_BESIDE_THE_LARGEST])]


def _ask(port: int, texts: Sequence[str]) -> list[tuple[bytes, float]]:
    connection, answers = http.client.HTTPConnection("127.0.0.1", port), []
    for text in texts:
        started = time.perf_counter()
        connection.request("POST", "/predict", json.dumps({"texts": [text]}))
        answers.append((connection.getresponse().read(), time.perf_counter() - started))
    return answers


def _predicted(model_dir: str, texts: Sequence[str], folder: Path) -> list[bytes]:
    (table := folder / "texts.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in texts))
    command = ["-m", "experiments.predict", f"--model_dir={model_dir}", f"--input={table}"]
    return subprocess.check_output([sys.executable, *command]).splitlines()
