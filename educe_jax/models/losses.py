"""The loss of each task, for training. `educe_jax.tasks` has the rest, which needs no JAX."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from educe_jax.tasks import Task


def task_loss(
    task: Task, logits: Float[Array, "*rows labels"], target: Float[Array, " labels"]
) -> Array:
    """One example's loss, for each row of logits.

    classes: -log softmax(logits)_label = logsumexp(logits) - logits . target
    several labels: sum log(1 + exp(logits)) - logits . target, the binary cross-entropy
    values: the mean squared error, after a sigmoid if they are bounded
    """
    if not task.has_labels:
        values = jax.nn.sigmoid(logits) if task.is_bounded else logits
        return jnp.mean((values - target) ** 2, axis=-1)
    # In this form the normaliser is computed once for logits that examples share.
    if task.is_exclusive:
        normaliser = jax.nn.logsumexp(logits, axis=-1)
    else:
        normaliser = jax.nn.softplus(logits).sum(-1)
    return normaliser - jnp.matmul(logits, target, precision="highest")


def task_losses(
    task: Task, logits: Float[Array, "batch *rows labels"], targets: Float[Array, "batch labels"]
) -> Float[Array, "batch *rows"]:
    return jax.vmap(lambda row, target: task_loss(task, row, target))(logits, targets)
