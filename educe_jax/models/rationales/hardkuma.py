"""The HardKuma distribution: a Kumaraswamy stretched to (-0.1, 1.1) and clipped to [0, 1]."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Values = Float[Array, "..."]

_LOW, _SPAN = -0.1, 1.2
_TINY = 1e-6
_LEAST_SHAPE = 1e-4
_LEAST_B = 0.4  # Below it, the a for a rarely open gate underflows.


class HardKuma(NamedTuple):
    a: Values
    b: Values

    @classmethod
    def from_scores(cls, scores: Float[Array, "... 2"]) -> "HardKuma":
        shapes = jax.nn.softplus(scores) + _LEAST_SHAPE
        return cls(shapes[..., 0], shapes[..., 1])

    @classmethod
    def opening_with(cls, probability: Values, score: Values) -> "HardKuma":
        """The one whose gate is above 0 with this probability, and whose b comes from `score`."""
        b = _LEAST_B + jax.nn.softplus(score)
        power = jnp.clip(probability, 1e-3, 1 - 1e-4) ** (1 / b)
        return cls(jnp.log1p(-power) / jnp.log(-_LOW / _SPAN), b)

    def sample(self, uniform: Values) -> Values:
        """Differentiable in a and b: k = (1 - (1 - v)^(1/b))^(1/a)."""
        inner = -jnp.expm1(jnp.log1p(-jnp.clip(uniform, _TINY, 1 - _TINY)) / self.b)
        return jnp.clip(_LOW + _SPAN * jnp.exp(jnp.log(inner) / self.a), 0, 1)

    def prob_zero(self) -> Values:
        """P(gate = 0) = F(0.1 / 1.2), where F(k) = 1 - (1 - k^a)^b."""
        return 1 - self._survival(-_LOW / _SPAN)

    def prob_one(self) -> Values:
        """P(gate = 1) = 1 - F(1.1 / 1.2)."""
        return self._survival((1 - _LOW) / _SPAN)

    def likeliest(self) -> Values:
        """0, 1, or the stretched mean if a value in between is likelier than either."""
        zero, one = self.prob_zero(), self.prob_one()
        between = 1 - zero - one
        mean = self.b * jnp.exp(jax.scipy.special.betaln(1 + 1 / self.a, self.b))
        gate = jnp.where(one > between, 1, jnp.clip(_LOW + _SPAN * mean, _TINY, 1))
        return jnp.where(zero > jnp.maximum(one, between), 0, gate)

    def open_median(self) -> Values:
        """The median of the gate given that it is open, and so above 0."""
        return jnp.maximum(self.sample((1 + self.prob_zero()) / 2), _TINY)

    def _survival(self, k: float) -> Values:
        """1 - F(k) = (1 - k^a)^b."""
        return jnp.exp(self.b * jnp.log(-jnp.expm1(self.a * jnp.log(k))))
