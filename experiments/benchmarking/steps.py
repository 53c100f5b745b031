"""Training speed: the same model, estimator and batches in JAX and in PyTorch, taking turns."""

import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from educe_jax.config.settings import Settings
from educe_jax.features.batches import Batches, Dispatch, training_batches
from educe_jax.models.interface import Schedule
from educe_jax.models.networks import build_model
from educe_jax.tasks import TASKS
from educe_jax.training import step
from educe_jax.workflows import preparing
from experiments.benchmarking import workers

PRECISIONS = ("float32", "bfloat16")

Train = Callable[[Iterable[Dispatch]], Any]


class Contestant(NamedTuple):
    train: Train
    dispatches: list[Dispatch]
    gigaflop: float


def measure(
    arguments: Sequence[str], sides: Sequence[str], rounds: int, dispatches: int
) -> dict[str, dict[str, float]]:
    """Figures by contestant. `sides` are among jax, packed and padded."""
    names = list(itertools.product(sides, PRECISIONS))
    with contextlib.ExitStack() as stack:
        pools = {name: stack.enter_context(workers.worker()) for name in names}
        turn = functools.partial(_round, tuple(arguments), count=dispatches)
        for warm_up in [pools[name].submit(turn, *name) for name in names]:
            warm_up.result()
        results = [
            {name: pools[name].submit(turn, *name).result() for name in names}
            for _ in range(rounds)
        ]
    return {
        " ".join(name): {
            figure: statistics.median(result[name][figure] for result in results)
            for figure in results[0][name]
        }
        for name in names
    }


def jax_trainer(settings: Settings, batches: Batches) -> tuple[Train, float]:
    """A function that trains on dispatches, and the seconds that compiling it took."""
    started = time.perf_counter()
    schedule, labels = Schedule(batches.steps_per_epoch, 100), batches.targets.shape[1]
    model = build_model(settings, TASKS["classes"], labels, schedule)
    optimizer = step.make_optimizer(settings, schedule)
    dimension = batches.encoded.table.shape[1]
    initial = step.initial_state(model, optimizer, 0, dimension, np.zeros(labels))
    state, table, seed = step.replicate((initial, batches.encoded.table, np.int32(0)))
    steps = step.make_train_steps(model, optimizer, settings.precision)
    compiled = step.compile_steps(steps, state, table, seed, batches)
    requests = np.zeros((jax.local_device_count(), 2), np.int32)

    def train(dispatches: Iterable[Dispatch]) -> None:
        nonlocal state
        for dispatch in map(step.local_share, dispatches):
            state, _ = compiled[dispatch.ids.shape[-1]](state, table, seed, dispatch, requests)
        jax.block_until_ready(state)

    return train, time.perf_counter() - started


def matrix_gigaflops(dtype: str) -> float:
    """The best rate of a large square product, on all of this process's devices."""
    size = 1024 if jax.default_backend() == "cpu" else 8192
    matrices = np.ones((jax.local_device_count(), size, size), "f")
    multiply = jax.pmap(lambda x: jax.numpy.matmul(x, x, preferred_element_type="float32"))
    matrices, seconds = jax.pmap(lambda x: x.astype(dtype))(matrices), []
    for _ in range(8):
        started = time.perf_counter()
        multiply(matrices).block_until_ready()
        seconds.append(time.perf_counter() - started)
    return 2 * size * matrices.size / min(seconds) / 1e9


def _round(arguments: tuple[str, ...], side: str, precision: str, count: int) -> dict[str, float]:
    train, dispatches, gigaflop = _contestant(arguments, side, precision, count)
    started = time.perf_counter()
    train(dispatches)
    seconds = time.perf_counter() - started
    return {
        "texts_per_second": sum((d.examples >= 0).sum() for d in dispatches) / seconds,
        "gigaflops": gigaflop / seconds,
        "peak_megabytes": workers.peak_megabytes(),
        **({"matrix_gigaflops": matrix_gigaflops(precision)} if side == "jax" else {}),
    }


@functools.cache
def _contestant(arguments: tuple[str, ...], side: str, precision: str, count: int) -> Contestant:
    prepared = preparing.prepare(*workers.load([*arguments, f"--precision={precision}"]))
    settings, targets = prepared.settings, prepared.corpus.train.targets
    batches = training_batches(prepared.train, targets, settings)
    dispatches = list(itertools.islice(batches.epoch(0), count))
    # A plain LSTM's products, forward and back: the input's twice, and the state's thrice.
    hidden, dimension = settings.hidden_size, prepared.train.table.shape[1]
    per_word = 2 * 2 * 4 * hidden * (2 * dimension + 3 * hidden)
    gigaflop = per_word * sum(dispatch.ids.size for dispatch in dispatches) / 1e9
    if side == "jax":
        return Contestant(jax_trainer(settings, batches)[0], dispatches, gigaflop)
    from experiments.benchmarking import pytorch

    trainer = pytorch.Trainer(
        settings, prepared.train.table, targets.shape[1], 10**6, side == "packed"
    )
    return Contestant(lambda dispatches: list(map(trainer.train, dispatches)), dispatches, gigaflop)
