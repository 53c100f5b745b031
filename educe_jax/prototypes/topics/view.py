"""The view: one linear map, shared by all topics, under which vectors are compared.

An encoder spends most of its dimensions on wording and tone. The view plays those down, so that a
few examples are enough to stand for a topic.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.runtime.encoded import unit

Vectors = Float[np.ndarray, "excerpts dimension"]
View = Float[np.ndarray, "dimension dimension"]


def without_tone(vectors: Vectors, leanings: Float[np.ndarray, "excerpts axes"]) -> View:
    """Projects out the directions in which the leanings vary, or topics would split by tone."""
    tones = np.linalg.qr(vectors.T @ (leanings - leanings.mean(0)))[0][:, : vectors.shape[1] // 2]
    return np.eye(len(tones), dtype=np.float32) - tones @ tones.T


def whitened(view: View, vectors: Vectors, clusters: Sequence[Int[np.ndarray, " rows"]]) -> View:
    """Shrinks the directions in which the excerpts of one cluster differ, as Fisher's LDA does."""
    seen, size = unit(vectors @ view), len(view)
    spread = np.vstack([seen[rows] - seen[rows].mean(0) for rows in clusters])
    variances, directions = np.linalg.eigh(spread.T @ spread / len(spread))
    # A covariance from few excerpts is trusted less.
    floor = PrototypeConfig.shrinkage * variances.mean() * (1 + 5 * size / len(spread)) + 1e-9
    view = view @ (directions / np.sqrt(variances.clip(0) + floor)) @ directions.T
    return (view / np.linalg.norm(view) * size**0.5).astype(np.float32)
