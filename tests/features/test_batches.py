import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.data.examples import example_weights
from educe_jax.features.batches import Batches, bucket_widths
from educe_jax.runtime.encoded import Encoded


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(1, 9), st.integers(1, 4))
def test_an_epoch_holds_each_text_once_whatever_the_devices(lengths, size, devices):
    lengths, count = np.array(lengths), len(lengths)
    ids = np.repeat(np.arange(1, count + 1), lengths)
    encoded = Encoded(np.zeros((count + 1, 1)), ids, lengths, np.zeros(count, bool))
    batches, seen = Batches(encoded, np.eye(count), np.ones(count), size, 3, seed=0), []
    for one, many in zip(batches.epoch(0), batches.epoch(0, devices), strict=True):
        real = many.examples >= 0
        assert many.ids.shape[1] % devices == 0
        np.testing.assert_array_equal(one.examples, many.examples[:, :size])
        np.testing.assert_allclose(many.weights.mean(1), real.sum(1) / size, rtol=1e-6)
        rows = many.examples[real]
        np.testing.assert_array_equal(many.ids[real].sum(1), (rows + 1) * lengths[rows])
        np.testing.assert_array_equal(many.targets[real].argmax(1), rows)
        seen += rows.tolist()
    assert sorted(seen) == list(range(count))
    rest = [dispatch.examples.tolist() for dispatch in batches.epoch(0, skip=1)]
    assert rest == [dispatch.examples.tolist() for dispatch in batches.epoch(0)][1:]


def test_a_width_gets_its_own_bucket_only_if_that_saves_much():
    assert bucket_widths(np.repeat([10, 50, 400], [10_000, 10_000, 10])) == [12, 52, 400]
    assert bucket_widths(np.repeat([10, 50], 100)) == [52]


def test_balanced_weights_make_the_classes_count_equally():
    targets = np.eye(2, dtype=np.uint8)[[0, 0, 0, 1]]
    np.testing.assert_allclose(example_weights(targets, balance=True), [2 / 3, 2 / 3, 2 / 3, 2])
