"""The settings of the models that read the full text, and their defaults."""

import dataclasses
from typing import Any

from educe_jax.config.defaults import SELECTION_RATE, Shape
from educe_jax.config.models.base import Config
from educe_jax.config.settings import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaselineConfig(Config):
    encoder: str
    hidden_size: int
    dropout: float

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        return {"encoder": "lstm"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class SvmConfig(Config):
    svm_cost: float
    selection_rate: float

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        return {"selection_rate": SELECTION_RATE}
