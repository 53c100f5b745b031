"""The prototype model's settings, and their defaults."""

import dataclasses
from typing import Any

import numpy as np

from educe_jax.config.defaults import Shape
from educe_jax.config.settings import Settings
from educe_jax.models.configs import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrototypeConfig(Config):
    concepts: int
    seed_concepts: str
    topic_weight: float
    min_effect: float

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        """`concepts` stays unset, for validation to choose."""
        size = int(np.clip(shape.examples // 16, 8, 256))
        return {"batch_size": size, "epochs": int(np.clip(shape.examples // 1_000, 2, 4))}
