"""How far a score can be trusted: its interval, and thresholds that did not see their rows."""

import numpy as np
from jaxtyping import Bool
from scipy import special

from educe_jax.data import splits
from educe_jax.data.copies import Groups
from educe_jax.data.examples import Examples
from educe_jax.evaluation.shares import Z, wilson
from educe_jax.tasks import Logits, Task

_FOLDS, _RESAMPLES = 5, 200


def interval(task: Task, margins: Logits, examples: Examples) -> list[float]:
    """A 95% interval of the task's main score: Wilson's for accuracy, and else the bootstrap's.

    The rows of one group are drawn together, since they are often right or wrong together.
    """
    targets, zeros = examples.targets, np.zeros(examples.targets.shape[1])
    group = splits.numbered(examples.groups) if examples.groups else np.arange(len(targets))
    if task.is_exclusive:
        is_right = margins.argmax(1) == targets.argmax(1)
        return wilson(float(is_right.mean()), _independent_rows(is_right, group))

    def score(rows: np.ndarray) -> float:
        return task.scores(margins[rows], targets[rows], zeros)[task.main_score]

    rng, every = np.random.default_rng(0), np.arange(len(targets))
    count, scores = int(group.max()) + 1, []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        scores.append(score(np.repeat(every, times_drawn[group])))
    low, high = np.nanquantile(scores, [0.025, 0.975]).tolist()
    if not task.has_labels:
        return [low, high]
    # Resampling cannot draw a mistake that was never made, so it is too sure near 0 and 1.
    least = wilson(score(every), count if low == high else len(targets))
    return [min(low, least[0]), max(high, least[1])]


def cross_fitted_margins(task: Task, logits: Logits, examples: Examples) -> Logits:
    """The logits less the thresholds that the other folds choose, where the task has any."""
    if not task.has_thresholds:
        return logits
    fold, margins = splits.folds_of_examples(examples, _FOLDS, stratified=False), logits.copy()
    for held in fold == np.unique(fold)[:, None]:
        if not held.all():
            margins[held] -= task.thresholds(logits[~held], examples.targets[~held])
    return margins


def _independent_rows(is_right: Bool[np.ndarray, " examples"], group: Groups) -> float:
    """How many unrelated rows would tell as much: their number over the design effect.

    Few groups show that effect poorly, which Student's t allows for, as Korn and Graubard have it.
    """
    residuals, groups = is_right - is_right.mean(), int(group.max()) + 1
    between = (np.bincount(group, residuals) ** 2).sum()
    if not between or groups in (1, len(group)):
        return groups
    caution = (groups - 1) / groups * (Z / special.stdtrit(groups - 1, 0.975)) ** 2
    rows = caution * len(group) * (residuals**2).sum() / between
    return float(np.clip(rows, groups, len(group)))
