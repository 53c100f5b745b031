"""The equations, against plain loops."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax import core
from educe_jax.runtime.prototypes import maths


def normal(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [jnp.array(rng.normal(size=shape), jnp.float32) for shape in shapes]


def test_a_leaning_adds_the_vectors_part_and_each_terms():
    vector, of_vector, of_terms = normal(0, 3, (3, 2), (5, 2))
    found = core.leaning(vector, jnp.array([4, 1, 0]), jnp.array([0.5, 2, 0]), of_vector, of_terms)
    expected = sum(x * row for x, row in zip(vector, of_vector, strict=True))
    np.testing.assert_allclose(found, expected + 0.5 * of_terms[4] + 2 * of_terms[1], 1e-5)


def test_the_hinge_counts_only_what_falls_short_of_the_margin():
    loss = core.squared_hinge(jnp.array([2.0, 0.5, -3.0, 0.0]), jnp.array([1.0, 1, 0, 0]))
    assert loss == pytest.approx((0.5**2 + 1) / 2)


def test_cosines_are_taken_in_the_view():
    vector, centres, view = map(np.array, normal(1, 3, (4, 3), (3, 3)))
    seen = vector @ view
    expected = [seen @ row / math.hypot(*seen) / math.hypot(*row) for row in centres @ view]
    found = core.topic_cosines(*map(jnp.array, (vector, centres, view)))
    np.testing.assert_allclose(found, expected, 1e-5)


def test_the_topic_is_chosen_first_and_then_its_strongest_side():
    offered = jnp.array([[True, False, False], [False, True, True]])
    found = core.choose_side(jnp.array([0.2, 0.3]), jnp.array([9.0, 1.0, 2.0]), offered)
    assert [part.item() for part in found] == [1, 2, 2.0]


@given(st.integers(0, 999))
def test_a_concept_pushes_the_way_it_leans_whatever_is_learnt(seed):
    gains, spill = normal(seed, 3, (3, 3))
    weights = core.concept_weights(jnp.eye(3), gains, 2 * spill)
    assert (weights.diagonal() >= weights.max(1)).all() and (weights.diagonal() > 0).all()
    slopes = jnp.array([[-1.0, 0, 1], [1, 0, -1], [-1, 0, 1]])
    steps = np.diff(core.concept_weights(slopes, gains, 2 * spill))
    assert (steps * np.diff(slopes) >= 0).all()


def test_logits_add_every_clause():
    weights, base = normal(2, (3, 2), 2)
    found = core.text_logits(jnp.array([2, 2, 0]), jnp.array([0.5, 1, 0]), weights, base)
    np.testing.assert_allclose(found, base + 1.5 * weights[2], 1e-5)


@given(st.integers(0, 999))
def test_for_only_rises_and_against_only_falls_whatever_is_learnt(seed):
    ranks = np.random.default_rng(seed).permutation(5)
    against, in_favour = maths.slopes(ranks, *normal(seed, (2, 4)))[:, np.argsort(ranks)]
    assert (np.diff(against) < 0).all() and (np.diff(in_favour) > 0).all()
