import pytest

from educe_jax.data import published
from educe_jax.errors import UserError

TREE = r"(3 (2 (2 -LRB-) (2 (4 fine\/fun) (2 -RRB-))) (1 (0 8" + "\xa0" + r"1\/2) (2 '')))"


@pytest.fixture(autouse=True)
def trees(write):
    write("sst/train.txt", ["(0 (0 Awful) (2 .))", "(4 Superb)"])
    write("sst/dev.txt", ["(2 (2 A) (2 film))"])
    write("sst/test.txt", [TREE])


def test_a_sentence_has_the_label_of_its_root(data_dir):
    corpus = published.load("sst", data_dir)
    assert corpus.labels == ("very negative", "negative", "neutral", "positive", "very positive")
    assert corpus.train.inputs == ["Awful .", "Superb"]
    assert corpus.train.targets.tolist() == [[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]
    assert corpus.validation.inputs == ["A film"]
    assert corpus.test.targets.tolist() == [[0, 0, 0, 1, 0]]


def test_only_the_test_split_has_word_labels(data_dir):
    corpus = published.load("sst", data_dir)
    assert corpus.train.annotations is None and corpus.validation.annotations is None
    assert corpus.test.inputs == ['( fine/fun ) 8 1/2 "']
    assert corpus.test.annotations == [
        {
            "very negative": [(13, 18)],
            "negative": [],
            "neutral": [(0, 1), (11, 12), (19, 20)],
            "positive": [],
            "very positive": [(2, 10)],
        }
    ]


@pytest.mark.parametrize(
    "line", ["(2 (2 a) (2 b)", "(2 a) (2 b)", "(2 (5 a) (2 b))", "(2 (2 a) b)", "(2 ())", "words"]
)
def test_a_malformed_tree_is_named(line, write, data_dir):
    write("sst/dev.txt", ["(2 fine)", line])
    with pytest.raises(UserError, match=r"dev\.txt, line 2: expected one bracketed tree"):
        published.load("sst", data_dir)
