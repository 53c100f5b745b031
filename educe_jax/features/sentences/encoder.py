"""Sentences to vectors, each sentence alone, on all devices.

A sentence's own length fixes the shape of its batch, and a batch is filled up even for a single
sentence. Rounding depends on the shape, so only thus is a vector the same in any company.
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Float

from educe_jax.errors import require_unforked
from educe_jax.features.sentences.cache import SentenceCache
from educe_jax.features.sentences.encoding import Encoder, Pieces
from educe_jax.features.sentences.models import SentenceModel, Spec
from educe_jax.models.encoders import bert, products

Shape = tuple[int, int]  # Of a batch: its sentences, and their pieces.

_WIDTHS = (6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 60, 80, 120, 240)
# On a CPU, larger batches gain under a tenth, and would make a single text wait.
_PIECES_ON_CPU, _PIECES_ON_ACCELERATOR = 240, 8192


class SentenceEncoder(Encoder):
    """With `remember`, it keeps vectors in the cache, and looks there first."""

    def __init__(
        self, model: SentenceModel, precision: str | None = None, remember: bool = False
    ) -> None:
        precision, backend = precision or quickest_precision(), jax.default_backend()
        cache = SentenceCache(f"{model.fingerprint}-{backend}-{precision}", remember)
        super().__init__(model, precision, cache)
        self._widths = [*(width for width in _WIDTHS if width < model.max_pieces), model.max_pieces]
        self._pieces = _PIECES_ON_CPU if backend == "cpu" else _PIECES_ON_ACCELERATOR

    def warm_up(self) -> None:
        """Compiles every shape, for every device."""
        for width, params in itertools.product(self._widths, self._params):
            self._encode_batch([[0]], (self._rows(width), width), params)

    def __reduce__(self) -> tuple[type, tuple[SentenceModel, str]]:
        """A pickle holds the weights once, without the devices' copies."""
        return SentenceEncoder, (dataclasses.replace(self.model), self.precision)

    def _run(self, pieces: list[Pieces]) -> Iterator[tuple[list[int], np.ndarray]]:
        require_unforked()
        widths, by_width = self._widths, collections.defaultdict(list)
        for row, bucket in enumerate(np.searchsorted(widths, list(map(len, pieces)))):
            by_width[widths[bucket]].append(row)
        batches = []
        for width, rows in by_width.items():
            size = self._rows(width)
            batches += [(rows[at : at + size], (size, width)) for at in range(0, len(rows), size)]

        def run(batch: tuple[list[int], Shape], params: Any) -> tuple[list[int], np.ndarray]:
            rows, shape = batch
            return rows, self._encode_batch([pieces[row] for row in rows], shape, params)

        if len(batches) == 1:
            yield run(batches[0], self._params[0])
            return
        # A second thread prepares a batch while a device works, and keeps all cores busy.
        with ThreadPoolExecutor(len(self._params) + 1) as pool:
            yield from pool.map(run, batches, itertools.cycle(self._params))

    def _rows(self, width: int) -> int:
        return max(self._pieces // width, 1)

    def _encode_batch(self, pieces: list[Pieces], shape: Shape, params: Any) -> np.ndarray:
        ids = np.full(shape, -1)
        for row, own in zip(ids, pieces, strict=False):
            row[: len(own)] = own
        spec, mask = self.model.spec, ids >= 0
        rows = self.model.tensors["table"][ids]
        states, bias = _embed(spec, params["embeddings"], params.get("relative_bias"), rows)
        for layer in range(spec.layers):
            states = _layer(spec, params[str(layer)], states, mask, bias)
        pooled = _pool(spec, states, mask & (np.arange(shape[1]) >= self.unpooled))
        return np.asarray(pooled)[: len(pieces), : self.dimension]

    @functools.cached_property
    def _params(self) -> list[Any]:
        """A copy for each device."""
        typed = {
            name: tensor.astype(jnp.dtype(self.precision if name.endswith("kernel") else "float32"))
            for name, tensor in self.model.tensors.items()
            if name != "table"
        }
        params = traverse_util.unflatten_dict(typed, sep="/")
        return [jax.device_put(params, device) for device in jax.local_devices()]


def quickest_precision() -> str:
    """bfloat16 where the hardware has it. Elsewhere it is several times slower than float32."""
    device = jax.local_devices()[0]
    if device.platform != "cpu":
        return "bfloat16" if products.has_bfloat16(device) else "float32"
    features = Path("/proc/cpuinfo")
    return "bfloat16" if features.exists() and "avx512_bf16" in features.read_text() else "float32"


@functools.partial(jax.jit, static_argnums=0)
def _embed(
    spec: Spec, params: Any, relative: Array | None, rows: Array
) -> tuple[Any, Array | None]:
    states = bert.Embeddings(spec.epsilon).apply({"params": params}, rows)
    if relative is None:
        return states, None
    return states, relative[bert.relative_buckets(rows.shape[1], len(relative))].transpose(2, 0, 1)


@functools.partial(jax.jit, static_argnums=0)
def _layer(spec: Spec, params: Any, states: Array, mask: Array, bias: Array | None) -> Any:
    return bert.Layer(spec.heads, spec.epsilon).apply({"params": params}, states, mask, bias)


@functools.partial(jax.jit, static_argnums=0)
def _pool(spec: Spec, states: Array, mask: Array) -> Float[Array, "batch hidden"]:
    pooled = bert.pool(states, mask, spec.pooling)
    if not spec.normalise:
        return pooled
    return pooled / jnp.maximum(jnp.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
