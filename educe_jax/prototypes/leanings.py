"""Learns which way an excerpt speaks, from the labels of whole texts.

It is a ridge regression on scales, and an SVM for labels. Further fits, each blind to one fold,
give the training excerpts leanings that are as unsure as those of new texts, for the later steps.
"""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import sparse

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.settings import Settings
from educe_jax.data import splits
from educe_jax.data.examples import Examples, example_weights
from educe_jax.prototypes import solver
from educe_jax.runtime.prototypes import maths
from educe_jax.runtime.prototypes.leanings import leanings_of
from educe_jax.runtime.prototypes.parameters import Unseen, Weights, keys_of
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.runtime.prototypes.sides import Leanings, Sides

_MANY_ROWS, _FOLDS_OF_MANY = 5_000, 3  # With so many, two thirds teach about as well as all.
_ACTIVE_SHARE = 0.2  # Roughly, of the rows that lie within an SVM's margin.
_LESSONS_STEP = 64  # Empty rows fill up to this, so that one more lesson compiles nothing anew.


class Rows(NamedTuple):
    """Labelled texts, and their excerpts."""

    examples: Examples
    clauses: Clauses


class Lessons(NamedTuple):
    """Excerpts whose side the owner has given."""

    clauses: Clauses
    sides: Int[np.ndarray, " texts"]


class _Problem(NamedTuple):
    """Texts as pooled features. The solver moves each weight in units of its `steps`."""

    vectors: Float[Any, "texts dimension"]
    terms: solver.Sparse
    values: Float[Any, "texts axes"]
    weights: Float[Any, "texts axes"]
    steps: Weights
    ridge: float
    term_ridge: float


@dataclasses.dataclass(frozen=True, eq=False)
class Learner:
    sides: Sides
    settings: Settings
    train: Rows
    validation: Rows

    def out_of_fold(self) -> tuple[Leanings, Weights]:
        """The leanings of the training excerpts, and the mean weights of the folds."""
        examples, clauses = self.train
        count = PrototypeConfig.folds if len(examples) < _MANY_ROWS else _FOLDS_OF_MANY
        fold = splits.folds_of_examples(examples, count, self.settings.seed)
        if not PrototypeConfig.of(self.settings).has("folds"):
            fold[:] = count
        found, fits = np.zeros((len(clauses.ids), self.sides.axes), np.float32), []
        for left_out in np.unique(fold):
            is_seen = (fold != left_out) | (fold == left_out).all()
            fits.append(self._solve(self._problem, is_seen, self._zeros))
            rows = fold[clauses.text_of_word()] == left_out
            found[rows] = leanings_of(fits[-1], clauses, clauses.ids[rows])
        return found, jax.tree.map(lambda *parts: np.mean(parts, 0), *fits)

    def on_training_rows(self) -> Weights:
        is_seen = np.ones(len(self.train.examples), bool)
        return self._solve(self._problem, is_seen, self._zeros)

    def fit(self, start: Weights, lessons: Lessons | None = None) -> dict[str, Weights]:
        """The `leanings`. If they learn from the validation rows too, also `blind` ones."""
        problem = self._with_lessons(lessons) if lessons else self._problem
        blind = self._solve(problem, np.ones(len(self.train.examples), bool), start)
        if not self.validation.clauses.is_blind:
            return {"leanings": blind}
        whole = self._solve(problem, np.ones(len(self._problem.values), bool), blind)
        return {"leanings": whole, "blind": blind}

    def _solve(self, problem: _Problem, is_seen: np.ndarray, start: Weights) -> Weights:
        """`is_seen` has a flag for the first texts. Later ones are left out, but no lesson is."""
        counts = np.ones((len(problem.values), 1), np.float32)
        counts[: len(self._problem.values)] = 0
        counts[np.flatnonzero(is_seen)] = 1
        problem = problem._replace(weights=problem.weights * counts)
        first = jax.tree.map(np.divide, start, problem.steps)
        found = solver.minimise(_loss, self.sides, first, problem)
        return jax.tree.map(np.multiply, found, problem.steps)

    @functools.cached_property
    def targets(self) -> tuple[Float[np.ndarray, "texts axes"], Float[np.ndarray, " texts"]]:
        """The values and weights of the training texts, and then of the validation texts."""
        train, balance = self.train.examples, self.settings.balance_classes
        examples = train.joined(self.validation.examples)
        weights = example_weights(examples.targets, balance, examples.weights)
        values = self.sides.values(examples.targets)
        if self.sides.are_scales:
            of_train = values[: len(train)]
            spread = np.where(of_train.std(0) > 0, of_train.std(0), 1)
            values = (values - np.average(of_train, 0, weights[: len(train)])) / spread
        return values, weights

    @functools.cached_property
    def _problem(self) -> _Problem:
        values, weights = self.targets
        if self.sides.task.has_thresholds:
            # Otherwise a rare label is never an excerpt's strongest, and has no reasons.
            rarity = len(values) / values.sum(0).clip(1)
            weights = weights[:, None] * np.where(values, rarity**PrototypeConfig.rarity_power, 1)
        return self._of(self._features, values, weights.reshape(len(values), -1))

    @functools.cached_property
    def _features(self) -> list[tuple[np.ndarray, sparse.csr_array]]:
        return [pooled(self.train.clauses), pooled(self.validation.clauses)]

    def _with_lessons(self, lessons: Lessons) -> _Problem:
        values = self.sides.aims()[lessons.sides]
        counts = np.full(values.shape, PrototypeConfig.lesson_weight)
        if self.sides.are_scales:  # A side of one says nothing of the others.
            counts = PrototypeConfig.lesson_weight_on_scales * (values != 0)
        vectors, terms = pooled(lessons.clauses)
        filling = (0, -len(values) % _LESSONS_STEP), (0, 0)
        vectors = np.pad(vectors, filling)
        terms.resize(len(vectors), terms.shape[1])
        return self._of(
            [*self._features, (vectors, terms)],
            np.vstack([self._problem.values, np.pad(values, filling)]),
            np.vstack([self._problem.weights, np.pad(counts, filling)]),
        )

    def _of(self, features: list[Any], values: np.ndarray, weights: np.ndarray) -> _Problem:
        vectors = np.vstack([dense for dense, _ in features])
        terms = sparse.vstack([rows for _, rows in features], "csr")
        config, on_scales = PrototypeConfig, self.sides.are_scales
        ridge = config.ridge_of_subjects if self.sides.are_subjects else config.ridge_of_tone
        term_ridge = ridge * config.term_caution(features[0][1].nnz, self.sides.are_subjects)

        def step(ridge: float, squares: np.ndarray) -> np.ndarray:
            """One over the root of the loss's curvature, which saves most of the solver's steps."""
            return ((ridge + squares * (1 if on_scales else _ACTIVE_SHARE)) ** -0.5).astype("f")

        steps = Weights(
            step(ridge, np.square(vectors).sum(0))[:, None],
            step(term_ridge, terms.power(2).sum(0))[:, None],
            step(ridge, np.array([len(vectors)])),
        )
        weights = np.broadcast_to(weights, values.shape).astype(np.float32)
        return _Problem(
            vectors, solver.Sparse.of(terms), values.astype("f"), weights, steps, ridge, term_ridge
        )

    @property
    def _zeros(self) -> Weights:
        clauses, axes = self.train.clauses, self.sides.axes
        return Weights(
            np.zeros((clauses.table.shape[1], axes), np.float32),
            np.zeros((clauses.terms.vocabulary, axes), np.float32),
            np.full(axes, 0 if self.sides.are_scales else 2 / axes - 1, np.float32),
        )


