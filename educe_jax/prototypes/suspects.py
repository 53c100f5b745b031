"""The rows whose labels look wrong, by leanings that did not see them."""

from typing import NamedTuple

import numpy as np

from educe_jax.data.examples import Examples
from educe_jax.prototypes import leanings
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import Clauses
from educe_jax.tasks import Targets

_FAR_OFF = 2.5  # Standard deviations of the errors.


class Suspect(NamedTuple):
    row: int | str
    text: str
    given: str
    suggested: str
    clause: str  # The one that speaks most against the given label.


def find(model: PrototypePredictor, examples: Examples, clauses: Clauses) -> list[Suspect]:
    """The likeliest first."""
    bias, text = model.params["leanings"]["bias"], clauses.text_of_word()
    own_leanings = model.unseen_leanings(clauses)
    scores = leanings.of_texts(own_leanings, bias, clauses)
    judge = _on_scales if model.sides.are_scales else _among_labels
    doubt, suggested, away = judge(model, scores, examples.targets)
    against, found = (own_leanings * away[text]).sum(1), []
    for row in np.argsort(-doubt, kind="stable")[: np.sum(doubt > 0)].tolist():
        own = slice(clauses.offsets[row], clauses.offsets[row] + clauses.lengths[row])
        if clauses.ids[own].any():
            start, end = clauses.ranges[clauses.ids[own][against[own].argmax()]]
            number = row + 1 if examples.rows is None else examples.rows[row]
            given, other = (_spelt(model, own[row]) for own in (examples.targets, suggested))
            whole = examples.inputs[row]
            found.append(Suspect(number, whole, given, other, whole[start:end]))
    return found


def _among_labels(
    model: PrototypePredictor, scores: np.ndarray, targets: Targets
) -> tuple[np.ndarray, Targets, np.ndarray]:
    """Each row's doubt, its suggested targets, and the way from the given ones to those."""
    eye = np.eye(len(model.labels), dtype=bool)
    if model.task.is_exclusive:
        # A text that fits its label badly is likelier wrong than one that fits another one too.
        given, suggested = scores[targets > 0], eye[scores.argmax(1)]
        doubt = (scores.max(1) > given) * np.exp(scores.max(1) / 2 - given)
    else:
        misses = np.where(targets, -scores, scores)
        doubt, suggested = misses.max(1), (targets > 0) ^ eye[misses.argmax(1)]
    return doubt, suggested, 1.0 * suggested - targets


def _on_scales(
    model: PrototypePredictor, scores: np.ndarray, targets: Targets
) -> tuple[np.ndarray, Targets, np.ndarray]:
    values = model.sides.values(targets)
    expected = values.mean(0) + values.std(0) * scores  # The leanings learnt them standardised.
    errors = (expected - values) / (expected - values).std(0).clip(1e-9)
    if not model.positions:
        return np.abs(errors).max(1) - _FAR_OFF, expected, errors
    suggested = np.eye(len(model.labels))[np.abs(expected - model.positions).argmin(1)]
    is_far = (np.abs(errors[:, 0]) > _FAR_OFF) | (len(model.labels) == 2)
    return np.abs(errors[:, 0]) * is_far * (suggested != targets).any(1), suggested, errors


def _spelt(model: PrototypePredictor, target: np.ndarray) -> str:
    if model.task.has_labels:
        return "; ".join(model.labels[label] for label in np.flatnonzero(target))
    return "; ".join(f"{value:.4g}" for value in target)
