"""Checkpoints of a run in progress, through orbax. Only the latest complete one is kept."""

import dataclasses
import json
from typing import Any

import jax
import numpy as np
from etils import epath

from educe_jax.errors import UserError, require_readable
from educe_jax.models.interface import Params
from educe_jax.training.step import TrainState

FORMAT_VERSION = 1


@dataclasses.dataclass
class Progress:
    """How far a run has come: with the arrays, all that is needed to carry on."""

    epoch: int = 0
    dispatch: int = 0
    seconds: float = 0.0
    sums: dict[str, float] = dataclasses.field(default_factory=dict)  # Of this epoch's metrics.
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    best_epoch: int | None = None  # An index into the history.


@dataclasses.dataclass(frozen=True)
class Checkpoints:
    """Every process must make each call."""

    folder: epath.Path

    def save(self, state: TrainState, best: Params, progress: Progress) -> None:
        """Takes arrays on the host."""
        record = {"format_version": FORMAT_VERSION, **dataclasses.asdict(progress)}
        tree = {
            **_by_name((state, best)),
            "progress": np.frombuffer(json.dumps(record).encode(), np.uint8),
        }
        try:
            with self._open() as checkpointer:
                if checkpointer.latest is None or checkpointer.latest.step < state.step:
                    checkpointer.save(int(state.step), tree)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise UserError(
                f"Cannot write a checkpoint in {self.folder}: {error}. The last good one is kept; "
                "when that is mended, the same command resumes from it."
            ) from error

    def restore(self, like: TrainState) -> tuple[TrainState, Params, Progress] | None:
        if not self.folder.exists():
            return None
        template = _by_name((like, like.params))
        try:
            with self._open() as checkpointer:
                if checkpointer.latest is None:
                    return None
                tree = checkpointer.load()
            record = json.loads(tree.pop("progress").tobytes())
        except (OSError, ValueError, KeyError) as error:
            raise UserError(
                f"The checkpoint in {self.folder} is damaged ({error}). "
                "Add --overwrite to start anew."
            ) from error
        require_readable(
            record.pop("format_version"), FORMAT_VERSION, f"The checkpoint in {self.folder}"
        )
        if jax.tree.map(np.shape, tree) != jax.tree.map(np.shape, template):
            raise UserError(
                f"The checkpoint in {self.folder} is of another model. "
                "Add --overwrite to start anew."
            )
        state, best = jax.tree.unflatten(
            jax.tree.structure((like, like.params)), [tree[name] for name in template]
        )
        return state, best, Progress(**record)

    def _open(self) -> Any:
        # Slow to import, and prediction has no use for it.
        from orbax.checkpoint import v1 as orbax

        keep_latest = orbax.training.preservation_policies.LatestN(1)
        return orbax.training.Checkpointer(
            self.folder, preservation_policy=keep_latest, cleanup_tmp_directories=True
        )


def _by_name(tree: Any) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}
