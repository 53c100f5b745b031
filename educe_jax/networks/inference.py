"""Runs a model over any number of encoded texts, in a few compiled shapes."""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from educe_jax.errors import require_unforked
from educe_jax.models.interface import Model, Words
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.runtime.encoded import Encoded, Rows

_TEXTS_PER_BATCH = 64  # At the narrowest width. Wider batches have as many units in all.
_BATCHES_IN_FLIGHT = 4


def decide(
    model: Model, params: Params, encoded: Encoded, seed: int = 0, narrowest: int = 64
) -> Decision:
    """The model's decision on each text, once, in order, as NumPy arrays."""
    require_unforked()
    results = _run_batches(
        functools.partial(_explain, model, jax.device_put(params), seed), encoded, narrowest
    )
    selected = np.zeros(len(encoded.ids), bool)
    order, parts = [], []
    for rows, decision in results:
        order.append(rows)
        parts.append(decision._replace(selected=None))
        if decision.selected is not None:
            text, word = np.nonzero(decision.selected)
            selected[encoded.offsets[rows[text]] + word] = True
    restore = np.argsort(np.concatenate(order))
    joined = jax.tree.map(lambda *leaves: np.concatenate(leaves)[restore], *parts)
    return joined._replace(selected=None if decision.selected is None else selected)


def per_word(
    function: Callable[[Words], Float[Array, "batch words"]], encoded: Encoded, narrowest: int = 64
) -> Float[np.ndarray, " words"]:
    """A function's value for each word of the texts, end to end."""
    values = np.zeros(len(encoded.ids), np.float32)
    for rows, found in _run_batches(function, encoded, narrowest):
        text, word = np.nonzero(np.arange(found.shape[1]) < encoded.lengths[rows, None])
        values[encoded.offsets[rows[text]] + word] = found[text, word]
    return values


def every_shape(table: np.ndarray, longest: int, narrowest: int) -> Iterator[Encoded]:
    """Blank texts that between them meet each batch shape of texts with up to `longest` units."""
    for width in np.unique(_widths(np.arange(longest + 1), narrowest)).tolist():
        for count in (1, 2):
            ids, lengths = np.zeros(count * width, np.int32), np.full(count, width)
            yield Encoded(table, ids, lengths, np.zeros(count, bool))


def _run_batches(
    function: Callable[[Words], Any], encoded: Encoded, narrowest: int
) -> Iterator[tuple[Rows, Any]]:
    """Yields rows with their results. The device works on some batches while others are built."""
    pending: collections.deque = collections.deque()

    def oldest() -> tuple[Rows, Any]:
        rows, result = pending.popleft()
        real = rows >= 0
        return rows[real], jax.tree.map(lambda leaf: np.asarray(leaf)[real], result)

    for rows, width in _plan(encoded.lengths, narrowest):
        pending.append((rows, function(_words(encoded, rows, width))))
        if len(pending) > _BATCHES_IN_FLIGHT:
            yield oldest()
    while pending:
        yield oldest()


@functools.partial(jax.jit, static_argnums=0)
def _explain(model: Model, params: Params, seed: int, words: Words) -> Decision:
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(seed), _fingerprints(words))
    # Full precision, so that an accelerator gives the explanations that a CPU does.
    with jax.default_matmul_precision("highest"):
        return model.explain(params, words, keys)


def _fingerprints(words: Words) -> UInt32[Array, " batch"]:
    """A number from each text's own words, so that a draw does not depend on the text's place."""
    bits = jax.lax.bitcast_convert_type(words.table[words.ids, 0].astype("float16"), "uint16")
    return jnp.sum(bits * (2 * jnp.arange(bits.shape[1], dtype="uint32") + 1), axis=1)


def _plan(lengths: Int[np.ndarray, " texts"], narrowest: int) -> Iterator[tuple[Rows, int]]:
    """Batches of rows, filled with -1, whose widths are powers of two."""
    widths = _widths(lengths, narrowest)
    for width in np.unique(widths).tolist() or [narrowest]:
        rows = np.flatnonzero(widths == width)
        size = max(_TEXTS_PER_BATCH * narrowest // width, 1) if len(lengths) > 1 else 1
        for start in range(0, max(len(rows), 1), size):
            batch = np.full(size, -1, np.int32)
            batch[: len(rows) - start] = rows[start : start + size]
            yield batch, width


def _widths(lengths: Int[np.ndarray, " texts"], narrowest: int) -> Int[np.ndarray, " texts"]:
    return 2 ** np.ceil(np.log2(np.maximum(lengths, narrowest))).astype(int)


def _words(encoded: Encoded, rows: Rows, width: int) -> Words:
    """Each batch brings its own table, whose shape does not depend on the vocabulary."""
    if len(encoded):
        ids, lengths = encoded.padded(rows, width)
    else:  # A batch of filling alone gives the shapes of an empty result.
        ids, lengths = np.zeros((len(rows), width), np.int32), np.zeros(len(rows), np.int32)
    distinct, slots = np.unique(np.append(ids, 0), return_inverse=True)
    table = np.zeros((ids.size + 1, encoded.table.shape[1]), encoded.table.dtype)
    table[: len(distinct)] = encoded.table[distinct]
    return Words(table, slots[:-1].reshape(ids.shape).astype(np.int32), lengths)  # type: ignore[arg-type]
