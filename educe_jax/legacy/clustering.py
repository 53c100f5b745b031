"""The gate on the host."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from educe_jax.features.encoded import unit
from educe_jax.models.decisions import Params

Vectors = Float[np.ndarray, "_rows dimension"]
Leanings = Float[np.ndarray, "sentences labels"]  # After the link.


def scores_of(gate: Params, vectors: Vectors, leanings: Leanings) -> np.ndarray:
    """`gate.Gate` on the host, which needs no compiling."""
    topics = gate["gain"][:, None] * unit(gate["topic"])
    return vectors @ topics.T + leanings @ gate["leaning"].T + gate["bias"]


def assign(gate: Params, vectors: Vectors, leanings: Leanings) -> Int[np.ndarray, " sentences"]:
    """Each sentence's prototype, or -1."""
    scores = scores_of(gate, vectors, leanings)
    return np.where(scores.max(1) > 0, scores.argmax(1), -1)


def members_of(chosen: Int[np.ndarray, " sentences"], count: int) -> sparse.csr_array:
    rows = np.flatnonzero(chosen >= 0)
    return sparse.csr_array((np.ones(len(rows), "f"), (chosen[rows], rows)), (count, len(chosen)))
