import numpy as np
import pytest
from scipy import optimize

from educe_jax.legacy import leaning_fit, leanings, terms
from educe_jax.tasks import TASKS

RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(1, 4, 60)
WORDS = [[*RNG.choice(["red", "green", "blue", "gold", "grey"], 3)] for _ in range(LENGTHS.sum())]
VECTORS = RNG.normal(size=(len(WORDS), 4)).astype("f")
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
TARGETS = np.eye(3, dtype=np.uint8)[RNG.integers(3, size=60)]


@pytest.mark.parametrize("task", ["classes", "multilabel", "regression"])
def test_the_dual_solver_finds_the_primal_optimum(task):
    found = terms.weigh(WORDS, *terms.vocabularies(WORDS, 1000))
    problem = leaning_fit._problem(
        found, VECTORS, VECTORS[:8], LENGTHS, TASKS[task], TARGETS.astype(float), np.ones(60)
    )
    learnt, choice = np.arange(60) < 45, leaning_fit.Choice(0.4, 0.5)
    _, outputs = leaning_fit._solve(problem, learnt, choice, np.zeros((60, 3), "f"), 30)

    pool = (np.repeat(np.arange(60), LENGTHS) == np.arange(60)[:, None]) / np.sqrt(LENGTHS)[:, None]
    similar = np.exp(2 * (VECTORS @ VECTORS[:8].T - 1))
    white = similar @ np.linalg.cholesky(np.linalg.inv(similar[:8] + np.eye(8) / 100))
    spelt = np.hstack([found.phrases.toarray(), (found.words @ found.runs).toarray()])
    features = np.hstack([pool @ spelt * 0.2**0.5, pool @ white * 0.6**0.5, np.ones((60, 1))])

    def logits(flat):
        return problem.prior(learnt) + features @ flat.reshape(-1, 3)

    def loss(flat):
        losses = problem.task.convex_losses(logits(flat), problem.targets)
        errors = (problem.task.link(logits(flat)) - problem.targets) * learnt[:, None]
        return losses[learnt].sum() + flat @ flat / 4, (features.T @ errors).ravel() + flat / 2

    best = optimize.minimize(loss, np.zeros(features.shape[1] * 3), jac=True, method="L-BFGS-B")
    np.testing.assert_allclose(outputs, logits(best.x), atol=0.01)


def test_no_text_is_scored_by_weights_that_saw_its_label():
    def fitted(targets):
        folds = np.r_[np.arange(50) % 5, np.full(10, leaning_fit.LEARNT_LAST)]
        arguments = TASKS["classes"], targets, np.ones(60), folds, np.random.default_rng(0)
        return leaning_fit.fit(WORDS, VECTORS, LENGTHS, *arguments)

    changed = np.vstack([TARGETS[:50], np.roll(TARGETS[50:], 1, axis=1)])
    (first, scores, _), (second, again, _) = fitted(TARGETS), fitted(changed)
    np.testing.assert_allclose(scores, again, atol=1e-4)
    np.testing.assert_allclose(first.held_back.phrases, second.held_back.phrases, atol=1e-4)
    assert np.abs(first.weights.phrases - second.weights.phrases).max() > 1e-3
    held = slice(LENGTHS[:50].sum(), None)
    scorer = leanings.Scorer(first.phrases, first.runs, first.landmarks, first.held_back)
    np.testing.assert_allclose(scorer.leanings(WORDS[held], VECTORS[held]), scores[held], atol=1e-3)