def _loss(sides: Sides, params: Weights, problem: _Problem) -> Array:
    """Scales have no bias and subjects share one, or an empty excerpt would take a side."""
    weights = jax.tree.map(lambda part, step: part * step, params, problem.steps)
    scores = problem.vectors @ weights.vector + solver.times(problem.terms, weights.terms)
    if sides.are_scales:
        losses = (scores - problem.values) ** 2 / 2
    else:
        bias = weights.bias.mean() if sides.are_subjects else weights.bias
        by_label = jax.vmap(jax.vmap(maths.squared_hinge))
        losses = by_label((scores + bias)[..., None], problem.values[..., None])
    penalty = (
        problem.ridge * (weights.vector**2).sum() + problem.term_ridge * (weights.terms**2).sum()
    )
    return (problem.weights * losses).sum() + penalty / 2


def pooled(clauses: Clauses) -> tuple[Float[np.ndarray, "texts dimension"], sparse.csr_array]:
    """Each text's sums of its excerpts' vectors and terms, over the root of their number."""
    shares = np.repeat(np.maximum(clauses.lengths, 1) ** -0.5, clauses.lengths).astype(np.float32)
    bounds = np.r_[clauses.offsets, len(clauses.ids)]
    pool = sparse.csr_array((shares, clauses.ids, bounds), (len(clauses), len(clauses.table)))
    terms = clauses.terms
    shape = len(clauses.table), terms.vocabulary
    matrix = sparse.csr_array((terms.weights, terms.ids, terms.starts), shape)
    return pool @ clauses.leaning_table.astype(np.float32), pool @ matrix


def of_texts(
    leanings: Leanings, bias: np.ndarray, clauses: Clauses
) -> Float[np.ndarray, "texts axes"]:
    scores, text = np.tile(bias, (len(clauses), 1)), clauses.text_of_word()
    np.add.at(scores, text, (leanings - bias) / np.sqrt(clauses.lengths[text, None]))
    return scores


def figures_of(sides: Sides, scores: np.ndarray, values: np.ndarray) -> dict[str, float]:
    """Of the leanings alone, before any concept."""
    if sides.are_scales:
        unexplained = float(np.mean((scores - values) ** 2))
        return {"unexplained_variance": unexplained, "score": -unexplained}
    figures = sides.task.scores(scores, values, sides.task.thresholds(scores, values))
    losses = list(map(maths.squared_hinge, scores, values.astype(float)))
    return figures | {"score": -float(np.mean(losses))}


def remembered(parts: Iterable[tuple[Clauses, Leanings]]) -> tuple[np.ndarray, Leanings]:
    """The `keys` and `leanings` of `Unseen`."""
    clauses, leanings = zip(*parts, strict=True)
    keys, first = np.unique(np.concatenate(list(map(_keys, clauses))), return_index=True)
    return keys, np.vstack(leanings)[first].astype(np.float16)


def recalled(unseen: Unseen, clauses: Clauses, otherwise: Leanings) -> Leanings:
    keys = _keys(clauses)
    at = np.searchsorted(unseen.keys, keys) % len(unseen.keys)
    return np.where((unseen.keys[at] == keys)[:, None], unseen.leanings[at], otherwise)


def are_known(unseen: Unseen, excerpts: Iterable[str]) -> np.ndarray:
    return np.isin(keys_of(excerpts), unseen.keys)


def key_of_rows(examples: Examples) -> Int[np.ndarray, " 1"]:
    """Recognises the same texts with the same targets."""
    return keys_of([repr((list(map(str, examples.inputs)), examples.targets.tolist()))])


def _keys(clauses: Clauses) -> Int[np.ndarray, " clauses"]:
    return keys_of(clauses.texts[row] for row in clauses.ids.tolist())
