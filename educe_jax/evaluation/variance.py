"""How noisy a gradient estimator is, at a trained model's parameters."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.features.batches import Batches
from educe_jax.models.interface import AXIS, Batch, Model, State, Words
from educe_jax.runtime.decisions import Params

_WARM_STEPS = 60


def gradient_variance(
    model: Model, params: Params, batches: Batches, layer: str, step: int, repeats: int
) -> dict[str, float]:
    """The variance of `layer`'s gradient, summed over its weights.

    "sampling" is between draws on one batch, averaged over batches; "total" includes the choice
    of batch. Each of `repeats` batches gets two draws.
    """

    @jax.jit
    def gradient(state: State, batch: Batch, key: PRNGKeyArray) -> tuple[Float[Array, " n"], State]:
        keys = jax.random.split(key, len(batch.weights))
        # A model may gather from all devices, so this stands for one of them.
        on_device = jax.vmap(jax.grad(model.loss, has_aux=True), None, axis_name=AXIS, axis_size=1)
        found = on_device(params, state, batch, keys, jnp.int32(step))
        gradients, (state, _) = jax.tree.map(lambda leaf: leaf[0], found)
        return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradients[layer])]), state

    stream = itertools.cycle(_commonest_shape(batches, max(repeats, _WARM_STEPS)))
    keys = map(jax.random.key, itertools.count())
    first = next(stream)
    _, state = model.init(next(keys), first.words, jnp.zeros(first.targets.shape[1]))
    for batch in itertools.islice(stream, _WARM_STEPS):  # Lets the running means settle.
        _, state = gradient(state, batch, next(keys))
    pairs = []
    for batch in itertools.islice(stream, repeats):
        pairs.append([gradient(state, batch, next(keys))[0] for _ in range(2)])
    draws = np.array(pairs)
    return {
        "sampling": float(draws.var(axis=1, ddof=1).mean(0).sum()),
        "total": float(draws.var(axis=0, ddof=1).mean(0).sum()),
    }


def _commonest_shape(batches: Batches, count: int) -> list[Batch]:
    """Batches of one width, so that there is one compilation."""
    width = max(batches.buckets, key=lambda bucket: len(bucket.examples)).width
    table = jnp.asarray(batches.encoded.table)
    steps: Any = (
        Batch(Words(table, ids, lengths), targets, weights)
        for dispatch in batches.epoch(0)
        if dispatch.ids.shape[-1] == width
        for ids, lengths, targets, weights, _ in zip(*dispatch, strict=True)
    )
    return list(itertools.islice(steps, count))
