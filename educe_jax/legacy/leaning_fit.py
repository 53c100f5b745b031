"""Fits the leanings of sentences to the labels of their texts.

A text of n sentences is scored as the bias plus the sum of their leanings over sqrt(n). The loss is
the task's own, with a ridge penalty. There are far fewer texts than features, so the unknowns are
each text's share in the weights (the dual form), and conjugate gradients find them.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import linalg, sparse

from educe_jax.legacy import leanings, terms
from educe_jax.legacy.leanings import Leanings, Scorer, Vectors, Weights
from educe_jax.tasks import Regression, Targets, Task

PerText = Float[np.ndarray, "texts labels"]

LEARNT_LAST = -1  # The fold of the validation texts, which only the final weights learn from.

_MOST_WEIGHTS, _MOST_TERMS = 6_000_000, 300_000  # For each of the two vocabularies.
_LANDMARKS, _MOST_LIKENESSES = (768, 2048), 120_000_000
_SPELLING_SHARES = (0.5, 0.2, 0.8)
_PENALTIES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
_STEPS, _STEPS_FROM_NEARBY = 14, 6
_DAMPED_DIRECTIONS = 128
_JUDGING_TEXTS = 1_000
_SENTENCES_AT_ONCE = 4_096


class Choice(NamedTuple):
    """The weight of words and letters against meaning, and that of the ridge penalty."""

    spelling_share: float
    penalty: float


class _Damper(NamedTuple):
    """Shortens steps along the kernel's largest eigenvectors (Ma and Belkin, 2017).

    Those would otherwise set the pace, and a large data set would take hundreds of steps.
    """

    directions: Float[np.ndarray, "texts directions"]
    images: Float[np.ndarray, "texts directions"]  # The kernel times those.
    damping: Float[np.ndarray, " directions"]

    def __call__(self, gradient: PerText, image: PerText) -> tuple[PerText, PerText]:
        excess = self.damping[:, None] * (self.directions.T @ image)
        return gradient - self.directions @ excess, image - self.images @ excess


@dataclasses.dataclass(frozen=True, eq=False)
class _Problem:
    """The features of whole texts, and their targets."""

    found: terms.Terms
    similar: Float[np.ndarray, "texts landmarks"]
    unmix: Float[np.ndarray, "landmarks landmarks"]  # Inverts the landmarks' own likeness.
    task: Task
    targets: PerText
    emphasis: Float[np.ndarray, " texts"]
    bias_share: float
    _dampers: dict[float, "_Damper"] = dataclasses.field(default_factory=dict)

    def weights(self, shares: PerText, spelling_share: float) -> Weights:
        spelt = shares * np.float32(spelling_share / 2)
        return Weights(
            self.found.phrases.T @ spelt,
            self.found.runs.T @ (self.found.words.T @ spelt),
            np.float32(1 - spelling_share) * (self.unmix @ (shares.T @ self.similar).T),
            shares.sum(0),
        )

    def outputs(self, shares: PerText, spelling_share: float) -> PerText:
        return leanings.leanings(self.found, self.similar, self.weights(shares, spelling_share))

    def damper(self, spelling_share: float) -> "_Damper":
        if spelling_share not in self._dampers:
            shape = len(self.targets), min(_DAMPED_DIRECTIONS, len(self.targets))
            image = self.outputs(
                np.random.default_rng(0).standard_normal(shape, "f"), spelling_share
            )
            for _ in range(2):
                basis = linalg.qr(image, mode="economic")[0]
                image = self.outputs(basis, spelling_share)
            values, turn = np.linalg.eigh(basis.T @ image)
            values = np.maximum(values, 1)
            self._dampers[spelling_share] = _Damper(
                basis @ turn, image @ turn, (1 - values[:1] / values) / values
            )
        return self._dampers[spelling_share]

    def prior(self, learnt: Bool[np.ndarray, " texts"]) -> Float[np.ndarray, " labels"]:
        known = self.targets[learnt] if learnt.any() else self.targets * 0
        return self.task.prior(known).astype("f")

    def curvature(self, predicted: PerText, change: PerText) -> PerText:
        """The second derivative of the loss along `change`, in parts that add up."""
        if self.task.is_exclusive:
            return predicted * (change - (predicted * change).sum(1, keepdims=True)) ** 2
        return (predicted * (1 - predicted) if self.task.has_labels else 1) * change**2

    def total(self, parts: PerText) -> np.ndarray:
        """Labels that do not compete are separate problems, each with its own step."""
        return parts.sum(None if self.task.is_exclusive else 0)


def fit(
    words: Sequence[Sequence[str]],
    vectors: Vectors,
    lengths: Int[np.ndarray, " texts"],
    task: Task,
    targets: Targets,
    emphasis: Float[np.ndarray, " texts"],
    folds: Int[np.ndarray, " texts"],
    rng: np.random.Generator,
) -> tuple[Scorer, Leanings, Choice]:
    """The scorer, and each sentence's leaning by weights that did not learn from its text."""
    most = min(_MOST_WEIGHTS // targets.shape[1], _MOST_TERMS)
    phrases, runs = terms.vocabularies(words, most)
    count = np.clip(_MOST_LIKENESSES // len(lengths), *_LANDMARKS)
    landmarks = vectors[rng.permutation(len(vectors))[:count]].astype(np.float32)
    found = terms.weigh(words, phrases, runs)
    problem = _problem(found, vectors, landmarks, lengths, task, targets, emphasis)
    choice = _choose(problem, folds)
    scores = np.zeros((len(words), targets.shape[1]), np.float32)
    held_back = None
    for fold in np.unique(folds):
        weights = _fitted(problem, (folds != LEARNT_LAST) & (folds != fold), choice)
        held_back = weights if fold == LEARNT_LAST else held_back
        for rows in _chunks(np.flatnonzero(np.repeat(folds == fold, lengths))):
            of_rows = found._replace(phrases=found.phrases[rows], words=found.words[rows])
            scores[rows] = leanings.leanings(of_rows, _likeness(vectors[rows], landmarks), weights)
    final = _fitted(problem, np.ones(len(folds), bool), choice)
    return Scorer(phrases, runs, landmarks, final, held_back), scores, choice


def _problem(
    found: terms.Terms,
    vectors: Vectors,
    landmarks: Vectors,
    lengths: Int[np.ndarray, " texts"],
    task: Task,
    targets: Targets,
    emphasis: Float[np.ndarray, " texts"],
) -> _Problem:
    shares = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths).astype(np.float32)
    bounds = np.r_[0, lengths.cumsum()].astype(np.int32)
    pool = sparse.csr_array((shares, np.arange(len(shares), dtype=np.int32), bounds))
    similar = np.zeros((len(lengths), len(landmarks)), np.float32)
    for rows in _chunks(np.arange(len(shares))):
        first, last = np.searchsorted(bounds, rows[[0, -1]], "right") - 1
        similar[first : last + 1] += pool[first : last + 1, rows] @ _likeness(
            vectors[rows], landmarks
        )
    among = leanings.likeness(landmarks, landmarks) + np.eye(len(landmarks), dtype="f") / 100
    if not task.has_labels:
        task = Regression()
        offset, scale = task.units(targets)
        targets = (targets - offset) / scale
    pooled = terms.Terms(pool @ found.phrases, pool @ found.words, found.runs)
    return _Problem(
        pooled,
        similar,
        np.linalg.inv(among),
        task,
        targets.astype("f"),
        emphasis.astype("f"),
        float(np.mean(np.maximum(lengths, 1) ** -0.5)),
    )


def _choose(problem: _Problem, folds: Int[np.ndarray, " texts"]) -> Choice:
    """Cross-validates on as many folds as give enough texts, and stops where the loss turns up."""
    sizes = np.bincount(folds[folds >= 0])
    judged = np.flatnonzero(sizes)[: np.searchsorted(sizes.cumsum(), _JUDGING_TEXTS) + 1][:5]
    losses: dict[Choice, float] = {}
    penalties: Sequence[float] = _PENALTIES
    for share in _SPELLING_SHARES:
        paths = zip(*(_path(problem, folds, f, share, penalties) for f in judged), strict=True)
        before = np.inf
        for penalty, loss in zip(penalties, map(sum, paths), strict=True):
            losses[Choice(share, penalty)] = loss
            if loss > before:
                break
            before = loss
        best = min(losses, key=losses.__getitem__)
        penalties = _PENALTIES[max(_PENALTIES.index(best.penalty) - 1, 0) :]
    return best


def _path(
    problem: _Problem, folds: np.ndarray, fold: int, share: float, penalties: Sequence[float]
) -> Iterator[float]:
    """The fold's loss at each penalty. Each fit starts from the one before."""
    shares, learnt = np.zeros_like(problem.targets), (folds >= 0) & (folds != fold)
    for penalty in penalties:
        steps = _STEPS_FROM_NEARBY * (1 if shares.any() else 2)
        shares, outputs = _solve(problem, learnt, Choice(share, penalty), shares, steps)
        yield float(
            (problem.task.convex_losses(outputs, problem.targets) * problem.emphasis)[
                folds == fold
            ].sum()
        )


def _fitted(problem: _Problem, learnt: Bool[np.ndarray, " texts"], choice: Choice) -> Weights:
    shares, _ = _solve(problem, learnt, choice, np.zeros_like(problem.targets), _STEPS)
    weights = problem.weights(shares, choice.spelling_share)
    # A sentence gets only its part of the text's bias. In long texts that bias trades off against
    # the mean leaning, differently in each fold.
    return weights._replace(bias=problem.bias_share * weights.bias + problem.prior(learnt))


def _solve(
    problem: _Problem, learnt: np.ndarray, choice: Choice, shares: PerText, steps: int
) -> tuple[PerText, PerText]:
    """Minimises sum loss(prior + K a) + penalty a'K a / 2 over the shares a. Gives prior + K a too.

    Directions follow Polak and Ribiere, and Newton's method finds the step along each.
    """
    share, damped = choice.spelling_share, problem.damper(choice.spelling_share)
    prior, total, penalty = problem.prior(learnt), problem.total, np.float32(choice.penalty)
    emphasis, outputs = (problem.emphasis * learnt)[:, None], problem.outputs(shares, share)
    direction = change = last_gradient = np.zeros_like(shares)
    last_size = np.float32(np.inf)
    for _ in range(steps):
        gradient = (
            emphasis * (problem.task.link(prior + outputs) - problem.targets) + penalty * shares
        )
        uphill, image = damped(gradient, problem.outputs(gradient, share))
        carried = np.maximum(total(image * (gradient - last_gradient)) / last_size, 0)
        direction, change = carried * direction - uphill, carried * change - image
        last_gradient, last_size = gradient, np.maximum(total(image * gradient), 1e-12)
        step, stiffness = np.float32(0), penalty * total(direction * change)
        for _ in range(2):
            predicted = problem.task.link(prior + outputs + step * change)
            slope = total(change * (emphasis * (predicted - problem.targets) + penalty * shares))
            bend = total(emphasis * problem.curvature(predicted, change)) + stiffness
            longest = 4 / np.maximum(np.abs(change).max(None if bend.ndim == 0 else 0), 1e-6)
            step = step - np.clip((slope + step * stiffness) / (bend + 1e-12), -longest, longest)
        shares, outputs = shares + step * direction, outputs + step * change
    return shares, prior + outputs


def _likeness(vectors: Vectors, landmarks: Vectors) -> Float[np.ndarray, "sentences landmarks"]:
    return leanings.likeness(vectors.astype(np.float32), landmarks)


def _chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    edges = [*range(0, len(rows), _SENTENCES_AT_ONCE), len(rows)]
    return (rows[start:stop] for start, stop in itertools.pairwise(edges))
