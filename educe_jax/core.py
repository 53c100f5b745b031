"""The maths of EDUCE and of the prototype model, as pure functions for use under `jax.vmap`."""

from educe_jax.models.concepts.estimators import exact, score_function
from educe_jax.models.concepts.excerpts import Excerpts, WordScores, excerpts
from educe_jax.models.concepts.losses import concept_loss, excerpt_entropy, presence_probability
from educe_jax.models.concepts.network import choose_concepts
from educe_jax.runtime.decisions import Concepts
from educe_jax.runtime.prototypes.maths import (
    choose_side,
    concept_weights,
    leaning,
    squared_hinge,
    text_logits,
    topic_cosines,
)

__all__ = [
    "Concepts",
    "Excerpts",
    "WordScores",
    "choose_concepts",
    "choose_side",
    "concept_loss",
    "concept_weights",
    "exact",
    "excerpt_entropy",
    "excerpts",
    "leaning",
    "presence_probability",
    "score_function",
    "squared_hinge",
    "text_logits",
    "topic_cosines",
]
