"""The table of the kinds of model. Other code asks it, or the model, and never tests a name."""

import dataclasses
import enum
import logging
from typing import Any

from educe_jax.config import defaults
from educe_jax.config.models.base import Config
from educe_jax.config.models.baseline import BaselineConfig, SvmConfig
from educe_jax.config.models.educe import EduceConfig
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.models.rationales import AttentionConfig, HardKumaConfig, RationaleConfig
from educe_jax.config.settings import TRAINING_SETTINGS, Settings
from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

_OF_TEXT = ("vectors", "max_words", "ignore_words", "normalise_text")


class Units(enum.Enum):
    """What an input is cut into. Each value lists the settings of that step."""

    WORDS = (*_OF_TEXT, "tune_vectors", "vector_scale", "word_dropout")
    SENTENCES = _OF_TEXT
    REGIONS = ("backbone", "word_dropout")


class Grounds(enum.Enum):
    """What a model's explanation consists of."""

    CONCEPTS = enum.auto()
    SPANS = enum.auto()
    NOTHING = enum.auto()


@dataclasses.dataclass(frozen=True)
class Kind:
    title: str
    config: type[Config]
    grounds: Grounds
    text_units: Units = Units.WORDS
    accepts_photos: bool = False
    leaves_model: bool = True  # Rather than being only measured for comparison.
    calibrates: bool = False  # Unless --calibrate says otherwise.

    @property
    def is_local(self) -> bool:
        """Whether an excerpt's concept depends on that excerpt alone."""
        return self.text_units is Units.SENTENCES


KINDS = {
    "educe": Kind("EDUCE", EduceConfig, Grounds.CONCEPTS, accepts_photos=True),
    "prototypes": Kind(
        "Prototype", PrototypeConfig, Grounds.CONCEPTS, Units.SENTENCES, calibrates=True
    ),
    "baseline": Kind("Full-text", BaselineConfig, Grounds.NOTHING),
    "rationale": Kind("Rationale", RationaleConfig, Grounds.SPANS),
    "hardkuma": Kind("HardKuma rationale", HardKumaConfig, Grounds.SPANS),
    "attention": Kind("Attention", AttentionConfig, Grounds.SPANS),
    "svm": Kind("SVM", SvmConfig, Grounds.SPANS, leaves_model=False),
}


def kind_of(settings: Settings) -> Kind:
    return KINDS[settings.model]


def units_of(settings: Settings) -> Units:
    kind = kind_of(settings)
    if not settings.reads_photos:
        return kind.text_units
    if not kind.accepts_photos or settings.seed_concepts:
        raise UserError("Photos need --model=educe, without --seed_concepts.")
    return Units.REGIONS


def resolve(settings: Settings, shape: defaults.Shape) -> Settings:
    """Fills in the unset settings that the model uses."""
    kind = kind_of(settings)
    shared = defaults.training(settings, shape) if kind.leaves_model else {}
    suggested: dict[str, Any] = shared | kind.config.suggest(settings, shape)
    unset = {name: value for name, value in suggested.items() if getattr(settings, name) is None}
    return dataclasses.replace(settings, **unset)


def ignored_settings(settings: Settings) -> list[str]:
    """The settings that have no effect on this model, whatever their values."""
    kind = kind_of(settings)
    used = {"model", "seed", "text_column", "quoted_replies", *kind.config.names()}
    if kind.leaves_model:
        used |= {*units_of(settings).value, *TRAINING_SETTINGS}
    used -= kind.config.of(settings).idle()
    return [field.name for field in dataclasses.fields(settings) if field.name not in used]


def warn_of_ignored(given: Settings) -> None:
    """Takes the settings as the user gave them."""
    unset = Settings()
    names = [
        name for name in ignored_settings(given) if getattr(given, name) != getattr(unset, name)
    ]
    if names:
        listed = ", ".join(f"--{name}" for name in names)
        logger.warning("With these settings, --model=%s ignores %s.", given.model, listed)
