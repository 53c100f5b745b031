import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.runtime import flips


@given(st.integers(0, 10_000), st.booleans())
def test_flips_are_the_fewest_that_change_the_prediction(seed, multilabel):
    rng = np.random.default_rng(seed)
    # Whole numbers, so that ties are common.
    weights, base = rng.integers(-2, 3, (5, 3)).astype(float), rng.integers(-4, 5, 3)
    present = rng.random(5) < 0.5

    def predicted(flipped):
        logits = base + (present ^ np.isin(range(5), flipped)) @ weights
        return tuple(logits > 1) if multilabel else logits.argmax()

    arguments = (base + present @ weights)[None], present[None], weights
    (found,) = (
        flips.flips_of_labels(*arguments, np.ones(3))
        if multilabel
        else flips.flips_of_class(*arguments)
    )
    subsets = itertools.chain.from_iterable(itertools.combinations(range(5), n) for n in range(6))
    fewest = next((subset for subset in subsets if predicted(subset) != predicted([])), None)
    if fewest is None:
        assert found is None
    else:
        assert len(found) == len(fewest) and predicted(found) != predicted([])
