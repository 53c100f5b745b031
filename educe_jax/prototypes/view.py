"""The view: one linear map, shared by all topics, under which vectors are compared.

An encoder spends most of its dimensions on wording and tone. The view plays those down, so that a
few examples are enough to stand for a topic.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from educe_jax.config.settings import Settings
from educe_jax.features.encoded import unit
from educe_jax.models.decisions import Params
from educe_jax.models.interface import Batch, Metrics, Scalar, State
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import maths, training

Vectors = Float[np.ndarray, "clauses dimension"]
View = Float[np.ndarray, "dimension dimension"]

_STEPS = 600


def without_tone(vectors: Vectors, leanings: Float[np.ndarray, "clauses axes"]) -> View:
    """Projects out the directions in which the leanings vary, or topics would split by tone."""
    tones = np.linalg.qr(vectors.T @ (leanings - leanings.mean(0)))[0][:, : vectors.shape[1] // 2]
    return np.eye(len(tones), dtype=np.float32) - tones @ tones.T


def whitened(view: View, vectors: Vectors, cluster: Int[np.ndarray, " clauses"]) -> View:
    """Shrinks the directions in which the clauses of one cluster differ, as Fisher's LDA does."""
    seen, size = unit(vectors @ view), len(view)
    for own in np.unique(cluster):
        seen[cluster == own] -= seen[cluster == own].mean(0)
    variances, directions = np.linalg.eigh(seen.T @ seen / len(seen))
    # A covariance from few clauses is trusted less.
    floor = PrototypeConfig.shrinkage * variances.mean() * (1 + 5 * size / len(seen)) + 1e-9
    view = view @ (directions / np.sqrt(variances.clip(0) + floor)) @ directions.T
    return (view / np.linalg.norm(view) * size**0.5).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class _Objective:
    settled_after = 0.0

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Array
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        """-log sum over the right topics of softmax(cosines / temperature)."""
        table: Any = batch.words.table
        (vectors, centres, is_right), own = table, batch.words.ids[:, 0]
        kept = jax.vmap(jax.random.bernoulli, (0, None, None))(
            keys, 1 - PrototypeConfig.view_dropout, vectors.shape[1:]
        )
        view = jnp.eye(len(params["change"])) + params["change"]
        cosines = jax.vmap(maths.topic_cosines, (0, None, None))(vectors[own] * kept, centres, view)
        scores = cosines / PrototypeConfig.temperature
        losses = jax.nn.logsumexp(scores, 1) - jax.nn.logsumexp(scores, 1, where=is_right[own])
        return batch.mean(losses), (state, {})


def trained(
    view: View,
    vectors: Vectors,
    centres: Float[np.ndarray, "topics dimension"],
    is_right: Bool[np.ndarray, "clauses topics"],
    settings: Settings,
) -> View:
    """Brings each clause nearer to the examples of the topics that are right for it."""
    padding = (1, 0), (0, 0)
    seen = np.pad(vectors @ view, padding)
    table = seen, centres @ view, np.pad(is_right, padding, constant_values=True)
    ones = np.ones(len(vectors), int)
    examples, first = training.entries(table, ones), {"change": np.zeros_like(view)}
    params = training.train_quickly(
        _Objective(), first, examples, ones[:, None], ones, settings, _STEPS
    )
    return view + view @ params["change"]
