"""The base of each kind's config: the few settings that its maths reads."""

import dataclasses
from typing import Any, Self

from educe_jax.config.defaults import Shape
from educe_jax.config.settings import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """Each field is the setting of the same name, as resolved. `Settings` documents them."""

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**{name: getattr(settings, name) for name in cls.names()})

    @classmethod
    def suggest(cls, settings: Settings, shape: Shape) -> dict[str, Any]:
        """Values for the settings that were left unset."""
        return {}

    def idle(self) -> set[str]:
        """The settings that have no effect, given these."""
        return set()
