import numpy as np
from sklearn.linear_model import Ridge

from educe_jax.features.words import tuning
from educe_jax.features.words.vectors import ListedVectors
from educe_jax.runtime.encoded import Encoded

RNG = np.random.default_rng(0)


def encoded_of(ids, words):
    table = np.vstack([np.zeros(4), RNG.normal(size=(words, 4))]).astype(np.float16)
    return Encoded(
        table,
        ids.ravel().astype(np.int32),
        np.full(len(ids), ids.shape[1]),
        np.zeros(len(ids), bool),
    )


def tuned(encoded, labels):
    words = [f"w{row}" for row in range(1, len(encoded.table))]
    vectors = ListedVectors(encoded.table[1:], {word: row for row, word in enumerate(words)})
    return tuning.tune(vectors, words, encoded, np.eye(2, dtype=np.uint8)[labels], 0.5)


def test_the_scores_are_those_of_a_ridge_regression():
    encoded, values = (
        encoded_of(RNG.integers(1, 31, (80, 6)), 30),
        RNG.normal(size=(80, 2)).astype("f"),
    )
    counts, table = tuning._weighted_counts(encoded), encoded.table.astype("f")
    dense = counts.toarray()
    weighted = dense * (np.log(81 / ((dense > 0).sum(0) + 1)) + 1)
    sums = dense @ table - (dense @ table).mean(0)
    features = np.hstack([part / np.sqrt((part**2).sum(1).mean()) for part in (weighted, sums)])
    expected = Ridge(alpha=3).fit(features, values).predict(features)
    found = counts @ tuning.ridge(counts, table, values, 3).of(table)
    np.testing.assert_allclose(found - found.mean(0), expected - expected.mean(0), atol=1e-3)


def test_training_texts_never_see_their_own_labels():
    """Each text has a word of its own, which would give a random label away."""
    labels, encoded = RNG.integers(2, size=400), encoded_of(np.arange(1, 401)[:, None], 400)
    vectors, train = tuned(encoded, labels)
    np.testing.assert_allclose(train.means()[:, :4], 0.5 * encoded.means(), atol=1e-3)
    assert np.mean(train.means()[:, 4:].argmax(1) == labels) < 0.6
    later, _ = vectors.lookup([f"w{row}" for row in range(1, 401)])
    assert np.mean(later[:, 4:].argmax(1) == labels) > 0.65


def test_a_telling_word_scores_for_its_label():
    labels = np.arange(200) % 2
    vectors, train = tuned(encoded_of(np.c_[1 + labels, RNG.integers(3, 21, 200)], 20), labels)
    assert vectors.lookup(["w1", "w2"])[0][:, 4:].argmax(1).tolist() == [0, 1]
    np.testing.assert_array_equal(train.means()[:, 4:].argmax(1), labels)
