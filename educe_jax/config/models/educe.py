"""EDUCE's settings, and their defaults."""

import dataclasses
from typing import Any

import numpy as np

from educe_jax.config.defaults import Shape
from educe_jax.config.models.base import Config
from educe_jax.config.settings import Settings

_SHORT_TEXT = 20  # Words. An excerpt of three is too blunt for texts shorter than this.


@dataclasses.dataclass(frozen=True, kw_only=True)
class EduceConfig(Config):
    encoder: str
    hidden_size: int
    dropout: float
    concepts: int
    min_excerpt: int
    max_excerpt: int
    intercept: bool
    ablation: str
    estimator: str
    samples: int
    reinforce_weight: float
    concept_weight: float
    l1_weight: float
    growth: float
    growth_cap: float
    warmup: float
    ramp: float
    excerpt_entropy: float
    presence_entropy: float
    min_frequency: float
    seed_concepts: str
    sample_at_test: bool
    prune: bool

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        shortest, longest = _excerpt_range(settings, shape.typical_length)
        concepts = settings.concepts or int(np.clip(shape.labels + 6, 10, 128))
        return {
            "encoder": "none" if settings.reads_photos else "convolution",
            "samples": 16 if settings.estimator == "score_function" else 4,
            "concepts": concepts,
            # Where there are many concepts, many are present at once, and each pays the loss.
            "concept_weight": min(0.05, 1.6 / concepts),
            "min_frequency": min(0.04, 0.4 / concepts),
            "min_excerpt": shortest,
            "max_excerpt": longest,
        }

    def idle(self) -> set[str]:
        is_idle = {
            "reinforce_weight": self.estimator == "exact",
            "concept_weight": self.ablation != "none",
            "l1_weight": self.ablation != "l1",
            "hidden_size": self.encoder == "none",
        }
        return {name for name, idle in is_idle.items() if idle}


def _excerpt_range(settings: Settings, typical_length: float) -> tuple[int, int]:
    shortest, longest = (1, 4) if typical_length < _SHORT_TEXT else (3, 10)
    shortest = settings.min_excerpt or min(shortest, settings.max_excerpt or shortest)
    return shortest, max(longest, shortest)
