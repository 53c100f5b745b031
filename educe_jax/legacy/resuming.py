"""Takes up a run that was begun in format 2, from its checkpoint."""

import dataclasses
from typing import Any

from etils import epath
from flax import traverse_util

from educe_jax.config.settings import Settings
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.legacy.naming import finish
from educe_jax.legacy.predictor import SentencePredictor
from educe_jax.runtime.decisions import Params
from educe_jax.training import workdir
from educe_jax.training.checkpoints import Checkpoints

__all__ = ["FORMAT_VERSION", "completed", "finish", "old_settings", "start"]

FORMAT_VERSION = SentencePredictor.format_version
_BEST = "1-"  # Opens the names of the best epoch's parameters.


def old_settings(home: epath.Path, overwrite: bool) -> dict[str, Any] | None:
    """Those of the run in this workdir, if it is to be resumed here."""
    has_checkpoint = any(map(str.isdigit, storage.names_in(home / workdir.CHECKPOINT_FOLDER)))
    if overwrite or not has_checkpoint:
        return None
    run = workdir.read_record(home / workdir.RUN_FILE)
    is_old = run.get("model_format", FORMAT_VERSION) == FORMAT_VERSION
    return run["settings"] if is_old and run["settings"].get("model") == "prototypes" else None


def completed(settings: Settings, earlier: dict[str, Any]) -> Settings:
    """With what the earlier release chose, where today's defaults differ."""
    unset = (name for name in ("vectors", "epochs", "batch_size") if not getattr(settings, name))
    return dataclasses.replace(settings, **{name: earlier[name] for name in unset})


def start(settings: Settings, checkpoints: Checkpoints | None) -> tuple[Settings, Params]:
    """The settings with the number of concepts, and parameters of the checkpoint's shapes."""
    if not (loaded := checkpoints and checkpoints.load()):
        raise UserError("The run's checkpoint is incomplete. Add --overwrite to start anew.")
    best = {name[len(_BEST) :]: part for name, part in loaded[0].items() if name.startswith(_BEST)}
    params = traverse_util.unflatten_dict(best, sep="-")
    return dataclasses.replace(settings, concepts=len(params["head"]["output"])), params
