import pytest

from educe_jax import UserError
from educe_jax.data.tables import dates


def named(cells, period="month", order=None):
    return list(map(dates.periods(cells, period, order), cells))


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-03", " 2024-03-03 ", "2024/03/03", "2024.3.3", "20240303", "2024-W09-7"),
        *("2024-03-03T23:59:59Z", "2024-03-03 23:30:00 -0800", "2024-03-03T00:10:00.123+09:00"),
        *("2024-03-03 00:00:00", "2024-03-03 10:00:00 UTC", "2024-03-03T10:15+01:00[Europe/Paris]"),
        *("Sun Mar 03 23:19:24 +0000 2024", "Sun, 3 Mar 2024 10:00:00 -0500 (EST)"),
        "Sun Mar 03 2024 10:00:00 GMT+0100 (Central European Standard Time)",
        *("3 March 2024", "March 3rd, 2024", "Sunday, 3rd of March 2024", "3-Mar-24", "03MAR2024"),
        *("3/3/24", "03.03.2024 14:30", "3. 3. 2024", "3/3/2024 2:30 PM", "14:30 03-03-2024"),
        *("45354", "45354.75", "1709460000", "1709460000123", "2024年3月3日"),
    ],
)
def test_a_sunday_is_in_its_month_and_in_the_week_of_the_monday_before(cell):
    assert named([cell]) == ["2024-03"]
    assert named([cell], "week") == ["2024-02-26"]


def test_one_date_settles_the_order_of_the_others_but_not_of_iso_dates():
    assert named(["03/04/2024", "2024-05-06", "13/02/2024"]) == ["2024-04", "2024-05", "2024-02"]
    assert named(["03/04/2024", "2024-05-06", "02/13/2024"]) == ["2024-03", "2024-05", "2024-02"]


@pytest.mark.parametrize("cell", ["03/04/2024", "3.4.24", "03 04 2024", "Wed 3-4-2024 10:00"])
def test_an_ambiguous_column_stops_and_says_how_to_settle_it(cell):
    cells = [cell, "13 March 2024", "2024-03-25"]
    with pytest.raises(UserError, match="ambiguous.*--date_order=dmy"):
        named(cells)
    assert [named(cells, order=order)[0] for order in ("dmy", "mdy")] == ["2024-04", "2024-03"]


def test_both_orders_in_one_column_stop():
    with pytest.raises(UserError, match="'13/02/2024'.*'02/14/2024'"):
        named(["13/02/2024", "02/14/2024"])
    with pytest.raises(UserError, match="order mdy.*'13/02/2024'"):
        named(["13/02/2024"], order="mdy")


def test_blanks_and_a_few_typos_have_no_date(caplog):
    cells = ["", "n/a", "31/02/2024", *["2024-01-05"] * 10]
    assert named(cells)[:4] == [dates.NO_DATE] * 3 + ["2024-01"]
    assert "'31/02/2024'" in caplog.text


@pytest.mark.parametrize(
    "cell", ["", "London", "5", "2024", "120305", "3 March", "10:30", "9" * 99]
)
def test_nothing_is_filled_in_from_today(cell):
    with pytest.raises(UserError, match="needs dates"):
        named([cell])


def test_a_month_alone_names_no_week():
    assert named(["March 2024", "2024-04", "05/2024"]) == ["2024-03", "2024-04", "2024-05"]
    with pytest.raises(UserError, match="needs dates"):
        named(["March 2024"], "week")
