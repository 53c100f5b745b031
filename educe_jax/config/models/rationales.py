"""The rationale models' settings, and their defaults."""

import dataclasses
from typing import Any, ClassVar

from educe_jax.config.defaults import SELECTION_RATE, Shape
from educe_jax.config.models.base import Config
from educe_jax.config.models.baseline import BaselineConfig
from educe_jax.config.settings import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class RationaleConfig(Config):
    soft_gates: ClassVar[bool] = False  # Whether a gate can lie between 0 and 1.

    encoder: str
    hidden_size: int
    dropout: float
    samples: int
    warmup: float
    ramp: float
    selection_rate: float | None
    rate_over: str
    span_length: float
    score_window: int
    sparsity_weight: float | None
    coherence_weight: float
    generator: str
    share_encoder: bool
    cost_baseline: str

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        return {
            "encoder": "convolution",
            "samples": 1 if cls.soft_gates else 4,
            "selection_rate": SELECTION_RATE if settings.sparsity_weight is None else None,
        }

    @property
    def has_threshold(self) -> bool:
        """Whether prediction selects the words that score over one fixed threshold."""
        return self.rate_over == "set" and self.selection_rate not in (None, 1)

    def idle(self) -> set[str]:
        return set() if self.sparsity_weight is None else {"span_length", "rate_over"}


class HardKumaConfig(RationaleConfig):
    soft_gates = True

    def idle(self) -> set[str]:
        return super().idle() | {"generator", "cost_baseline"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class AttentionConfig(BaselineConfig):
    selection_rate: float

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        return {"encoder": "convolution", "selection_rate": SELECTION_RATE}
