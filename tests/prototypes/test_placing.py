"""Placing in blocks, against the rule written out for one excerpt at a time."""

import numpy as np
import pytest

from educe_jax import core
from educe_jax.runtime.encoded import Encoded, unit
from educe_jax.runtime.prototypes.parameters import Topics, scalar
from educe_jax.runtime.prototypes.placing import Placer
from educe_jax.runtime.prototypes.sides import Sides
from educe_jax.tasks import TASKS

OTHER, EXCERPTS, SIZE = 4, 600, 48


@pytest.mark.parametrize("seed", range(3))
def test_an_excerpt_goes_to_the_nearest_topic_that_offers_its_side_unless_corrected(seed):
    rng, sides = np.random.default_rng(seed), Sides(TASKS["classes"], 3)
    vectors, view = unit(rng.normal(size=(EXCERPTS, SIZE))), rng.normal(size=(SIZE, SIZE))
    leanings = rng.normal(size=(EXCERPTS, 3))
    offered = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], bool)
    corrections = {7: (0, 2), 599: (2, -1)}
    topics = Topics._make([None] * len(Topics._fields))._replace(
        centres=rng.normal(size=(5, SIZE)) * (np.arange(5) != OTHER)[:, None],
        rivals=rng.normal(size=(2, SIZE)),
        other=np.array([OTHER]),
        offered=offered,
        fixed=np.array([*corrections.values(), (-1, -1)]),
        fixed_vectors=np.vstack([vectors[list(corrections)], np.zeros(SIZE)]),
        handicaps=np.array([0.05, 0, 0, 0, 0]),
        least_fit=scalar(0.03),
        leaning_weight=scalar(1e6),
        rival_weight=scalar(0.5),
    )
    ones = np.ones(EXCERPTS, int)
    excerpts = Encoded(vectors, np.arange(EXCERPTS), ones, ones == 0)
    placed = Placer(view, topics, sides).place(excerpts, leanings)

    for row, (vector, leaning) in enumerate(zip(vectors, leanings, strict=True)):
        strengths = leaning - leaning.mean()
        fits = core.topic_cosines(vector, topics.centres, view) - topics.handicaps
        fits[OTHER] = max(0.03, *core.topic_cosines(vector, topics.rivals, view))
        fits[~offered[:, strengths.argmax()]] = -1
        topic, side, _ = core.choose_side(fits, strengths, offered)
        topic, side = {7: (0, 2), 599: (2, 1)}.get(row, (topic, side))
        assert (placed.topic[row], placed.side[row]) == (topic, side)
        expected = strengths[side] - np.delete(strengths, side).max() / 2
        assert placed.strength[row] == pytest.approx(expected)
    assert np.flatnonzero(placed.is_corrected).tolist() == list(corrections)
    assert set(placed.topic) == set(range(5))


@pytest.mark.parametrize(
    ("cosines", "rival", "weight", "fixed", "expected"),
    [
        ([0.6, 0.5, 0], 0, 0, -1, (0, 0)),
        ([0.6, 0.5, 0], 0, 0.2, -1, (1, 1)),  # 0.6 - 0.2 * 1.5 is under 0.5.
        ([0.9, 0.5, 0], 0, 0.2, -1, (0, 0)),
        ([0.9, 0.5, 0], 0, 100, -1, (1, 1)),
        ([0.9, 0.2, 0], 0, 100, -1, (2, 1)),  # The topic of its side is under the floor.
        ([0.1, 0.5, 0], 0.6, 100, -1, (2, 1)),  # A cluster without a name is nearer.
        ([0.1, 0.5, 0], 0.6, 100, 0, (0, 0)),
    ],
)
def test_an_excerpt_gets_the_nearest_topic_of_its_side_or_else_other(
    cosines, rival, weight, fixed, expected
):
    fields = dict.fromkeys(Topics._fields, [0.0]) | {
        "offered": [[True, False], [False, True], [True, True]],
        "other": [2],
        "least_fit": [0.25],
        "leaning_weight": [float(weight)],
        "fixed": [[fixed, -1], [-1, -1]],
        "fixed_vectors": [[float(fixed >= 0), 0], [0, 0]],
    }
    # The excerpt lies along the first axis.
    fields["centres"] = [[cosine, (1 - cosine**2) ** 0.5] for cosine in cosines]
    fields["rivals"] = [[rival, (1 - rival**2) ** 0.5]]
    topics = Topics(**{name: np.array(value) for name, value in fields.items()})
    excerpt = Encoded(np.eye(2), np.array([0]), np.array([1]), np.array([False]))
    placer = Placer(np.eye(2), topics, Sides(TASKS["multilabel"], 2))
    placed = placer.place(excerpt, np.array([[-1, 0.5]]))
    assert (*placed.topic, *placed.side, *placed.strength) == (*expected, 1.5 * expected[1])
