"""The bar for a concept, on made-up sentences that score what they are given."""

import numpy as np
import pytest

from educe_jax.features.encoded import Encoded
from educe_jax.legacy import output, silencing
from educe_jax.legacy.split import Split
from educe_jax.tasks import TASKS

PARAMS = {
    "gate": {
        "topic": np.eye(2),
        "gain": np.ones(2),
        "leaning": np.zeros((2, 2)),
        "bias": np.zeros(2),
    },
    # With no concept, the answer is label 0.
    "head": {"output": 4 * np.eye(2), "base": np.array([1.0, 0]), "owners": np.eye(2)},
}


def split(*faint):
    """Ten texts a label that score 1 for its concept, and one for each (label, score) given."""
    labels, scores = map(np.array, zip(*[(0, 1.0), (1, 1.0)] * 10, *faint, strict=True))
    table = np.pad(np.eye(2)[labels] * scores[:, None], [(1, 0), (0, 2)]).astype(np.float16)
    lengths = np.ones(len(labels), int)
    encoded = Encoded(table, np.arange(len(labels)) + 1, lengths, lengths < 0)
    known = output.Texts(lengths, np.eye(2)[labels], np.ones(len(labels)))
    return Split(TASKS["classes"], encoded, known, np.zeros(2, "f"))


@pytest.mark.parametrize(
    ("train", "validation", "bar"),
    [
        ([], [], 0.5),
        ([(0, 0.05)], [], 0.5),  # It is right without its concept.
        ([(1, 0.35)], [], 0.3),
        ([], [(1, 0.25)], 0.2),
        ([(1, 0.05)], [], 0),
        ([(0, 0.15)] * 4, [], 0.1),  # The concept would lose 4 of its 14 sentences.
    ],
)
def test_the_bar_rises_until_an_answer_or_a_concept_would_suffer(train, validation, bar):
    params = silencing.with_higher_bar(split(*train), split(*validation), PARAMS, seeded=0)
    np.testing.assert_allclose(params["gate"]["bias"], -bar, atol=1e-6)


@pytest.mark.parametrize(("seeded", "biases"), [(1, [0, -0.5]), (2, [0, 0])])
def test_a_seed_keeps_its_radius(seeded, biases):
    params = silencing.with_higher_bar(split(), split(), PARAMS, seeded)
    np.testing.assert_allclose(params["gate"]["bias"], biases)
