"""Which prototypes stay, on made-up sentences whose prototype is known."""

import numpy as np
import pytest

from educe_jax.features.encoded import Encoded
from educe_jax.legacy import output, tidying
from educe_jax.legacy.split import Split
from educe_jax.tasks import TASKS

MAIN, BACKING, THANKS, COUNT = (0, 1), (2, 3), 4, 5
PARAMS = {
    "gate": {
        "topic": np.eye(COUNT),
        "gain": np.ones(COUNT),
        "leaning": np.zeros((COUNT, 2)),
        "bias": np.full(COUNT, -0.5),
    },
    "head": {"output": np.zeros((COUNT, 2))},
}
TWIN_TOPICS = np.array([[4, 0, 1], [0, 4, 1], [4, 0, -1], [0, 4, -1]]) / 17**0.5


def split(seed):
    """A backing sentence mostly repeats the main one, but is all that a few texts have to go on."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=3000)
    texts = []
    for label, draw in zip(labels, rng.random(len(labels)), strict=True):
        texts.append([MAIN[label]] * int(draw > 0.03) + [BACKING[label]] * int(draw < 0.4))
        texts[-1] += [THANKS] * int(rng.random() < 0.1)
    lengths = np.array([len(text) for text in texts])
    table = np.eye(COUNT + 1, COUNT + 2, -1, dtype=np.float16)
    encoded = Encoded(table, np.concatenate(texts) + 1, lengths, lengths < 0)
    known = output.Texts(lengths, np.eye(2)[labels], np.ones(len(labels)))
    return Split(TASKS["classes"], encoded, known, np.zeros(2, "f"))


def test_a_pleasantry_goes_but_a_concept_that_validation_needs_stays():
    train = split(0)
    owner = tidying.owners(train, split(1), ["Words."] * len(train.encoded.ids), PARAMS, 0, 0.12)
    assert sorted(owner[:2]) == [0, 1] and sorted(owner[2:4]) == [2, 3] and owner[THANKS] == -1


def twins(seed, trust):
    """Prototypes 0 and 2 share one topic, and 1 and 3 another. The later are right at `trust`."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=2000)
    later = 2 + np.where(rng.random(len(labels)) < trust, labels, 1 - labels)
    sentences = np.stack([labels, later], axis=1)
    kept = np.array([[1, 1], [1, 0], [0, 1]], bool)[rng.integers(3, size=len(labels))]
    table = np.pad(TWIN_TOPICS, [(1, 0), (0, 2)]).astype(np.float16)
    lengths = kept.sum(1)
    encoded = Encoded(table, sentences[kept] + 1, lengths, lengths < 0)
    known = output.Texts(lengths, np.eye(2)[labels], np.ones(len(labels)))
    return Split(TASKS["classes"], encoded, known, np.zeros(2, "f"))


@pytest.mark.parametrize(("trust", "concepts"), [(1, 2), (0.75, 4)])
def test_concepts_of_one_topic_merge_unless_one_is_far_surer(trust, concepts):
    train = twins(0, trust)
    gate = {name: value[:4] for name, value in PARAMS["gate"].items()} | {"topic": TWIN_TOPICS}
    params = {"gate": gate, "head": {"output": np.zeros((4, 2))}}
    owner = tidying.owners(
        train, twins(1, trust), ["Words."] * len(train.encoded.ids), params, 0, 0
    )
    assert set(owner) == set(range(concepts)) and owner[0] != owner[1]
