"""The prototype model as the training loop sees it."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.legacy import gate
from educe_jax.models.concepts.network import output_logits
from educe_jax.models.interface import Batch, Metrics, Scalar, Schedule, State, Words
from educe_jax.models.losses import task_loss
from educe_jax.models.sampling import gradient_only
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.tasks import Task

_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.05, 0.02
_RUNNING_MEAN_RATE = 0.05
_PULL = 2.5  # At a topic weight of 1.


@dataclasses.dataclass(frozen=True)
class Prototypes:
    """Implements `interface.Model`. A batch's "words" are sentences.

    In training, each concept owns one prototype. Once merged it owns several. A prototype for
    pleasantries has no owner, nor has one whose concept was dropped: their sentences go to no
    concept, and not to the next best.
    """

    concepts: int
    seeded: int
    topic_weight: float
    task: Task
    labels: int
    schedule: Schedule = Schedule()
    settled_after = 0.0

    def init(
        self, key: PRNGKeyArray, words: Words, base: Float[Array, " labels"]
    ) -> tuple[Params, State]:
        """A stand-in: the real ones come from a checkpoint."""
        network = gate.Gate(self.task, self.concepts, self.labels)
        output = jnp.zeros((self.concepts, self.labels))
        head = {"output": output, "base": base, "owners": jnp.eye(self.concepts)}
        params = {"gate": network.init(key, words.table)["params"], "head": head}
        return params, {"loss": jnp.zeros(()), "cosine": jnp.zeros(())}

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Int[Array, ""]
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        """loss(base + z W) - pull x mean loss x sum_k r_k (cos_k - mean cos).

        z is a draw of the presences, with the gradient of their chances q. The second term, a
        mean over the text's sentences, keeps each prototype amid its sentences, where it can be
        named. The two means are running ones, so that one weight suits every task.
        """
        scores, cosines = self._scores(self._freeze(params), batch.words)
        cooled = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (step / self.schedule.steps)
        of_text = functools.partial(self._text_loss, params["head"], _FIRST_TEMPERATURE * cooled)
        losses, shares = jax.vmap(of_text)(keys, scores, batch.words.ids > 0, batch.targets)
        weights = shares / jnp.maximum(batch.words.lengths, 1)[:, None, None]
        fit = batch.mean((weights * (cosines - state["cosine"])).sum((1, 2)))
        rate = jnp.maximum(_RUNNING_MEAN_RATE, 1 / (step + 1))
        new_state = {
            "loss": state["loss"] + rate * batch.mean(losses - state["loss"]),
            "cosine": state["cosine"] + rate * fit,
        }
        objective = batch.mean(losses) - _PULL * self.topic_weight * state["loss"] * fit
        return objective, (new_state, {"topic_cosine": new_state["cosine"]})

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        choose = functools.partial(gate.choose, owners=params["head"]["owners"])
        scores, cosines = self._scores(params, words)
        concepts, selected = jax.vmap(choose)(scores, cosines, words.ids > 0)
        logits = output_logits(params["head"], concepts.present.astype(jnp.float32))
        return Decision(logits, selected, concepts)

    def validation_score(self, task_score: float, decision: Decision) -> float:
        return task_score

    def keep_concepts(self, params: Params, kept: list[int]) -> Params:
        head = params["head"]
        head = {**head, "output": head["output"][kept], "owners": head["owners"][:, kept]}
        return {**params, "head": head}

    def _text_loss(
        self,
        head: Params,
        temperature: Scalar,
        key: PRNGKeyArray,
        scores: Float[Array, "sentences prototypes"],
        readable: gate.Readable,
        target: Float[Array, " labels"],
    ) -> tuple[Scalar, Float[Array, "sentences prototypes"]]:
        shares = gate.shares(scores, readable, temperature)
        drawn = gate.draw(shares, jax.random.uniform(key, readable.shape))
        z = drawn + gradient_only(gate.noisy_or(shares))
        owners = jax.lax.stop_gradient(head["owners"])
        return task_loss(self.task, output_logits(head, z @ owners), target), shares * owners.sum(1)

    def _scores(self, params: Params, words: Words) -> Any:
        network = gate.Gate(self.task, len(params["gate"]["bias"]), self.labels)
        return network.apply({"params": params["gate"]}, words.table[words.ids].astype("float32"))

    def _freeze(self, params: Params) -> Params:
        """Seeded concepts come first, and keep the meaning that they were given."""
        seeded = self.seeded
        fixed = {
            name: jnp.concatenate([jax.lax.stop_gradient(value[:seeded]), value[seeded:]])
            for name, value in params["gate"].items()
        }
        return {**params, "gate": fixed}
