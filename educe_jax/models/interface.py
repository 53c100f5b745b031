"""What a model receives and returns. The training loop and the report know nothing else of it."""

import dataclasses
from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from educe_jax.runtime.decisions import Decision, Params

State = dict[str, Array]
Metrics = dict[str, Array]
Scalar = Float[Array, ""]

AXIS = "devices"  # The name of the pmap axis under which a loss runs.


class Words(NamedTuple):
    """A padded batch of texts. For photos, a "word" is a region and its vector the features."""

    table: Float[Array, "vocabulary dimension"]  # Frozen. Row 0 is zero and pads.
    ids: Int[Array, "batch words"]
    lengths: Int[Array, " batch"]
    gates: Float[Array, "batch words"] | None = None  # Scale the vectors.

    @property
    def mask(self) -> Bool[Array, "batch words"]:
        return jnp.arange(self.ids.shape[1]) < self.lengths[:, None]


class Batch(NamedTuple):
    words: Words
    targets: Float[Array, "batch labels"]
    weights: Float[Array, " batch"]  # Zero for the rows that only fill the batch.

    def mean(self, values: Float[Array, "batch ..."]) -> Float[Array, "..."]:
        """Linear in the examples, so that its mean over devices is the global batch's."""
        return jnp.mean(jnp.moveaxis(values, 0, -1) * self.weights, axis=-1)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Turns a step number into a position in the run."""

    steps_per_epoch: int = 1
    epochs: int = 1

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * self.epochs

    def ramp(self, step: Int[Array, ""], start: float, length: float) -> Scalar:
        """0 until `start` of the run has passed, rising to 1 over the next `length`."""
        passed = step + 1 - start * self.steps
        return jnp.clip(passed / max(length * self.steps, 1), 0, 1)


class Objective(Protocol):
    """What the training loop needs. Parameters under "head" learn faster."""

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Int[Array, ""]
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        """Takes one key per example. Every result is then averaged over the devices."""

    @property
    def settled_after(self) -> float:
        """The share of training before which no epoch may be kept."""


class Model(Objective, Protocol):
    """Hashable and stateless; its methods are pure.

    One with concepts also has `keep_concepts(params, kept)`, and its logits are
    `params["head"]["base"] + present @ params["head"]["output"]`.
    """

    def init(
        self, key: PRNGKeyArray, words: Words, base: Float[Array, " labels"]
    ) -> tuple[Params, State]:
        """New parameters, with the output bias at `base`, and what changes without a gradient."""

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        """Predicts. Uses the keys only if the settings ask for sampling."""

    def validation_score(self, task_score: float, decision: Decision) -> float:
        """The criterion for keeping an epoch's parameters. Higher is better."""
