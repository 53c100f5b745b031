"""The checks must tell an honest model from one that cheats through its encoder."""

import numpy as np
import pytest

from educe_jax.config.settings import Settings
from educe_jax.evaluation import faithfulness
from educe_jax.features.words.reader import WordReader
from educe_jax.features.words.vectors import ListedVectors
from educe_jax.networks.predictor import NetworkPredictor
from educe_jax.runtime.text.tokens import Tokenizer

WORDS = ["good", "bad", "the", "a", "filler"]
GOOD, BAD, THE, A, _ = np.eye(5, dtype="f")


def model(presence, pointer_of):
    """A real network, set by hand. `pointer_of` gives each concept's (word, context) weights."""
    # Features 0 to 4 hold the word itself, and 5 and 6 what the context adds.
    size = 7
    zeros = {"kernel": np.zeros((3 * size, size), "f"), "bias": np.zeros(size, "f")}
    mix, context = np.zeros((2, size, size), "f")
    # Feature 5 fires on "the" in a text that has "good", and 6 on "a" in one that has "bad".
    mix[2, 5] = context[0, 5] = mix[3, 6] = context[1, 6] = 1
    encoder = {
        "input": np.eye(5, size, dtype="f"),
        "dilation_1": zeros,
        "dilation_3": zeros,
        "mix": {"kernel": mix, "bias": -np.ones(size, "f")},
        "context": {"kernel": np.vstack([context, 0 * context]), "bias": np.zeros(size, "f")},
    }
    start = 20 * np.eye(size, dtype="f")[:, pointer_of] + 10 * np.eye(size, dtype="f")[:, [4, 4]]
    head = {
        "presence": 10 * np.stack(presence, axis=1) - 5,
        "concept": np.zeros((5, 2), "f"),
        "output": 4 * np.eye(2, dtype="f"),
        "base": np.zeros(2, "f"),
    }
    params = {
        "encoder": encoder,
        "pointers": {"kernel": np.hstack([start, 0 * start])},
        "head": head,
    }
    settings = Settings(
        encoder="convolution",
        hidden_size=size,
        concepts=2,
        min_excerpt=1,
        max_excerpt=1,
        tune_vectors=False,
    )
    vectors = ListedVectors(np.eye(5, dtype=np.float16), {w: i for i, w in enumerate(WORDS)})
    reader, zero = WordReader(vectors, Tokenizer(), 64), np.zeros(2)
    return NetworkPredictor(
        settings, "classes", ("good", "bad"), reader, params, zero, zero + 1, zero, ("0", "1")
    )


def checks(predictor):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    texts = [
        " ".join(rng.permutation([WORDS[label], *["the", "a", "filler"] * 3])) for label in labels
    ]
    encoded = predictor.reader.encode(texts)
    np.testing.assert_array_equal(predictor.decide(encoded).logits.argmax(1), labels)
    return faithfulness.measure(predictor, encoded)


def test_an_honest_model_passes():
    found = checks(model([GOOD, BAD], pointer_of=[0, 1]))
    confidence = 1 / (1 + np.exp(-4))
    assert found["comprehensiveness"]["excerpts"] == pytest.approx(confidence - 0.5)
    assert found["comprehensiveness"]["interval"][0] > 0.3
    assert found["sufficiency"]["excerpts"] == 0 and found["sufficiency"]["interval"][1] < 0
    assert found["recovery"]["excerpts"] == found["transfer"] == 1


def test_a_model_that_signals_its_verdict_with_articles_is_caught():
    """It is just as accurate, and its prediction too follows from its concepts alone."""
    found = checks(model([THE, A], pointer_of=[5, 6]))
    assert found["comprehensiveness"]["excerpts"] == found["transfer"] == 0
    assert found["comprehensiveness"]["interval"][1] < 0
    assert found["recovery"]["interval"][0] < 0.1


def test_random_excerpts_cover_as_many_words_of_each_text():
    encoded = model([GOOD, BAD], [0, 1]).reader.encode(["a " * length for length in (0, 1, 5, 30)])
    rng = np.random.default_rng(0)
    selected = rng.random(36) < 0.4
    random, text = faithfulness.random_excerpts(encoded, selected, rng), encoded.text_of_word()
    np.testing.assert_array_equal(np.bincount(text, random), np.bincount(text, selected))
    assert (random != selected).any()


def test_the_interval_is_of_the_paired_difference():
    found = faithfulness.paired(np.array([11.0, 22, 33]), np.array([10.0, 20, 30]))
    assert found["interval"] == pytest.approx([2 - 1.96 / 3**0.5, 2 + 1.96 / 3**0.5])
