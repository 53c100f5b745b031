import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax import core

WORDS, SHORTEST, LONGEST = 14, 3, 10


@jax.jit
def excerpts_and_choices(scores, length):
    found = core.excerpts(scores, length, SHORTEST, LONGEST)
    keys = jax.random.split(jax.random.key(length), 20)
    drawn = jax.vmap(lambda key: core.choose_concepts(found, key))(keys)
    return found, core.choose_concepts(found), drawn


@given(st.integers(0, WORDS), st.integers(0, 99), st.sampled_from([1, 30]))
def test_excerpts_are_a_distribution_within_the_text(length, seed, scale):
    scores = core.WordScores(
        *np.random.default_rng(seed).normal(0, scale, (4, 3, WORDS)).astype("f")
    )
    found, likeliest, drawn = jax.device_get(excerpts_and_choices(scores, length))
    prob = np.exp(found.log_prob)
    if not length:
        assert not prob.any() and not likeliest.present.any() and not drawn.present.any()
        return
    np.testing.assert_allclose(prob.sum((0, 2)), 1, rtol=1e-5)
    for row, concept, start in np.argwhere(prob > 0):
        stop = start + min(row + SHORTEST, length)
        assert stop <= length
        mean = scores.presence[concept, start:stop].mean()
        np.testing.assert_allclose(found.presence_logit[row, concept, start], mean, atol=1e-4)
    for chosen in (likeliest, drawn):
        assert (chosen.stop <= length).all()
        assert np.isin(chosen.stop - chosen.start, [length, *range(SHORTEST, LONGEST + 1)]).all()
    for concept, (present, start, stop, _) in enumerate(zip(*likeliest, strict=True)):
        row = max(stop - start - SHORTEST, 0)
        assert prob[row, concept, start] == prob[:, concept].max()
        assert present == (scores.presence[concept, start:stop].mean() > 0)


def test_shapes_are_checked_in_the_tests():
    with pytest.raises(TypeError, match="length"):
        core.excerpts(core.WordScores(*np.zeros((4, 2, 5))), np.array([4, 4]), 1, 2)
