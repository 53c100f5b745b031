"""An exported sentence encoder, run by ONNX Runtime on the CPU. Its requirements.txt pins that."""

import collections
import importlib.metadata
import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from educe_jax.config import machine
from educe_jax.config.settings import Settings
from educe_jax.runtime.encoder.cache import SentenceCache
from educe_jax.runtime.encoder.encoding import Encoder, Pieces
from educe_jax.runtime.encoder.model import GRAPH_FILE, SentenceModel
from educe_jax.runtime.prototypes.reader import ClauseReader

_PIECES_PER_BATCH = 256  # Larger batches are no faster.

logger = logging.getLogger(__name__)

REQUIREMENTS_FILE = "requirements.txt"
_HEADING = "# The versions that this model was checked with. Add educe_jax with --no-deps."
_PACKAGES = (
    *("absl-py", "beautifulsoup4", "etils[epath]", "fastapi", "filelock", "jaxtyping", "jinja2"),
    *("numpy", "orjson", "prometheus_client", "py3langid", "regex", "rich", "safetensors"),
    *("sentencex", "threadpoolctl", "tokenizers", "tqdm", "uvicorn", "python-dateutil"),
)


class ExportedEncoder(Encoder):
    """Its `model` keeps only the token table. The other weights are in the `graph`.

    `pins` is the text of its requirements.txt, which exports before release 0.4 lack.
    """

    is_export = True

    def __init__(self, model: SentenceModel, graph: bytes | Path, pins: str = "") -> None:
        onnxruntime.disable_telemetry_events()  # In case it was imported before this package.
        # A batch for each core is faster than sharing out products this small.
        self._session = self._lone_session = _session(graph, threads=1)
        # Needed only to save it again. Mapped, it takes no memory, and outlives its file.
        self._graph = np.memmap(graph, mode="r") if isinstance(graph, Path) else graph
        precision = self._session.get_modelmeta().graph_name
        super().__init__(model, precision, SentenceCache(precision, is_on=False))
        self.threads, self._pins = machine.cores(), pins
        if precision == "int8":
            _warn_of_another_runtime(pins)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        listed = folder / REQUIREMENTS_FILE
        pins = listed.read_text("utf-8", "replace") if listed.exists() else ""
        return cls(SentenceModel.restore(folder), folder / GRAPH_FILE, pins)

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / GRAPH_FILE).write_bytes(bytes(self._graph))
        if self._pins:
            (folder / REQUIREMENTS_FILE).write_bytes(self._pins.encode())

    def remember(self, is_on: bool) -> None:
        """It is quick enough without a cache."""

    def warm_up(self) -> None:
        """A server often has a single text to encode, and two cores finish that sooner."""
        if self.threads > 1:
            self._lone_session = _session(bytes(self._graph), threads=2)
        self.encode([""])

    def __reduce__(self) -> tuple[type, tuple[SentenceModel, bytes, str]]:
        return ExportedEncoder, (self.model, bytes(self._graph), self._pins)

    def _run(self, pieces: list[Pieces]) -> Iterator[tuple[list[int], np.ndarray]]:
        by_length, batches = collections.defaultdict(list), []
        for row, sentence in enumerate(pieces):
            by_length[len(sentence)].append(row)
        for length, rows in sorted(by_length.items(), reverse=True):
            size = max(_PIECES_PER_BATCH // length, 1)
            batches += [rows[at : at + size] for at in range(0, len(rows), size)]

        session = self._lone_session if len(batches) == 1 else self._session

        def run(rows: list[int]) -> tuple[list[int], np.ndarray]:
            tokens = self.model.tensors["table"][[pieces[row] for row in rows]]
            return rows, session.run(None, {"tokens": tokens})[0]

        if len(batches) == 1:
            yield run(batches[0])
            return
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(run, batches)


def _session(graph: bytes | Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def restore_reader(folder: Path, settings: Settings) -> ClauseReader:
    return ClauseReader.restore(folder, settings, ExportedEncoder.restore(folder))


def requirements() -> str:
    """All that `predict` and `serve` need, in the versions that are installed."""
    # The builds of ONNX Runtime have several names, such as onnxruntime-gpu.
    lines = [f"onnxruntime=={onnxruntime.__version__}", *map(_pinned, _PACKAGES)]
    return "\n".join([_HEADING, *sorted(lines), ""])


def _warn_of_another_runtime(listed: str) -> None:
    checked = re.search(r"(?m)^onnxruntime==(\S+)", listed)
    if checked and checked[1] != onnxruntime.__version__:
        logger.warning(
            "This int8 model was checked with ONNX Runtime %s, and some of its answers may differ "
            "with %s. Install the %s in its folder.",
            *(checked[1], onnxruntime.__version__, REQUIREMENTS_FILE),
        )


def _pinned(package: str) -> str:
    try:
        return f"{package}=={importlib.metadata.version(package.partition('[')[0])}"
    except importlib.metadata.PackageNotFoundError:
        return package
