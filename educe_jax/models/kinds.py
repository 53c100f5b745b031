"""Builds the model that `--model` names."""

from collections.abc import Callable

from educe_jax.config.settings import Settings
from educe_jax.models.baseline import Baseline
from educe_jax.models.concepts.model import Educe
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Model, Schedule
from educe_jax.models.rationales.attention import Attention
from educe_jax.models.rationales.model import HardKumaRationale, Rationale
from educe_jax.tasks import Task


def build_model(
    settings: Settings, task: Task, labels: int, schedule: Schedule | None = None
) -> Model:
    """The schedule matters to training only."""
    schedule = schedule or Schedule()
    if settings.model == "educe":
        return Educe(settings, task, labels, schedule, len(parse_seeds(settings.seed_concepts)))
    kinds: dict[str, Callable[..., Model]] = {
        "baseline": Baseline,
        "attention": Attention,
        "rationale": Rationale,
        "hardkuma": HardKumaRationale,
    }
    return kinds[settings.model](settings, task, labels, schedule)
