"""EDUCE as the training loop sees it: the objective's weights over time, and its running state."""

import dataclasses
import functools
from typing import cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from educe_jax.config.models.educe import EduceConfig
from educe_jax.models.concepts import estimators, losses, network
from educe_jax.models.concepts.excerpts import Excerpts, WordScores, excerpts, follow_presence
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Batch, Metrics, Scalar, Schedule, State, Words
from educe_jax.models.losses import task_loss
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.tasks import Task

_RUNNING_MEAN_RATE = 0.05
# Rewards are in units of the running mean loss, so that they suit any task.
_MAX_REWARD = 2.0
_MAX_FREQUENCY = 0.7


@dataclasses.dataclass(frozen=True)
class Educe:
    """Implements `interface.Model`. The first `seeded` concepts keep their alpha."""

    config: EduceConfig
    task: Task
    labels: int
    schedule: Schedule = Schedule()

    @property
    def seeded(self) -> int:
        return len(parse_seeds(self.config.seed_concepts))

    def init(
        self, key: PRNGKeyArray, words: Words, base: Float[Array, " labels"]
    ) -> tuple[Params, State]:
        params = dict(self._network.init(key, words)["params"])
        params["head"]["base"] = base * self.config.intercept
        frequency = jnp.full(self._network.concepts, 0.5)
        return params, {"mean_loss": jnp.zeros(()), "frequency": frequency}

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, step: Int[Array, ""]
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        params = self._freeze(params)
        dropout_keys, draw_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
        scores = self._scores(params, batch.words, dropout_keys)
        of_text = functools.partial(self._text_loss, params["head"], state, step)
        objective, bonus, q = jax.vmap(of_text)(
            draw_keys, scores, batch.words.lengths, batch.targets
        )
        new_state = {
            "mean_loss": state["mean_loss"]
            + _RUNNING_MEAN_RATE * batch.mean(objective - state["mean_loss"]),
            "frequency": state["frequency"]
            + _RUNNING_MEAN_RATE * batch.mean((q > 0.5) - state["frequency"]),
        }
        return batch.mean(objective - bonus), (
            new_state,
            {"concepts_per_text": batch.mean(q.sum(1))},
        )

    def explain(self, params: Params, words: Words, keys: PRNGKeyArray) -> Decision:
        def of_text(scores: WordScores, length: Array, key: PRNGKeyArray) -> Decision:
            draw_key = key if self.config.sample_at_test else None
            concepts = network.choose_concepts(self._excerpts(scores, length), draw_key)
            logits = network.output_logits(params["head"], concepts.present.astype(jnp.float32))
            return Decision(logits, network.covered_words(concepts, positions), concepts)

        positions = jnp.arange(words.ids.shape[1])
        return jax.vmap(of_text)(self._scores(params, words), words.lengths, keys)

    def validation_score(self, task_score: float, decision: Decision) -> float:
        """Appendix B: accuracy plus the nominal lambda times the concept classifier's accuracy."""
        assert decision.concepts is not None
        recognised = decision.concepts.recognised[decision.concepts.present]
        if self.config.ablation != "none" or not len(recognised):
            return task_score
        return task_score + self.config.concept_weight * float(recognised.mean())

    @property
    def settled_after(self) -> float:
        return self.config.warmup + self.config.ramp

    def keep_concepts(self, params: Params, kept: list[int]) -> Params:
        return network.keep_concepts(params, kept)

    def penalty_scale(self, step: Int[Array, ""]) -> Scalar:
        """The multiple of the nominal lambda at this step: warm-up, ramp, then growth."""
        config = self.config
        growth = (1 + config.growth) ** (step // self.schedule.steps_per_epoch)
        growth = jnp.minimum(growth, config.growth_cap or jnp.inf)
        return growth * self.schedule.ramp(step, config.warmup, config.ramp)

    def _text_loss(
        self,
        head: Params,
        state: State,
        step: Int[Array, ""],
        key: PRNGKeyArray,
        scores: WordScores,
        length: Int[Array, ""],
        target: Float[Array, " labels"],
    ) -> tuple[Scalar, Scalar, losses.PerConcept]:
        """One text's objective, its bonuses, and each concept's probability."""
        config = self.config
        found = self._excerpts(scores, length)
        cost = self.penalty_scale(step) * self._cost(found)

        def output_loss(z: Array) -> Array:
            return task_loss(self.task, network.output_logits(head, z), target)

        arguments = (key, found, cost, output_loss, config.samples)
        if config.estimator == "exact":
            objective, share = estimators.exact(*arguments), 1.0
        else:
            objective = estimators.score_function(
                *arguments, config.reinforce_weight, state["mean_loss"]
            )
            share = config.reinforce_weight  # The excerpts get only r times the true gradient.
        q = losses.presence_probability(found)
        return objective, share * self._bonus(found, q, state, step), q

    def _cost(self, found: Excerpts) -> Array:
        if self.config.ablation == "none":
            return self.config.concept_weight * losses.concept_loss(found)
        l1_weight = self.config.l1_weight if self.config.ablation == "l1" else 0
        return jnp.full_like(found.log_prob, l1_weight)

    def _bonus(self, found: Excerpts, q: losses.PerConcept, state: State, step: Array) -> Scalar:
        config, bonus = self.config, jnp.zeros(())
        if config.excerpt_entropy:
            weight = config.excerpt_entropy * (1 - step / self.schedule.steps)
            bonus += weight * losses.excerpt_entropy(found)
        if config.presence_entropy:
            bonus += config.presence_entropy * losses.presence_entropy(found)
        if config.min_frequency:
            bonus += jnp.sum(self._reward(state) * q)
        return bonus

    def _reward(self, state: State) -> losses.PerConcept:
        """For a concept's presence: above 0 while it is too rare, below while it is too common.

        It is proportional to the miss. A Lagrange multiplier builds up, and then overshoots.
        """
        shortfall = 1 - state["frequency"] / self.config.min_frequency
        excess = state["frequency"] - _MAX_FREQUENCY
        reward = _MAX_REWARD * jnp.maximum(shortfall, 0) - jnp.maximum(excess, 0)
        return state["mean_loss"] * reward

    def _freeze(self, params: Params) -> Params:
        head = dict(params["head"])
        if not self.config.intercept:
            head["base"] = jax.lax.stop_gradient(head["base"])
        if self.seeded:
            seeded = jnp.arange(self._network.concepts) < self.seeded
            head["presence"] = jnp.where(
                seeded, jax.lax.stop_gradient(head["presence"]), head["presence"]
            )
        return {**params, "head": head}

    def _excerpts(self, scores: WordScores, length: Int[Array, ""]) -> Excerpts:
        found = excerpts(scores, length, self.config.min_excerpt, self.config.max_excerpt)
        # An encoder could learn to look away from a seeded concept's phrases.
        return follow_presence(found, self.seeded) if self.seeded else found

    def _scores(self, params: Params, words: Words, keys: PRNGKeyArray | None = None) -> WordScores:
        return cast(WordScores, self._network.apply({"params": params}, words, keys))

    @property
    def _network(self) -> network.Network:
        c = self.config
        return network.Network(c.encoder, c.hidden_size, c.concepts, self.labels, c.dropout)
