"""The smallest set of concepts whose flipping changes the predicted label."""

import numpy as np
from jaxtyping import Bool, Float, Shaped

from educe_jax.tasks import Logits, PerLabel

# Or amounts. Switching a concept off takes its amount away, and switching it on adds 1.
Presence = Shaped[np.ndarray, "examples concepts"]
Weights = Float[np.ndarray, "concepts labels"]
Flips = list[list[int] | None]  # None where no set of flips would do.


def flips_of_class(logits: Logits, present: Presence, weights: Weights) -> Flips:
    """Flips that let a rival overtake the predicted class. A tie goes to the earlier class."""
    predicted = logits.argmax(1)
    lead = logits.max(1, keepdims=True) - logits
    gain = weights.T - weights.T[predicted, None]
    return _fewest(lead, gain, present, wins_ties=np.arange(logits.shape[1]) < predicted[:, None])


def flips_of_labels(
    logits: Logits, present: Presence, weights: Weights, thresholds: PerLabel
) -> Flips:
    """Flips that take any one label across its threshold."""
    applies = logits > thresholds
    gain = np.where(applies, -1, 1)[..., None] * weights.T
    return _fewest(np.abs(logits - thresholds), gain, present, wins_ties=applies)


def _fewest(
    distance: Float[np.ndarray, "examples goals"],
    gain: Float[np.ndarray, "examples goals concepts"],
    present: Presence,
    wins_ties: Bool[np.ndarray, "examples goals"],
) -> Flips:
    """`gain` is from switching a concept on. Logits are linear, so greedy is optimal."""
    gain = gain * np.where(present, -1.0 * present, 1)[:, None]
    order = np.argsort(-gain, axis=2, kind="stable")
    surplus = np.take_along_axis(gain, order, axis=2).cumsum(2) - distance[..., None]
    reached = (surplus > 0) | (surplus == 0) & wins_ties[..., None]
    impossible = present.shape[1] + 1
    needed = np.where(reached.any(2), reached.argmax(2) + 1, impossible)
    nearest = order[np.arange(len(order)), needed.argmin(1)].tolist()
    return [
        sorted(concepts[:count]) if count < impossible else None
        for concepts, count in zip(nearest, needed.min(1).tolist(), strict=True)
    ]
