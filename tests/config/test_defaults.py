"""The settings that are chosen from the data."""

import numpy as np
import pytest

from educe_jax.config import defaults, kinds
from educe_jax.config.settings import Settings
from educe_jax.features.words.reader import default_max_words


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((50_000, 40, 4), (10, 3, 10, 64, 2, 0.05, 0.04)),
        ((8_000, 10, 77), (83, 1, 4, 64, 12, 1.6 / 83, 0.4 / 83)),
        ((160, 30, 2), (10, 3, 10, 32, 40, 0.05, 0.04)),
        ((3_200, 1_024, 500), (128, 3, 10, 16, 8, 0.0125, 0.4 / 128)),
    ],
)
def test_educes_defaults(shape, expected):
    found = kinds.resolve(Settings(), defaults.Shape(*shape))
    names = "concepts min_excerpt max_excerpt batch_size epochs concept_weight min_frequency"
    assert tuple(getattr(found, name) for name in names.split()) == pytest.approx(expected)


def test_the_readers_defaults():
    assert [defaults.vector_scale(Settings(), rows) for rows in (100, 10_000, 10**6)] == [
        0.1,
        0.5,
        1,
    ]
    assert [default_max_words(np.full(9, length)) for length in (5, 400, 10**5)] == [
        512,
        800,
        16_384,
    ]
