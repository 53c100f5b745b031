"""EDUCE's maths as pure functions of one text, for use under `jax.vmap` with any encoder."""

from educe_jax.models.concepts.estimators import exact, score_function
from educe_jax.models.concepts.excerpts import Excerpts, WordScores, excerpts
from educe_jax.models.concepts.losses import concept_loss, excerpt_entropy, presence_probability
from educe_jax.models.concepts.network import choose_concepts
from educe_jax.models.interface import Concepts

__all__ = [
    "Concepts",
    "Excerpts",
    "WordScores",
    "choose_concepts",
    "concept_loss",
    "exact",
    "excerpt_entropy",
    "excerpts",
    "presence_probability",
    "score_function",
]
