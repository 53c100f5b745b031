"""How far a score can be trusted: its interval, and thresholds that did not see their rows."""

import numpy as np

from educe_jax.data import splits
from educe_jax.data.examples import Examples
from educe_jax.tasks import Labelling, Logits, Targets, Task

_FOLDS, _RESAMPLES, _Z = 5, 200, 1.96


def interval(task: Task, margins: Logits, targets: Targets) -> list[float]:
    """A 95% interval of the task's main score: Wilson's for accuracy, and else the bootstrap's."""
    count, zeros = len(targets), np.zeros(targets.shape[1])
    if task.is_exclusive:
        right = task.criterion(margins, targets)
        middle, shrink = right + _Z**2 / (2 * count), 1 + _Z**2 / count
        half = _Z * np.sqrt(right * (1 - right) / count + _Z**2 / (4 * count**2))
        return [max(float(middle - half) / shrink, 0), min(float(middle + half) / shrink, 1)]
    rng = np.random.default_rng(0)
    draws = (rng.integers(count, size=count) for _ in range(_RESAMPLES))
    scores = [task.scores(margins[rows], targets[rows], zeros)[task.main_score] for rows in draws]
    return np.nanquantile(scores, [0.025, 0.975]).tolist()


def cross_fitted_margins(task: Task, logits: Logits, examples: Examples) -> Logits:
    """The logits less the thresholds that the other folds choose, where the task has any."""
    if not (isinstance(task, Labelling) and task.has_thresholds):
        return logits
    fold, margins = splits.folds_of_examples(examples, _FOLDS, stratified=False), logits.copy()
    for held in fold == np.unique(fold)[:, None]:
        if not held.all():
            margins[held] -= task.thresholds(logits[~held], examples.targets[~held])
    return margins
