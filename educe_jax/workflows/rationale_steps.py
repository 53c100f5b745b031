"""What a rationale model needs after the training loop, if its rate is over the whole set."""

import functools

import jax
import numpy as np
from jaxtyping import Array, Float

from educe_jax.config.options import resolved
from educe_jax.models.interface import Model, Words
from educe_jax.models.rationales.model import Rationale
from educe_jax.networks import inference
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.encoded import Encoded


def with_threshold(model: Model, params: Params, held_out: Encoded) -> Params:
    """Fixes the score that the selection rate of these words exceed. It needs no labels."""
    assert isinstance(model, Rationale)
    scores = inference.per_word(functools.partial(_scores, model, params), held_out)
    share = 1 - resolved(model.config.selection_rate)
    return params | {"threshold": np.float32(np.quantile(scores if len(scores) else 0, share))}


@functools.partial(jax.jit, static_argnums=0)
def _scores(model: Rationale, params: Params, words: Words) -> Float[Array, "batch words"]:
    with jax.default_matmul_precision("highest"):
        return model.word_scores(params, words)
