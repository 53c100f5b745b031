"""Rationales for retrieval. An example is a question, a similar one, and some random ones."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from educe_jax.models.interface import Batch, Words
from educe_jax.models.rationales.model import Gates, PerSample, Rationale
from educe_jax.runtime.decisions import Params

_MARGIN = 1.0
_DISTANCE_WEIGHT = 0.1


def hinge_loss(vectors: Float[Array, "... questions features"]) -> Float[Array, "..."]:
    """For unit vectors of (query, similar, random...): the hardest random one must lose by 1."""
    cosines = jnp.sum(vectors[..., :1, :] * vectors[..., 1:, :], axis=-1)
    return jnp.maximum(_MARGIN + cosines[..., 1:].max(-1) - cosines[..., 0], 0)


class Retrieval(Rationale):
    """Built with no labels, so its "logits" are the unit vector of the selected words."""

    def selected_from(self, batch: Batch) -> Words:
        return Words(batch.words.table, batch.words.ids[:, 0], batch.words.lengths[:, 0])

    def task_losses(
        self, params: Params, batch: Batch, gates: Gates, keys: PRNGKeyArray
    ) -> tuple[Float[Array, " batch"], PerSample]:
        table, ids, lengths, _ = batch.words
        everyone = Words(table, ids.reshape(-1, ids.shape[2]), lengths.ravel())
        full = self.apply(params, "read", everyone, keys.repeat(ids.shape[1])).reshape(
            *lengths.shape, -1
        )
        short = self.apply(params, "predict", self.selected_from(batch), gates, keys)
        distance = 1 - jnp.sum(short * full[:, None, :2].mean(2), axis=-1)
        return hinge_loss(full) + _DISTANCE_WEIGHT * distance.mean(1), distance
