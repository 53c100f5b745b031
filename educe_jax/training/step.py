"""The one training step, under pmap, for one device or many."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.data.batches import Batches, Dispatch, padded_size
from educe_jax.interface import Batch, Metrics, Model, Params, Schedule, State, Words
from educe_jax.settings import Settings

AXIS = "devices"
_DOT_ALGORITHMS = {"float32": "highest", "bfloat16": "BF16_BF16_F32"}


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
    return optax.chain(
        optax.clip_by_global_norm(settings.clip_norm) if settings.clip_norm else optax.identity(),
        optax.partition(
            groups, lambda params: {n: "head" if n == "head" else "body" for n in params}
        ),  # type: ignore[arg-type]
    )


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
        params, model_state = model.init(jax.random.key(seed), words, base)
        return TrainState(jnp.zeros((), int), params, model_state, optimizer.init(params))

    return to_host(build(np.int32(seed), base.astype(np.float32)))


def make_train_steps(
    model: Model, optimizer: optax.GradientTransformation, precision: str | None
) -> Callable:
    """Returns `(state, table, seed, dispatch, requests) -> state, metrics`, which runs the steps.

    `requests` are numbers that the host wants every process to learn at the same step. Their
    maximum over devices comes back among the metrics, at no cost in synchronisation.
    """
    precision = precision or ("float32" if jax.default_backend() == "cpu" else "bfloat16")

    def steps(
        state: TrainState, table: Array, seed: Array, dispatch: Dispatch, requests: Array
    ) -> tuple:
        step = functools.partial(
            _step, model, optimizer, table, jax.random.fold_in(jax.random.key(seed), 1)
        )
        with jax.default_matmul_precision(_DOT_ALGORITHMS[precision]):
            state, metrics = jax.lax.scan(step, state, dispatch)
        sums = jax.tree.map(jnp.sum, metrics)
        return state, {**sums, "requests": jax.lax.pmax(requests, AXIS)}

    return jax.pmap(steps, AXIS, in_axes=(None, None, None, 0, 0), out_axes=None, donate_argnums=0)


def _step(
    model: Model,
    optimizer: optax.GradientTransformation,
    table: Float[Array, "vocabulary dimension"],
    key: PRNGKeyArray,
    state: TrainState,
    inputs: Dispatch,
) -> tuple[TrainState, Metrics]:
    # Keys come from step and example, never from the device.
    keys = jax.vmap(jax.random.fold_in, (None, 0))(
        jax.random.fold_in(key, state.step), inputs.examples
    )
    batch = Batch(Words(table, inputs.ids, inputs.lengths), inputs.targets, inputs.weights)
    local = jax.value_and_grad(model.loss, has_aux=True)(
        state.params, state.model_state, batch, keys, state.step
    )
    (loss, (model_state, metrics)), gradients = jax.lax.pmean(local, AXIS)
    updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, state.params)
    params: Any = optax.apply_updates(state.params, updates)
    return TrainState(state.step + 1, params, model_state, optimizer_state), {
        **metrics,
        "loss": loss,
    }


def device_dispatches(batches: Batches, epoch: int, skip: int = 0) -> Iterator[Dispatch]:
    """This process's share of each global batch, with the local devices as the first axis."""
    share = padded_size(batches.batch_size, jax.device_count()) // jax.process_count()
    own = slice(share * jax.process_index(), share * (jax.process_index() + 1))
    for dispatch in batches.epoch(epoch, jax.device_count(), own, skip):
        yield Dispatch(
            *(np.stack(np.split(part, jax.local_device_count(), axis=1)) for part in dispatch)
        )


def replicate(tree: Any) -> Any:
    """A copy on each local device, laid out as pmap needs for donation."""
    mesh = jax.sharding.Mesh(jax.local_devices(), (AXIS,))
    return jax.device_put(tree, jax.NamedSharding(mesh, jax.P()), may_alias=False)


def to_host(tree: Any) -> Any:
    """A NumPy copy, which outlives the donation of the original."""
    return jax.tree.map(lambda leaf: np.array(leaf.addressable_data(0)), tree)
