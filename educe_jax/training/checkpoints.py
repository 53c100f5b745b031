"""Checkpoints of a run in progress, through orbax. Only the latest complete one is kept."""

import dataclasses
import json
import logging
from typing import Any

import jax
import numpy as np
from etils import epath
from orbax.checkpoint import v1 as orbax

from educe_jax.errors import UserError, require_readable
from educe_jax.files import storage
from educe_jax.runtime.decisions import Params
from educe_jax.training import hosts
from educe_jax.training.step import TrainState

logger = logging.getLogger(__name__)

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
    """Every process must make each call. With `may_discard`, an unusable checkpoint is removed."""

    folder: epath.Path
    may_discard: bool = False

    @property
    def kept(self) -> str:
        """What to tell a user whose run has failed."""
        has_one = any(name.isdigit() for name in storage.names_in(self.folder))
        return " The last good checkpoint is kept." if has_one else ""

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
        except storage.failures(ValueError) as error:  # As TensorStore reports a full disk.
            raise UserError(
                f"Cannot write a checkpoint in {self.folder}: {error}.{self.kept} "
                "When that is mended, the same command resumes the run."
            ) from error

    def restore(self, like: TrainState) -> tuple[TrainState, Params, Progress] | None:
        try:
            return self._restore(like)
        except UserError as error:
            if not self.may_discard or "newer release" in str(error):
                raise
        logger.warning("The checkpoint in %s cannot be used. Starting anew.", self.folder)
        hosts.on_leader(self._discard)
        return None

    def load(self) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
        """The latest checkpoint's arrays by name, and its progress."""
        if not self.folder.exists():
            return None
        try:
            with self._open() as checkpointer:
                if checkpointer.latest is None:
                    return None
                tree = checkpointer.load()
            record = json.loads(tree.pop("progress").tobytes())
        except Exception as error:  # orbax wraps the errors of its readers in a bare one.
            raise UserError(
                f"The checkpoint in {self.folder} is damaged ({str(error)[:200]}). "
                "Add --overwrite to start anew."
            ) from error
        version = record.pop("format_version")
        require_readable(version, FORMAT_VERSION, f"The checkpoint in {self.folder}")
        return tree, record

    def _discard(self) -> None:
        for name in filter(str.isdigit, storage.names_in(self.folder)):
            (self.folder / name).rmtree()

    def _restore(self, like: TrainState) -> tuple[TrainState, Params, Progress] | None:
        template = _by_name((like, like.params))
        if (loaded := self.load()) is None:
            return None
        tree, record = loaded
        if jax.tree.map(np.shape, tree) != jax.tree.map(np.shape, template):
            raise UserError(
                f"The checkpoint in {self.folder} is of another model. "
                "Add --overwrite to start anew."
            )
        structure = jax.tree.structure((like, like.params))
        state, best = jax.tree.unflatten(structure, [tree[name] for name in template])
        return state, best, Progress(**record)

    def _open(self) -> Any:
        keep_latest = orbax.training.preservation_policies.LatestN(1)
        return orbax.training.Checkpointer(
            self.folder, preservation_policy=keep_latest, cleanup_tmp_directories=True
        )


def _by_name(tree: Any) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}
