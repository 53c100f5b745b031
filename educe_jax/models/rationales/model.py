"""The rationale models as the training loop sees them."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.models import sampling
from educe_jax.models.interface import Batch, Metrics, Scalar, Schedule, State, Words
from educe_jax.models.losses import task_losses
from educe_jax.models.rationales import generators, masks
from educe_jax.models.rationales.generators import Dependence
from educe_jax.models.rationales.hardkuma import HardKuma
from educe_jax.models.rationales.network import Network
from educe_jax.models.rationales.penalties import Penalties
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.tasks import Task

Gates = Float[Array, "batch samples words"]
Scores = Float[Array, "batch words scores"]
PerSample = Float[Array, "batch samples"]

_BY_TEXT = Dependence(0, None, None, None, None)  # type: ignore[arg-type]


class Draw(NamedTuple):
    gates: Gates
    selected: Gates  # What the penalties count: the selection, or each word's probability.
    log_prob: PerSample | None = None  # Only where the gradient needs the score function.


@dataclasses.dataclass(frozen=True)
class Rationale:
    """Lei et al.'s model. Implements `interface.Model`."""

    config: RationaleConfig
    task: Task
    labels: int
    schedule: Schedule = Schedule()

    def init(
        self, key: PRNGKeyArray, words: Words, base: Float[Array, " labels"]
    ) -> tuple[Params, State]:
        params = dict(Network(self.config, self.labels).init(key, words)["params"])
        if self.labels:
            params["output"]["bias"] = base
        if self.config.has_threshold:
            params["threshold"] = jnp.zeros(())  # No gradient moves it: see `word_logits`.
        return params, Penalties(self.config).init()

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Int[Array, ""]
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        config, words = self.config, self.selected_from(batch)
        penalties = Penalties(config)
        generator_keys, predictor_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
        draw = self._sample(params, words, generator_keys, step)
        predictor_loss, task_loss = self.task_losses(params, batch, draw.gates, predictor_keys)
        counts = _counts(draw.selected, words)
        penalty = penalties(state, counts, words.lengths[:, None])
        cost = task_loss + penalty
        loss = predictor_loss + penalty.mean(1)
        if draw.log_prob is not None:
            loss += jax.vmap(self._reinforce, (0, 0, None))(cost, draw.log_prob, state["cost"])
        strength = self.schedule.ramp(step, config.warmup, config.ramp)
        state = penalties.update(
            state, batch, task_loss.mean(1), cost.mean(1), counts.mean(1), words.lengths, strength
        )
        rates = batch.mean(counts.mean(1) / jnp.maximum(words.lengths, 1)[:, None])
        return batch.mean(loss), (
            state,
            {"selected_fraction": rates[0], "transition_rate": rates[1]},
        )

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        if self.config.selection_rate == 1:
            gates = words.mask.astype(jnp.float32)
        else:
            gates = self.choose(*self._test_scores(params, words), words)
        logits = self.apply(params, "predict", words, gates[:, None])[:, 0]
        penalty = Penalties(self.config).raw(_counts((gates > 0).astype(jnp.float32), words))
        return Decision(logits, gates > 0, penalty=penalty)

    def word_logits(self, params: Params, words: Words) -> Float[Array, "batch words"]:
        """With a rate over the set, `threshold` puts that share of the validation words' over 0."""
        return self._greedy_logits(*self._test_scores(params, words))

    def validation_score(self, task_score: float, decision: Decision) -> float:
        """Minus the cost. At a given selection rate, only the task's share of it counts."""
        assert decision.penalty is not None
        return task_score - float(decision.penalty.mean())

    @property
    def settled_after(self) -> float:
        return (
            0.0
            if self.config.selection_rate in (None, 1)
            else self.config.warmup + self.config.ramp
        )

    def apply(self, params: Params, method: str, *arguments: Any) -> Any:
        return Network(self.config, self.labels).apply(
            {"params": params}, *arguments, method=method
        )

    def selected_from(self, batch: Batch) -> Words:
        return batch.words

    def task_losses(
        self, params: Params, batch: Batch, gates: Gates, keys: PRNGKeyArray
    ) -> tuple[Float[Array, " batch"], PerSample]:
        """What the predictor minimises, and the loss of each selection for the generator's cost."""
        losses = task_losses(
            self.task, self.apply(params, "predict", batch.words, gates, keys), batch.targets
        )
        return losses.mean(1), losses

    def draw(
        self, scores: Scores, dependence: Dependence | None, words: Words, uniform: Gates
    ) -> Draw:
        noise = jax.scipy.special.logit(uniform)
        logits, mask = self._choice_logits(scores, dependence, noise), words.mask[:, None]
        z = (logits > noise) & mask
        return Draw(
            z.astype(jnp.float32), z.astype(jnp.float32), generators.log_prob(logits, z, mask)
        )

    def choose(
        self, scores: Scores, dependence: Dependence | None, words: Words
    ) -> Float[Array, "batch words"]:
        """The gates at test time."""
        return self._best_words(self._greedy_logits(scores, dependence), words).astype(jnp.float32)

    def _test_scores(self, params: Params, words: Words) -> tuple[Scores, Dependence | None]:
        scores, dependence = self.apply(params, "generate", words)
        if self.config.has_threshold:  # Not the batch's shift: a text's company must have no say.
            return scores.at[..., 0].add(-params["threshold"]), dependence
        return self._shifted_to_rate(scores, words), dependence

    def _greedy_logits(self, scores: Scores, dependence: Dependence | None) -> Array:
        return self._choice_logits(scores, dependence, jnp.zeros_like(scores.mT))[:, 0]

    def _sample(self, params: Params, words: Words, keys: PRNGKeyArray, step: Array) -> Draw:
        config = self.config
        if config.selection_rate == 1:
            return Draw(*[words.mask[:, None].astype(jnp.float32)] * 2)
        dropout_keys, draw_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
        scores, dependence = self.apply(params, "generate", words, dropout_keys)
        # Selections start out random. Otherwise the generator settles on words before the
        # predictor knows which are telling, and neither ever learns better.
        say = self.schedule.ramp(step, config.warmup / 2, config.warmup / 2)
        dependence = dependence and dependence._replace(output=say * dependence.output)
        shape = words.ids.shape[1], config.samples
        noise = jax.vmap(lambda key: sampling.uniform(key, *shape).T)(draw_keys)
        return self.draw(self._shifted_to_rate(say * scores, words), dependence, words, noise)

    def _shifted_to_rate(self, scores: Scores, words: Words) -> Scores:
        """Each word's first score is the logit of its selection."""
        if (rate := self.config.selection_rate) is None:
            return scores
        if self.config.rate_over == "set":
            logits = masks.shift_batch_to_rate(scores[..., 0], words.mask, rate)
        else:
            logits = jax.vmap(masks.shift_to_rate, (0, 0, None))(scores[..., 0], words.mask, rate)
        return scores.at[..., 0].set(logits)

    def _best_words(self, logits: Float[Array, "batch words"], words: Words) -> Array:
        rate = self.config.selection_rate
        if rate is None or self.config.rate_over == "set":
            return (logits > 0) & words.mask
        return jax.vmap(masks.top_fraction, (0, 0, None))(logits, words.mask, rate)

    def _choice_logits(self, scores: Scores, dependence: Dependence | None, noise: Gates) -> Gates:
        pull = 0.0 if self.config.selection_rate is None else generators.BUDGET_PULL
        of_text = jax.vmap(generators.choice_logits, (None, None, 0, None))
        of_batch = jax.vmap(of_text, (0, dependence and _BY_TEXT, 0, None))
        return of_batch(scores[..., 0], dependence, noise, pull)

    def _reinforce(self, cost: Array, log_prob: Array, running_mean: Scalar) -> Scalar:
        baselines = {
            "none": jnp.zeros(()),
            "running_mean": running_mean,
            "leave_one_out": sampling.leave_one_out(cost, running_mean),
        }
        return sampling.reinforce(cost, log_prob, baselines[self.config.cost_baseline])


