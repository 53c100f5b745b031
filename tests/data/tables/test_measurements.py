import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax.data.tables.measurements import parse_column
from educe_jax.errors import UserError


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234", "2.5"], None, [1234, 2.5]),
        (["1,234", "2,5"], None, [1.234, 2.5]),
        (["1.234,5", "1\xa0000", "\u22120,125"], None, [1234.5, 1000, -0.125]),
        (["1,234"], ",", [1.234]),
        (["$1,200.50", "-$3", "($4.00)", "0"], None, [1200.5, -3, -4, 0]),
        (["45%", "3,5 %"], None, [45, 3.5]),
        (["12,50 EUR", "3 EUR"], None, [12.5, 3]),
        (["1E3", " .5 "], None, [1000, 0.5]),
    ],
)
def test_spellings(cells, decimal, expected):
    assert parse_column(cells, decimal, str) == expected


@pytest.mark.parametrize("cells", [["1,234"], ["1.5", "2,5"], ["inf"], ["1e999"], ["about 3 or 4"]])
def test_unclear_numbers_are_refused(cells):
    with pytest.raises(UserError, match="--decimal"):
        parse_column(cells, None, str)


def test_a_point_that_could_group_thousands_is_read_aloud(caplog):
    assert parse_column(["1.234"], None, str) == [1.234]
    assert "--decimal=," in caplog.text


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e100, 1e100)), st.sampled_from(".,"))
def test_any_number_survives(values, decimal):
    values = [*values, 0.5]
    assert parse_column([repr(v).replace(".", decimal) for v in values], None, str) == values


@pytest.mark.parametrize("cells", [["$1", "2 €"], ["45%", "0.5"], ["3 kg", "4 g"]])
def test_mixed_units_are_refused(cells):
    with pytest.raises(UserError, match="mixes units"):
        parse_column(cells, None, str)
