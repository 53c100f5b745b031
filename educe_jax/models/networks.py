"""The network of each kind of model that is one."""

from collections.abc import Callable

from educe_jax.config.kinds import kind_of
from educe_jax.config.settings import Settings
from educe_jax.models.baseline.model import Baseline
from educe_jax.models.concepts.model import Educe
from educe_jax.models.interface import Model, Schedule
from educe_jax.models.rationales.attention import Attention
from educe_jax.models.rationales.model import HardKumaRationale, Rationale
from educe_jax.tasks import Task

_NETWORKS: dict[str, Callable[..., Model]] = {
    "educe": Educe,
    "baseline": Baseline,
    "rationale": Rationale,
    "hardkuma": HardKumaRationale,
    "attention": Attention,
}


def build_model(
    settings: Settings, task: Task, labels: int, schedule: Schedule | None = None
) -> Model:
    """Takes resolved settings. The schedule matters to training only."""
    config = kind_of(settings).config.of(settings)
    return _NETWORKS[settings.model](config, task, labels, schedule or Schedule())
