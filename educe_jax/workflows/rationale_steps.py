"""What a rationale model needs after the training loop, if its rate is over the whole set."""

import functools
from typing import cast

import jax
import numpy as np
from jaxtyping import Array, Float

from educe_jax.config.options import resolved
from educe_jax.models.interface import Model, Words
from educe_jax.models.rationales.model import Rationale
from educe_jax.networks import inference
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.encoded import Encoded

_ATTEMPTS = 6
_TOLERANCE = 0.001


def with_threshold(model: Model, params: Params, held_out: Encoded) -> Params:
    """Fixes the score that the selection rate of these words exceed. It needs no labels."""
    model = cast(Rationale, model)
    share = 1 - resolved(model.config.selection_rate)
    # A dependent generator's logits follow its earlier choices, and so move with the threshold.
    for _ in range(_ATTEMPTS):
        logits = inference.per_word(functools.partial(_logits, model, params), held_out)
        excess = np.quantile(logits, share) if len(logits) else 0
        if abs(excess) < _TOLERANCE:
            break
        params = params | {"threshold": np.float32(params["threshold"] + excess)}
    return params


@functools.partial(jax.jit, static_argnums=0)
def _logits(model: Rationale, params: Params, words: Words) -> Float[Array, "batch words"]:
    with jax.default_matmul_precision("highest"):
        return model.word_logits(params, words)
