"""Builds the model that `--model` names."""

from educe_jax.baseline import Baseline
from educe_jax.concepts.model import Educe
from educe_jax.concepts.seeds import parse_seeds
from educe_jax.interface import Model, Schedule
from educe_jax.settings import Settings
from educe_jax.tasks import Task


def build_model(
    settings: Settings, task: Task, labels: int, schedule: Schedule | None = None
) -> Model:
    """The schedule matters to training only."""
    schedule = schedule or Schedule()
    if settings.model == "educe":
        return Educe(settings, task, labels, schedule, len(parse_seeds(settings.seed_concepts)))
    return Baseline(settings, task, labels, schedule)
