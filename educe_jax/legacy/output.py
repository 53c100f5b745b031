"""Fits the output layer to the concepts that a gate finds, on the host."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, sparse

from educe_jax.models.decisions import Params
from educe_jax.tasks import Logits, Targets, Task

_RIDGE = 0.1
_LONE_TEXTS = 3.0
_ITERATIONS = 25


class Texts(NamedTuple):
    """Labelled texts, with the targets in the network's units."""

    lengths: Int[np.ndarray, " texts"]
    targets: Targets
    weights: Float[np.ndarray, " texts"]


def presence(
    concept_of: Int[np.ndarray, " sentences"], texts: Texts, count: int
) -> sparse.csr_array:
    text_of, sent = np.repeat(np.arange(len(texts.lengths)), texts.lengths), concept_of >= 0
    places = text_of[sent], concept_of[sent]
    return (sparse.csr_array((np.ones(sent.sum()), places), (len(texts.lengths), count)) > 0) * 1.0


def logits(head: Params, present: sparse.csr_array) -> Logits:
    return head["base"] + present @ head["output"]


def fit(task: Task, present: sparse.csr_array, texts: Texts, expected: Targets) -> Params:
    """Minimises the task's convex loss, with a ridge penalty that grows with the concepts a text.

    For labels, each concept also stands alone in a few made-up texts, whose targets are the
    `expected` ones of its sentences. That steadies the weights of a concept that is rare.
    """
    count, labels = expected.shape
    ridge = _RIDGE * max(present.sum() / present.shape[0], 1) ** 1.5
    rows = sparse.vstack([present, sparse.eye_array(count)], "csr")
    targets = np.vstack([texts.targets, expected])
    weights = np.r_[texts.weights, np.full(count, _LONE_TEXTS * task.has_labels)]
    # In these units, common and rare concepts converge alike.
    units = (np.r_[weights.sum(), rows.T @ weights] + ridge)[:, None] ** -0.5

    def head_of(flat: np.ndarray) -> Params:
        matrix = flat.reshape(-1, labels) * units
        return {"base": matrix[0], "output": matrix[1:]}

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        head = head_of(flat)
        found, output = logits(head, rows), head["output"]
        errors = weights[:, None] * (task.link(found) - targets)
        gradient = units * np.vstack([errors.sum(0), rows.T @ errors + ridge * output])
        total = weights @ task.convex_losses(found, targets) + ridge / 2 * (output**2).sum()
        return total, gradient.ravel()

    start = np.vstack([task.prior(texts.targets), np.zeros_like(expected)]) / units
    options = {"maxiter": _ITERATIONS}
    best = optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return {name: value.astype(np.float32) for name, value in head_of(best.x).items()}


def worth(task: Task, head: Params, present: sparse.csr_array, texts: Texts) -> np.ndarray:
    """How much the training loss would rise without each concept, in nats."""
    found, by_concept = logits(head, present), present.tocsc()
    losses = task.convex_losses(found, texts.targets)
    rises = []
    for concept, rows in enumerate(np.split(by_concept.indices, by_concept.indptr[1:-1])):
        without = task.convex_losses(found[rows] - head["output"][concept], texts.targets[rows])
        rises.append(texts.weights[rows] @ (without - losses[rows]))
    # A squared error is a likelihood once it is divided by the variance that is left.
    variance = 1 if task.has_labels else np.mean((task.link(found) - texts.targets) ** 2)
    slope = np.mean(texts.targets * (1 - texts.targets)) if task.is_bounded else 1
    return np.array(rises) * slope / max(variance, 1e-9)
