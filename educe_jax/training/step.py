"""The one training step, under pmap, for one device or many."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.config.settings import Settings
from educe_jax.features.batches import Batches, Dispatch
from educe_jax.models.encoders.products import ALGORITHMS
from educe_jax.models.interface import (
    AXIS,
    Batch,
    Metrics,
    Model,
    Objective,
    Schedule,
    State,
    Words,
)
from educe_jax.runtime.decisions import Params
from educe_jax.training import devices


class TrainState(NamedTuple):
    """Has no device axis, so a checkpoint suits any number of devices."""

    step: Int[Array, ""]
    params: Params
    model_state: State
    optimizer_state: Any


def make_optimizer(settings: Settings, schedule: Schedule) -> optax.GradientTransformation:
    """AdamW, at one rate for the parameters under "head" and another for the rest."""

    def adam(rate: float, weight_decay: float) -> optax.GradientTransformation:
        decay = optax.cosine_decay_schedule(rate, schedule.steps, 0 if settings.cosine_decay else 1)
        return optax.adamw(decay, weight_decay=weight_decay)

    groups = {
        "head": adam(settings.head_learning_rate, 0),
        "body": adam(settings.learning_rate, settings.weight_decay),
    }

    def group_of(params: Any) -> dict[str, str]:
        return {name: "head" if name == "head" else "body" for name in params}

    clip = optax.clip_by_global_norm(settings.clip_norm) if settings.clip_norm else optax.identity()
    return optax.chain(clip, optax.partition(groups, group_of))  # type: ignore[arg-type]


def initial_state(
    model: Model,
    optimizer: optax.GradientTransformation,
    seed: int,
    dimension: int,
    base: np.ndarray,
) -> TrainState:
    """The state before training, on the host."""

    @jax.jit
    def build(seed: Array, base: Array) -> TrainState:
        words = Words(jnp.zeros((1, dimension)), jnp.zeros((1, 4), int), jnp.zeros(1, int))
        key = jax.random.key(seed, impl="philox4x32")  # Compiles in half the default's time.
        params, model_state = model.init(key, words, base)
        return TrainState(jnp.zeros((), int), params, model_state, optimizer.init(params))

    return to_host(build(np.int32(seed), base.astype(np.float32)))


def state_of(
    params: Params, model_state: State, optimizer: optax.GradientTransformation
) -> TrainState:
    """The state before training, given the first parameters."""
    first: Any = np.int32(0)
    return TrainState(first, params, model_state, to_host(jax.jit(optimizer.init)(params)))


def with_params(
    state: TrainState, params: Params, optimizer: optax.GradientTransformation
) -> TrainState:
    """The state before training, with other first parameters, which may have other shapes."""
    if jax.tree.map(np.shape, params) == jax.tree.map(np.shape, state.params):
        return state._replace(params=params)
    return state_of(params, state.model_state, optimizer)


def make_train_steps(
    model: Objective, optimizer: optax.GradientTransformation, precision: str | None
) -> Callable:
    """Returns `(state, table, seed, dispatch, requests) -> state, metrics`, which runs the steps.

    `requests` are numbers that the host wants every process to learn at the same step. Their
    maximum over devices comes back among the metrics, at no cost in synchronisation.
    """
    precision = devices.precision(precision)

    def steps(
        state: TrainState, table: Array, seed: Array, dispatch: Dispatch, requests: Array
    ) -> tuple:
        key = jax.random.fold_in(jax.random.key(seed), 1)
        step = functools.partial(_step, model, optimizer, table, key)
        with jax.default_matmul_precision(ALGORITHMS[precision]):
            state, metrics = jax.lax.scan(step, state, dispatch)
        sums = jax.tree.map(jnp.sum, metrics)
        return state, {**sums, "requests": jax.lax.pmax(requests, AXIS)}

    return jax.pmap(steps, AXIS, in_axes=(None, None, None, 0, 0), out_axes=None, donate_argnums=0)


def _step(
    model: Objective,
    optimizer: optax.GradientTransformation,
    table: Float[Array, "vocabulary dimension"],
    key: PRNGKeyArray,
    state: TrainState,
    inputs: Any,  # One step of a Dispatch, on the device.
) -> tuple[TrainState, Metrics]:
    # Keys come from step and example, never from the device.
    step_key = jax.random.fold_in(key, state.step)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, inputs.examples)
    batch = Batch(Words(table, inputs.ids, inputs.lengths), inputs.targets, inputs.weights)
    loss_and_gradients = jax.value_and_grad(model.loss, has_aux=True)
    local = loss_and_gradients(state.params, state.model_state, batch, keys, state.step)
    (loss, (model_state, metrics)), gradients = jax.lax.pmean(local, AXIS)
    updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, state.params)
    params: Any = optax.apply_updates(state.params, updates)
    next_state = TrainState(state.step + 1, params, model_state, optimizer_state)
    return next_state, {**metrics, "loss": loss}


def compile_steps(
    steps: Any, state: TrainState, table: Array, seed: Array, batches: Batches
) -> dict[int, Callable]:
    """An executable for each batch width, compiled side by side, as XLA uses just one core."""
    if jax.process_count() > 1:  # Only a call of the pmap itself joins the processes' shares.
        return {bucket.width: steps for bucket in batches.buckets}
    requests = np.zeros((jax.local_device_count(), 2), np.int32)
    with ThreadPoolExecutor() as pool:
        pending = {
            dispatch.ids.shape[-1]: pool.submit(
                steps.lower(state, table, seed, local_share(dispatch), requests).compile
            )
            for dispatch in batches.samples(jax.device_count())
        }
    return {width: executable.result() for width, executable in pending.items()}


def device_dispatches(batches: Batches, epoch: int, skip: int = 0) -> Iterator[Dispatch]:
    return map(local_share, batches.epoch(epoch, jax.device_count(), skip))


def local_share(dispatch: Dispatch) -> Dispatch:
    """This process's part of each global batch, with the local devices as the first axis."""

    def share(part: np.ndarray) -> np.ndarray:
        devices_shape = jax.process_count(), jax.local_device_count()
        by_device = part.reshape(len(part), *devices_shape, -1, *part.shape[2:])
        return np.ascontiguousarray(by_device[:, jax.process_index()].swapaxes(0, 1))

    return Dispatch(*map(share, dispatch))


def replicate(tree: Any) -> Any:
    """A copy on each local device, laid out as pmap needs for donation."""
    mesh = jax.sharding.Mesh(jax.local_devices(), (AXIS,))
    return jax.device_put(tree, jax.NamedSharding(mesh, jax.P()), may_alias=False)


def to_host(tree: Any) -> Any:
    """A NumPy copy, which outlives the donation of the original."""
    return jax.tree.map(lambda leaf: np.array(leaf.addressable_data(0)), tree)
