"""The rows whose labels look wrong, by leanings that did not see them."""

from typing import NamedTuple

import numpy as np

from educe_jax.data.examples import Examples
from educe_jax.prototypes import leanings
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.tasks import Targets
from educe_jax.training import calibration

_FAR_OFF = 3.0  # Standard deviations of the errors.
# An unsure model disagrees with many right labels. So the text must be this many times likelier
# under another label than under its own.
_ODDS = 10.0


class Suspect(NamedTuple):
    row: int | str
    text: str
    given: str
    suggested: str
    clause: str  # The excerpt that speaks most against the given label.


def find(model: PrototypePredictor, examples: Examples, clauses: Clauses) -> list[Suspect]:
    """The likeliest first."""
    own_leanings = leanings.recalled(model.unseen, clauses, model.leanings(clauses))
    scores = leanings.of_texts(own_leanings, model.leaning_weights().bias, clauses)
    is_graded = model.sides.are_scales and len(model.positions) != 2
    doubt, suggested, away = (_on_scales if is_graded else _among_labels)(
        model, scores, examples.targets
    )
    if model.task.has_labels:  # If most of a label's rows look wrong, the model has not learnt it.
        has_label = examples.targets > 0
        is_unlearnt = 2 * (has_label & (doubt > 0)[:, None]).sum(0) > has_label.sum(0)
        doubt = doubt * ~(has_label & is_unlearnt).any(1)
    against, found = (own_leanings * away[clauses.text_of_word()]).sum(1), []
    for row in np.argsort(-doubt, kind="stable")[: np.sum(doubt > 0)].tolist():
        excerpts = slice(clauses.offsets[row], clauses.offsets[row] + clauses.lengths[row])
        if clauses.ids[excerpts].any():
            start, end = clauses.ranges[clauses.ids[excerpts][against[excerpts].argmax()]]
            number = row + 1 if examples.rows is None else examples.rows[row]
            given, other = (_spelt(model, labels[row]) for labels in (examples.targets, suggested))
            whole = examples.inputs[row]
            found.append(Suspect(number, whole, given, other, whole[start:end]))
    return found


def _among_labels(
    model: PrototypePredictor, scores: np.ndarray, targets: Targets
) -> tuple[np.ndarray, Targets, np.ndarray]:
    """Each row's doubt, its suggested targets, and the way from the given ones to those."""
    task, eye = model.task, np.eye(len(model.labels), dtype=bool)
    axes = np.array([model.positions]) if model.positions else eye
    logits = calibration.fit(task, scores @ axes, targets)(scores @ axes)
    if task.is_exclusive:
        suggested, evidence = eye[logits.argmax(1)], logits - task.prior(targets)
        odds = np.minimum(
            *(values[suggested] - values[targets > 0] for values in (logits, evidence))
        )
        odds *= task.link(logits).max(1) > 0.5
    else:
        misses = np.where(targets, task.prior(targets) - logits, logits)
        misses *= (logits > 0) != targets
        odds, suggested = misses.max(1), (targets > 0) ^ eye[misses.argmax(1)]
    return odds - np.log(_ODDS), suggested, (1.0 * suggested - targets) @ axes.T


def _on_scales(
    model: PrototypePredictor, scores: np.ndarray, targets: Targets
) -> tuple[np.ndarray, Targets, np.ndarray]:
    values = model.sides.values(targets)
    expected = values.mean(0) + values.std(0) * scores  # The leanings learnt them standardised.
    errors = (expected - values) / (expected - values).std(0).clip(1e-9)
    doubt = np.abs(errors).max(1) - _FAR_OFF
    if not model.positions:
        return doubt, expected, errors
    suggested = np.eye(len(model.labels))[np.abs(expected - model.positions).argmin(1)]
    return doubt * (suggested != targets).any(1), suggested, errors


def _spelt(model: PrototypePredictor, target: np.ndarray) -> str:
    if model.task.has_labels:
        return "; ".join(model.labels[label] for label in np.flatnonzero(target))
    return "; ".join(f"{value:.4g}" for value in target)
