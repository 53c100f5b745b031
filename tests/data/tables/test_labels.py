import pytest

from educe_jax.data.tables import cells
from educe_jax.data.tables.labels import class_names, encode, require_plain_classes
from educe_jax.errors import UserError


def test_encode_is_multi_hot_in_the_given_order():
    targets = encode([["b"], ["a", "b"], []], ["b", "a"])
    assert targets.dtype == "uint8"
    assert targets.tolist() == [[1, 0], [1, 1], [0, 0]]


def test_classes_keep_their_spelling_and_sort_numbers_by_value():
    values = [[name] for name in ["10", "null", "007", "NA", "7", "2"]]
    assert class_names(values) == ("2", "007", "7", "10", "NA", "null")


def test_spellings_of_one_label_merge_aloud(caplog):
    values = [["Café"], ["Café"], ["cafe\u0301 "], ["1"], ["1.0"]]
    labels = class_names(values)
    assert labels == ("1", "Café")
    assert encode(values, labels).argmax(1).tolist() == [1, 1, 1, 0, 0]
    assert "as 'Café'" in caplog.text and "read '1.0' as '1'" in caplog.text


@pytest.mark.parametrize("count", [1, 1001])
def test_class_limits(count):
    with pytest.raises(UserError, match="2 to 1,000"):
        class_names([[f"c{n}"] for n in range(count)])


@pytest.mark.parametrize(
    ("cells", "flag"),
    [
        (["4", "4,27"], "multilabel.*regression.*classes"),
        (["joy|fear", "joy"], "multilabel"),
        (["a#b", "a"], "multilabel"),
        (["1.5", "2"], "regression"),
        ([str(n) for n in range(50)], "regression"),
    ],
)
def test_lists_and_measurements_are_not_taken_for_classes(cells, flag):
    with pytest.raises(UserError, match=flag):
        require_plain_classes(cells, str)


@pytest.mark.parametrize(
    "cells", [["Food, drink", "Travel"], ["1", "5.0"], ["[spam]", "ham"], ["C#", "C", "F#"]]
)
def test_ordinary_classes_pass(cells):
    require_plain_classes(cells, str)


@pytest.mark.parametrize("cell", ["[0, 1]", "[0. 1.]", "[0.e+00 1.e+00]", '["0e0", "1e0"]'])
def test_one_hot_lists_in_any_spelling_of_the_numbers(cell):
    assert cells.read([cell], str).rows == [["1"]]
