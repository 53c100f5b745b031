import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.data import splits
from educe_jax.data.examples import Examples
from educe_jax.data.splits import hold_out, overlap, subset
from educe_jax.errors import UserError


def sorted_by_label(*counts, texts=None):
    labels = np.repeat(np.arange(len(counts)), counts)
    texts = texts or [str(row) for row in range(len(labels))]
    return Examples(texts, np.eye(len(counts), dtype=np.uint8)[labels])


@pytest.mark.parametrize("seed", range(5))
def test_a_subset_keeps_the_proportions(seed):
    assert subset(sorted_by_label(60, 30, 10), 20, seed).targets.sum(0).tolist() == [12, 6, 2]


def test_a_subset_depends_on_the_seed_alone():
    first, again, other = (subset(sorted_by_label(50, 50), 10, seed).inputs for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("size", [None, 4, 9])
def test_a_large_subset_is_everything(size):
    assert subset(sorted_by_label(2, 2), size, 0).inputs == ["0", "1", "2", "3"]


def test_targets_and_annotations_stay_with_their_texts():
    rows = range(40)
    marks = [{"row": [(0, row)]} for row in rows]
    examples = Examples([str(row) for row in rows], np.arange(40.0)[:, None], marks)
    for part in (subset(examples, 10, 0), *hold_out(examples, 10)):
        kept = [int(text) for text in part.inputs]
        assert part.targets[:, 0].tolist() == kept
        assert part.annotations == [marks[row] for row in kept]


def test_ratings_are_shuffled_before_a_subset():
    examples = Examples([""] * 1000, np.linspace(0, 1, 1000)[:, None])
    assert subset(examples, 200, 0).targets.mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_multilabel_rows_are_stratified_by_their_rarest_label(seed):
    targets = np.array([[1, 0]] * 90 + [[1, 1]] * 10, np.uint8)
    assert subset(Examples([""] * 100, targets), 10, seed).targets.sum(0).tolist() == [10, 1]


@pytest.mark.parametrize("seed", range(5))
def test_holding_out_partitions_in_proportion(seed):
    examples = sorted_by_label(600, 300, 100)
    train, held = hold_out(examples, 100, seed)
    assert len(held) == 100
    np.testing.assert_allclose(held.targets.sum(0), [60, 30, 10], atol=1)
    assert sorted(train.inputs + held.inputs, key=int) == examples.inputs


def test_copies_of_a_text_stay_on_one_side():
    texts = [text for row in range(30) for text in (f"text {row}", f" TEXT  {row}")]
    train, held = hold_out(sorted_by_label(30, 30, texts=texts), 9)
    assert (len(train), len(held)) == (50, 10)
    assert {text.split()[1] for text in train.inputs}.isdisjoint(t.split()[1] for t in held.inputs)


def test_every_label_stays_in_training():
    train, _ = hold_out(sorted_by_label(5, 2, 1), 100)
    assert train.targets.sum(0).tolist() == [1, 1, 1]


def test_too_few_examples_are_refused():
    with pytest.raises(UserError, match="too few different examples"):
        hold_out(sorted_by_label(2, 1, texts=["a", "A", "b"]), 1)


def test_overlap_ignores_case_and_spacing():
    examples = sorted_by_label(4, texts=["Good  film", "good film", "goodfilm", "bad"])
    assert overlap(examples, sorted_by_label(2, texts=["GOOD FILM\n", "dull"])) == 2


SPELLINGS = [str, str.upper, "{}!".format, "Ticket 4471: {}".format, "  {} 17".format]


@given(st.integers(0, 1000), st.lists(st.sampled_from(SPELLINGS), min_size=2, max_size=4))
def test_no_text_or_near_copy_is_on_both_sides(seed, spellings):
    rng = np.random.default_rng(seed)
    originals = [
        " ".join("".join(rng.choice([*"abcdefgh"], 5)) for _ in range(9)) for _ in range(30)
    ]
    family = {spell(text): at for at, text in enumerate(originals) for spell in spellings}
    texts = list(family)
    examples = Examples(texts, np.eye(2, dtype=np.uint8)[[at % 2 for at in family.values()]])
    train, held = splits.hold_out(examples, len(texts) // 5, seed)
    assert len(held) and not {family[t] for t in train.inputs} & {family[t] for t in held.inputs}
    folds = splits.folds_of_examples(examples, 4, seed, stratified=False)
    assert len(set(zip(family.values(), folds, strict=True))) == 30 and len(set(folds)) == 4
