"""Which way each excerpt speaks."""

import numpy as np
from jaxtyping import Int

from educe_jax.runtime.prototypes import maths
from educe_jax.runtime.prototypes.parameters import Weights
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.runtime.prototypes.sides import Leanings


def leanings_of(weights: Weights, clauses: Clauses, ids: Int[np.ndarray, " clauses"]) -> Leanings:
    """One excerpt at a time, since a product's rounding depends on its number of rows."""
    terms, starts = clauses.terms, clauses.terms.starts.tolist()
    leanings = np.empty((len(ids), len(weights.bias)), np.float32)
    for at, row in enumerate(ids.tolist()):
        vector = clauses.leaning_table[row].astype(np.float32)
        entries = slice(starts[row], starts[row + 1])
        leanings[at] = maths.leaning(
            vector, terms.ids[entries], terms.weights[entries], weights.vector, weights.terms
        )
    return leanings + weights.bias
