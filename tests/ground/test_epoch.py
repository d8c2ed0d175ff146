from datetime import UTC, datetime, timedelta

import pytest

from ground.epoch import parse_utc, seconds_since_j2000, utc_of, utc_seconds

MOMENT = datetime(2001, 12, 18, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2001-12-18T17:00:00",
        "2001-12-18T17:00:00.000Z",
        " 2001-12-18 17:00 UTC ",
        "2001-12-18T09:00:00-08:00",
        "20011218T170000",
        "2001-352T17:00:00",
        "2001/12/18 17:00",
        "2001 DEC 18 17:00:00",
        "18-Dec-2001 17:00",
        "December 18, 2001 5:00 PM",
        "18.12.2001 17:00",
        "18/12/2001 17:00",
        "12/18/2001 17:00",
        "2001-12-18 19:00 UTC+2",
        "2001-12-18 12:00 GMT-5",
        "18 Dec 2001 22:30 UTC+05:30",
        "Tue, 18 Dec 2001 09:00:00 -0800",
        "Tue Dec 18 17:00:00 2001",
        "18th December 2001, 17:00",
        "18 Dec 2001 17:00:00.000 UTCG",
        "19 Dec 2001 12:00 am +7",
        "2001-352T17:00:00Z",
    ],
)
def test_every_date_format_gives_the_same_instant(text):
    assert parse_utc(text) == MOMENT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2002 10:00", "ambiguous"),
        ("December 2001", "its day"),
        ("2001-12", "its day"),
        ("2001-12-18+02:00", "expected a UTC date"),
        ("2001-12-18 17:00 CET+1", "expected a UTC date"),
        ("18/12/01", "four digits"),
        ("37243.7083", "four digits"),
        ("2001-12-18 17:00 TDB", "TDB"),
        ("2001-366", "no day 366"),
        ("2001-02-30", "expected a UTC date"),
        ("0001-01-01", "1900"),
        ("", "expected a UTC date"),
    ],
)
def test_ambiguous_or_invalid_dates_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_utc(text)


def test_j2000_is_noon_in_terrestrial_time():
    assert seconds_since_j2000(datetime(2000, 1, 1, 11, 58, 55, 816_000)) == pytest.approx(
        0, abs=1e-6
    )


def test_the_last_leap_second_is_counted():
    after = datetime(2017, 1, 1, tzinfo=UTC)
    before = after - timedelta(seconds=1)
    assert seconds_since_j2000(after) - seconds_since_j2000(before) == pytest.approx(2)
    assert seconds_since_j2000(after) == pytest.approx(6209.5 * 86400 + 69.184, abs=1e-6)
    assert [utc_of(seconds_since_j2000(moment)) for moment in (before, after)] == [before, after]


def test_second_60_is_a_time_only_in_a_leap_second():
    new_year_s = 6209.5 * 86400 + 69.184
    for text in "2016-12-31T23:59:60.25", "2016-366T23:59:60.25Z", "1 Jan 2017 00:59:60.25 UTC+1":
        assert utc_seconds(text) == pytest.approx(new_year_s - 0.75, abs=1e-6)
    with pytest.raises(ValueError, match="no leap second"):
        utc_seconds("2015-12-31T23:59:60")
