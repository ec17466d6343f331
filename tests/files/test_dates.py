from datetime import UTC, date, datetime

import pytest


def table(*dates):
    return "title\tcreated\n" + "".join(f"Q\t{written}\n" for written in dates)


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-31T18:00:00Z",
        "2024-01-31 19:00:00+01:00",
        "2024/01/31 18:00",
        "31.01.2024 18:00",
        "1/31/24 6:00 PM",
        "Jan 31, 2024 06:00PM UTC",
        "31 January 2024 1pm EST",
        "Wed Jan 31 2024 20:00:00 GMT+0200 (Eastern European Standard Time)",
        "2024年1月31日 18:00",
        "45322.75",
        "1706724000",
        "1706724000000",
    ],
)
def test_spellings_of_one_moment(read, written):
    assert read("q.tsv", table(written))[0].created == datetime(2024, 1, 31, 18, tzinfo=UTC)


@pytest.mark.parametrize(("later", "month"), [("25/12/2024", 2), ("12/25/2024", 1)])
def test_a_later_row_settles_the_order(read, later, month):
    rows = read("q.tsv", table("01/02/2024", "NULL", later))
    assert [row.created and row.created.month for row in rows] == [month, None, 12]


def test_an_order_that_nothing_settles_is_asked_for(read, refusal):
    assert "line 2, created: '01/02/2024' may have the day or the month first" in refusal(
        "q.tsv", table("01/02/2024")
    )
    assert read("q.tsv", table("01/02/2024"), date_order="dmy")[0].created.month == 2


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["13/01/2024", "01/13/2024"], "line 3, created: '01/13/2024' is not in the order"),
        (["soon"], "is not a date"),
        (["2024"], "is not a date"),
        (["2024-02-30"], "is not a date"),
        (["0001-01-01T00:00+05:00"], "is not a date"),
        (["9" * 30], "is not a date"),
        (["March 5"], "has no year"),
        (["5 March 2024 10:00 IST"], "time zone IST is not known"),
    ],
)
def test_faults_are_named_with_a_way_out(read, refusal, dates, cause):
    message = refusal("q.tsv", table(*dates))
    assert cause in message
    assert message.endswith("--column created=")
    assert read("q.tsv", table(*dates), columns=[("created", "")])[0].created is None
    assert read("q.tsv", table(*dates), text_only=True)[0].created is None


def test_a_close_date_is_the_day_as_written(read):
    assert read("q.csv", "title,closes\nQ,2024-12-31T23:59:00-05:00")[0].closes == date(2024, 12, 31)
