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
    """`gain` is from switching a concept on."""
    gain = gain * np.where(present, -1.0 * present, 1)[:, None]
    # One flip is nearly always enough, and finding it needs no sorting.
    is_enough = _reaches(gain.max(2) - distance, wins_ties)
    best = gain[np.arange(len(gain)), is_enough.argmax(1)].argmax(1)
    flips: Flips = [[concept] for concept in best.tolist()]
    rest = np.flatnonzero(~is_enough.any(1))
    for row, found in zip(rest, _greedy(distance[rest], gain[rest], wins_ties[rest]), strict=True):
        flips[row] = found
    return flips


def _greedy(distance: np.ndarray, gain: np.ndarray, wins_ties: np.ndarray) -> Flips:
    """Logits are linear, so taking the largest gains first is optimal."""
    order = np.argsort(-gain, axis=2, kind="stable")
    surplus = np.take_along_axis(gain, order, axis=2).cumsum(2) - distance[..., None]
    reached = _reaches(surplus, wins_ties[..., None])
    impossible = gain.shape[2] + 1
    needed = np.where(reached.any(2), reached.argmax(2) + 1, impossible)
    nearest = order[np.arange(len(order)), needed.argmin(1)].tolist()
    return [
        sorted(concepts[:count]) if count < impossible else None
        for concepts, count in zip(nearest, needed.min(1).tolist(), strict=True)
    ]


def _reaches(surplus: np.ndarray, wins_ties: np.ndarray) -> np.ndarray:
    return (surplus > 0) | (surplus == 0) & wins_ties
