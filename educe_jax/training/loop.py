"""The training loop: epochs, validation, early stopping, checkpoints and preemption."""

import collections
import dataclasses
import logging
import math
import time
from collections.abc import Callable

import jax
import numpy as np
import optax
from tqdm import tqdm

from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.errors import UserError
from educe_jax.features.batches import Batches
from educe_jax.files import interruptions
from educe_jax.models.interface import Metrics, Objective
from educe_jax.runtime.decisions import Params
from educe_jax.training import hosts, step
from educe_jax.training.checkpoints import Checkpoints, Progress

logger = logging.getLogger(__name__)

# The host reads a dispatch's metrics this many dispatches late, and so prepares batches while the
# devices work.
_LAG = 2

# Scores parameters on validation data. The entry "score" selects the model; higher is better.
Validate = Callable[[Params], dict[str, float]]


class Preempted(Exception):
    """The run was asked to stop, and has saved a checkpoint."""


@dataclasses.dataclass(frozen=True)
class Hooks:
    """How a program follows and steers a run."""

    checkpoints: Checkpoints | None = None
    checkpoint_seconds: float = 60
    stop_requested: Callable[[], bool] = lambda: False
    on_epoch: Callable[[dict[str, float]], None] = lambda record: None
    progress_bar: bool = False
    gold: bool = False  # Whether each record has the test rationales' precision, for a plot.
    log_level: int = logging.INFO  # Of each epoch's line.


def train(
    model: Objective,
    optimizer: optax.GradientTransformation,
    state: step.TrainState,
    batches: Batches,
    settings: Settings,
    validate: Validate,
    hooks: Hooks,
) -> tuple[Params, Progress]:
    """Trains from `state`, or from the latest checkpoint. Returns the best epoch's parameters."""
    best, progress = state.params, Progress()
    if hooks.checkpoints and (restored := hooks.checkpoints.restore(state)):
        state, best, progress = restored
        logger.info("Resuming from step %d.", state.step)
    steps = step.make_train_steps(model, optimizer, settings.precision)
    run = _Run(steps, step.replicate(state), best, progress, batches, hooks)
    epochs = resolved(settings.epochs)
    # Where there are checkpoints, a request to end waits for the next one.
    with interruptions.postponed(interruptions.ENDING if hooks.checkpoints else ()) as is_asked:
        run.must_stop = lambda: is_asked() or hooks.stop_requested()
        while progress.epoch < epochs and not _out_of_patience(progress, settings.patience):
            run.train_epoch()
            run.end_epoch(validate, may_keep=(progress.epoch + 1) / epochs >= model.settled_after)
    return run.best, progress


def _out_of_patience(progress: Progress, patience: int) -> bool:
    return progress.best_epoch is not None and 0 < patience < progress.epoch - progress.best_epoch


class _Run:
    """What changes during training."""

    def __init__(
        self,
        steps: Callable,
        state: step.TrainState,
        best: Params,
        progress: Progress,
        batches: Batches,
        hooks: Hooks,
    ) -> None:
        self.state, self.best, self.progress = state, best, progress
        self.batches, self.hooks = batches, hooks
        self.table, self.seed = step.replicate((batches.encoded.table, np.int32(batches.seed)))
        self.pending: collections.deque[Metrics] = collections.deque()
        self.stopping, self.must_stop = False, hooks.stop_requested
        self.last_save = time.monotonic()
        self.started = self.last_save - progress.seconds
        self.steps = step.compile_steps(steps, state, self.table, self.seed, batches)

    def train_epoch(self) -> None:
        progress, total = self.progress, self.batches.dispatches_per_epoch
        dispatches = step.device_dispatches(self.batches, progress.epoch, skip=progress.dispatch)
        hidden = None if self.hooks.progress_bar else True  # None: hidden unless on a terminal.
        title = f"Epoch {progress.epoch + 1}"
        bar = tqdm(dispatches, title, total, leave=False, initial=progress.dispatch, disable=hidden)
        for dispatch in bar:
            steps, requests = self.steps[dispatch.ids.shape[-1]], self._requests()
            self.state, metrics = steps(self.state, self.table, self.seed, dispatch, requests)
            self.pending.append(metrics)
            progress.dispatch += 1
            # The epoch's end saves anyway.
            if self._collect(leave=_LAG).any() and progress.dispatch < total:
                self._save()

    def end_epoch(self, validate: Validate, may_keep: bool) -> None:
        progress = self.progress
        self._collect(leave=0)
        params = self._finite_state().params
        steps = self.batches.steps_per_epoch
        record = {
            "epoch": progress.epoch + 1,
            **{f"train_{name}": total / steps for name, total in progress.sums.items()},
            **hosts.on_leader(lambda: validate(params)),
            "seconds": time.monotonic() - self.started,
        }
        progress.history.append(record)
        # A tie goes to the later epoch, which a small validation set cannot tell is better.
        best = progress.best_epoch
        if may_keep and (best is None or record["score"] >= progress.history[best]["score"]):
            self.best, progress.best_epoch = params, progress.epoch
        progress.epoch, progress.dispatch, progress.sums = progress.epoch + 1, 0, {}
        shown = (f"{name} {value:.4g}" for name, value in record.items() if name != "score")
        logger.log(self.hooks.log_level, "  ".join(shown))
        self.hooks.on_epoch(record)
        self._save()

    def _requests(self) -> np.ndarray:
        """This process's wishes to stop and to save, which the step shares with the others."""
        save_due = time.monotonic() - self.last_save >= self.hooks.checkpoint_seconds
        return np.full((jax.local_device_count(), 2), [self.must_stop(), save_due], np.int32)

    def _collect(self, leave: int) -> np.ndarray:
        """Reads all but the last `leave` dispatches' metrics, and returns the requests in them."""
        requests = np.zeros(2, np.int32)
        while len(self.pending) > leave:
            metrics = step.to_host(self.pending.popleft())
            requests |= metrics.pop("requests")
            if not math.isfinite(metrics["loss"]):
                raise self._diverged("loss")
            for name, value in metrics.items():
                self.progress.sums[name] = self.progress.sums.get(name, 0) + float(value)
        self.stopping |= bool(requests[0])
        return requests

    def _save(self) -> None:
        self._collect(leave=0)
        self.progress.seconds = time.monotonic() - self.started
        if self.hooks.checkpoints:
            self.hooks.checkpoints.save(self._finite_state(), self.best, self.progress)
        self.last_save = time.monotonic()
        if self.stopping:
            logger.warning("Stopped after saving a checkpoint. The same command resumes the run.")
            raise Preempted

    def _finite_state(self) -> step.TrainState:
        state = step.to_host(self.state)
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
            raise self._diverged("gradient")
        return state

    def _diverged(self, what: str) -> UserError:
        kept = self.hooks.checkpoints.kept if self.hooks.checkpoints else ""
        return UserError(
            f"The {what} is not finite in epoch {self.progress.epoch + 1}.{kept} Lower "
            "--learning_rate and --head_learning_rate, or set --clip_norm=1, and add --overwrite."
        )