class HardKumaRationale(Rationale):
    """Bastings et al.'s model: gates that are differentiable, yet often exactly 0 or 1."""

    def draw(
        self, scores: Scores, dependence: Dependence | None, words: Words, uniform: Gates
    ) -> Draw:
        gates, mask = self._gates(scores[:, None]), words.mask[:, None]
        return Draw(gates.sample(uniform) * mask, (1 - gates.prob_zero()) * mask)

    def choose(
        self, scores: Scores, dependence: Dependence | None, words: Words
    ) -> Float[Array, "batch words"]:
        gates = self._gates(scores)
        if self.config.selection_rate is None:
            return gates.likeliest() * words.mask
        # To meet the rate, some gates must open whose likeliest value is 0.
        return self._best_words(scores[..., 0], words) * gates.open_median()

    def _gates(self, scores: Float[Array, "... 2"]) -> HardKuma:
        if self.config.selection_rate is None:
            return HardKuma.from_scores(scores)
        return HardKuma.opening_with(jax.nn.sigmoid(scores[..., 0]), scores[..., 1])


def _counts(selected: Float[Array, "batch ... words"], words: Words) -> Float[Array, "batch ... 2"]:
    return jnp.stack([selected.sum(-1), jax.vmap(masks.transitions)(selected, words.mask)], axis=-1)
