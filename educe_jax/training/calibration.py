"""Makes probabilities honest, by a map of the logits that changes no prediction."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from educe_jax.tasks import Logits, PerLabel, Targets, Task

_FACTORS = (0.01, 100.0)


class Calibration(NamedTuple):
    """Linear, so that the base and the contributions still add up to the logits."""

    factor: float  # One over the temperature of Guo et al. (2017).
    shift: PerLabel  # Zero where labels compete, since there it would change predictions.

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        return self.factor * logits + self.shift


def fit(task: Task, logits: Logits, targets: Targets) -> Calibration:
    """Minimises the cross-entropy on held-out rows.

    The targets are smoothed by Laplace's rule, so that n right answers out of n earn a
    confidence of about (n + 1) / (n + 2) and not of 1. Each shift has a standard normal prior.
    """
    rows, labels = logits.shape
    others = (1 - targets) / (max(labels - 1, 1) if task.is_exclusive else 1)
    smoothed = (targets * (rows + 1.0) + others) / (rows + 2)

    def unpacked(flat: np.ndarray) -> Calibration:
        return Calibration(float(flat[0]), flat[1:] * task.has_thresholds)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        calibration = unpacked(flat)
        scaled, shift = calibration(logits), calibration.shift
        total = special.logsumexp(scaled, 1) if task.is_exclusive else np.logaddexp(0, scaled)
        excess = task.link(scaled) - smoothed
        gradient = np.r_[(excess * logits).sum(), excess.sum(0) * task.has_thresholds + shift]
        return total.sum() - (smoothed * scaled).sum() + shift @ shift / 2, gradient

    start, bounds = np.r_[1, np.zeros(labels)], [_FACTORS, *[(None, None)] * labels]
    return unpacked(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
