"""Sentences to vectors, each sentence alone, on all devices.

A sentence's own length fixes the shape of its batch, and a batch is filled up even for a single
sentence. Rounding depends on the shape, so only thus is a vector the same in any company.
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Float, Float16, Int

from educe_jax.errors import UserError, require_unforked
from educe_jax.models.encoders import bert
from educe_jax.runtime.encoder.cache import SentenceCache
from educe_jax.runtime.encoder.encoding import Encoder, Pieces, Vectors, progress_bar
from educe_jax.runtime.encoder.model import TUNED, SentenceModel, Spec

Ids = Int[np.ndarray, "sentences pieces"]  # A batch, filled with -1.
OfBatch = Callable[[list[int], Ids, Any], Any]  # Takes its rows, its ids and a device's weights.
PieceStates = Float16[np.ndarray, "pieces hidden"]  # Of many sentences, end to end.

MAX_STATE_BYTES = 8e9  # In tuning, the host holds them, and so does each device.
_WIDTHS = (6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 60, 80, 120, 240)
# On a CPU, larger batches gain under a tenth, and would make a single text wait.
_PIECES_ON_CPU, _PIECES_ON_ACCELERATOR = 240, 8192


class SentenceEncoder(Encoder):
    """With `remember`, it keeps vectors in the cache, and looks there first."""

    def __init__(
        self, model: SentenceModel, precision: str | None = None, remember: bool = False
    ) -> None:
        # Never chosen by the hardware, or a saved model's answers would differ between machines.
        precision, backend = precision or "float32", jax.default_backend()
        cache = SentenceCache(f"{model.fingerprint}-{backend}-{precision}", remember)
        super().__init__(model, precision, cache)
        self._widths = [*(width for width in _WIDTHS if width < model.max_pieces), model.max_pieces]
        self._pieces = _PIECES_ON_CPU if backend == "cpu" else _PIECES_ON_ACCELERATOR

    def warm_up(self) -> None:
        """Compiles every shape, for every device."""
        for width, params in itertools.product(self._widths, self._params):
            self._vectors(self._ids([[0]], width), params)

    def states(self, pieces: Sequence[Pieces], layers: int) -> tuple[Vectors, PieceStates]:
        """In one pass, the frozen vectors, and each piece's state after `layers` layers."""
        lengths = np.array(list(map(len, pieces)), int)
        starts = np.cumsum(lengths) - lengths
        vectors = np.empty((len(pieces), self.dimension), np.float16)
        states = np.empty((lengths.sum(), self.model.tensors["table"].shape[1]), np.float16)

        def run(rows: list[int], ids: Ids, params: Any) -> None:
            found, kept = self._frozen(ids, params, layers)
            vectors[rows], inside = found[: len(rows)], ids >= 0
            states[_places(starts[rows], inside)] = np.asarray(kept)[inside]

        self._run_all(pieces, run)
        return vectors, states

    def ready_to_tune(self, sentences: Sequence[str], layers: int) -> tuple[Vectors, PieceStates]:
        """The frozen vectors, and the states under the top `layers` layers."""
        depth, pieces = self.model.spec.layers, self.pieces_of(sentences)
        if layers > depth:
            raise UserError(f"--tune_layers={layers}, but the encoder has only {depth} layers.")
        size = sum(map(len, pieces)) * self.model.tensors["table"][0].nbytes
        if size > MAX_STATE_BYTES:
            raise UserError(
                f"--tune_layers would keep {size / 1e9:.1f} GB of states for these texts, and the "
                f"limit is {MAX_STATE_BYTES / 1e9:g}. Lower --max_train_examples or --max_words."
            )
        vectors, states = self.states(pieces, depth - layers)
        self.store(sentences, vectors)
        return vectors, states

    def tuned_vectors(self, sentences: Sequence[str], states: PieceStates) -> Vectors:
        """From the states under the tuned layers, so that the lower ones need not run again."""
        pieces = self.pieces_of(sentences)
        lengths = np.array(list(map(len, pieces)), int)
        starts = np.cumsum(lengths) - lengths
        vectors = np.empty((len(pieces), self.dimension), np.float16)

        def run(rows: list[int], ids: Ids, params: Any) -> None:
            padded, inside = np.zeros((*ids.shape, states.shape[1]), np.float16), ids >= 0
            padded[inside] = states[_places(starts[rows], inside)]
            vectors[rows] = self._tuned(padded, ids, params)[: len(rows)]

        self._run_all(pieces, run)
        return vectors

    def __reduce__(self) -> tuple[type, tuple[SentenceModel, str]]:
        """A pickle holds the weights once, without the devices' copies."""
        return SentenceEncoder, (dataclasses.replace(self.model), self.precision)

    def _run(self, pieces: list[Pieces]) -> Iterator[tuple[list[int], np.ndarray]]:
        return self._map(pieces, lambda rows, ids, params: self._vectors(ids, params)[: len(rows)])

    def _run_all(self, pieces: Sequence[Pieces], function: OfBatch) -> None:
        with progress_bar(len(pieces)) as bar:
            for rows, _ in self._map(pieces, function):
                bar.update(len(rows))

    def _map(self, pieces: Sequence[Pieces], function: OfBatch) -> Iterator[tuple[list[int], Any]]:
        require_unforked()
        widths, by_width = self._widths, collections.defaultdict(list)
        for row, bucket in enumerate(np.searchsorted(widths, list(map(len, pieces)))):
            by_width[widths[bucket]].append(row)
        batches = []
        for width, rows in by_width.items():
            size = self._rows(width)
            batches += [(rows[at : at + size], width) for at in range(0, len(rows), size)]

        def run(batch: tuple[list[int], int], params: Any) -> tuple[list[int], Any]:
            rows, width = batch
            return rows, function(rows, self._ids([pieces[row] for row in rows], width), params)

        if len(batches) == 1:
            yield run(batches[0], self._params[0])
            return
        # A second thread prepares a batch while a device works, and keeps all cores busy.
        with ThreadPoolExecutor(len(self._params) + 1) as pool:
            yield from pool.map(run, batches, itertools.cycle(self._params))

    def _rows(self, width: int) -> int:
        return max(self._pieces // width, 1)

    def _ids(self, pieces: list[Pieces], width: int) -> Ids:
        ids = np.full((self._rows(width), width), -1)
        for row, sentence in zip(ids, pieces, strict=False):
            row[: len(sentence)] = sentence
        return ids

    def _vectors(self, ids: Ids, params: Any) -> np.ndarray:
        vectors, kept = self._frozen(ids, params, self.model.shared_layers)
        if not self.model.tuned_layers:
            return vectors
        # Rounded as in `states`, so that a clause has one vector in training and afterwards.
        return np.hstack([vectors, self._tuned(np.asarray(kept, np.float16), ids, params)])

    def _frozen(self, ids: Ids, params: Any, layers: int) -> tuple[np.ndarray, Array]:
        """The vectors, and the states after `layers` layers."""
        spec, rows = self.model.spec, self.model.tensors["table"][ids]
        stack = [params[str(layer)] for layer in range(spec.layers)]
        embedded = _embed(spec, params["embeddings"], rows)
        kept = self._through(stack[:layers], embedded, ids, params)
        return self._pooled(self._through(stack[layers:], kept, ids, params), ids), kept

    def _tuned(self, states: np.ndarray, ids: Ids, params: Any) -> np.ndarray:
        stack = [params[TUNED][str(layer)] for layer in self.model.tuned_layers]
        return self._pooled(self._through(stack, states.astype(np.float32), ids, params), ids)

    def _through(self, stack: list[Any], states: Any, ids: Ids, params: Any) -> Array:
        for layer in stack:
            states = _layer(self.model.spec, layer, states, ids >= 0, params.get("relative_bias"))
        return states

    def _pooled(self, states: Array, ids: Ids) -> np.ndarray:
        mask = (ids >= 0) & (np.arange(ids.shape[1]) >= self.unpooled)
        return np.asarray(_pool(self.model.spec, states, mask))[:, : self.dimension]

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


def _places(starts: Int[np.ndarray, " sentences"], inside: np.ndarray) -> np.ndarray:
    """Where a batch's pieces lie among those of all sentences, end to end."""
    row, column = np.nonzero(inside)
    return starts[row] + column


@functools.partial(jax.jit, static_argnums=0)
def _embed(spec: Spec, params: Any, rows: Array) -> Any:
    return bert.Embeddings(spec.epsilon).apply({"params": params}, rows)


@functools.partial(jax.jit, static_argnums=0)
def _layer(spec: Spec, params: Any, states: Array, mask: Array, relative: Array | None) -> Any:
    bias = bert.position_bias(relative, states.shape[1])
    return bert.Layer(spec.heads, spec.epsilon).apply({"params": params}, states, mask, bias)


@functools.partial(jax.jit, static_argnums=0)
def _pool(spec: Spec, states: Array, mask: Array) -> Float[Array, "batch hidden"]:
    pooled = bert.pool(states, mask, spec.pooling)
    if not spec.normalise:
        return pooled
    return pooled / jnp.maximum(jnp.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
