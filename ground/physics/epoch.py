"""Dates as people spell them, and the simulator's clock: Terrestrial Time seconds since J2000."""

import re
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from typing import cast

FIRST_YEAR, LAST_YEAR = 1900, 2200

_NOON_2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)

# TT - UTC was 42.184 s in 1972, and grew by a second on the first day of these months (IERS).
_FIRST_OFFSET_S = 42.184
_JANUARIES = (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)
_JULIES = (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)
_LEAPS_S = sorted(
    (datetime(year, month, 1, tzinfo=UTC) - _NOON_2000).total_seconds()
    for month, years in [(1, _JANUARIES), (7, _JULIES)]
    for year in years
)

_EXPECTED = "expected a UTC date such as 2001-12-18T17:00:00"


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def seconds_since_j2000(moment: datetime) -> float:
    """A datetime without a zone is in UTC."""
    utc_s = (_in_utc(moment) - _NOON_2000).total_seconds()
    return utc_s + (_FIRST_OFFSET_S + bisect_right(_LEAPS_S, utc_s))


def parse_utc(text: str) -> datetime:
    """The moment that `text` names, in UTC unless it gives an offset. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_freely(text.strip())
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(f"expected a year from {FIRST_YEAR} to {LAST_YEAR}")
    return _in_utc(moment)


def _parse_freely(text: str) -> datetime:
    from dateutil import parser

    if ordinal := re.fullmatch(r"(\d{4})-(\d{3})([T ].*)?", text):  # CCSDS's day of the year
        day = datetime(int(ordinal[1]), 1, 1) + timedelta(days=int(ordinal[2]) - 1)
        if day.year != int(ordinal[1]):
            raise ValueError(f"{ordinal[1]} has no day {ordinal[2]}")
        text = f"{day.date()}{ordinal[3] or ''}"
    if not re.search(r"\d{4}", text) or re.fullmatch(r"\d+[.,]?\d*", text):
        raise ValueError(f"{_EXPECTED}, with its year in four digits")
    # Whatever the text leaves open comes out differently in two readings with opposite habits.
    dotted, year_first = re.match(r"\d\d?\.\d\d?\.", text), re.match(r"\d{4}", text)
    try:
        first, second = (
            parser.parse(
                text,
                default=datetime(2000 + 4 * habit, 1 + 2 * habit, 1 + habit),
                dayfirst=bool(dotted or (habit and not year_first)),
                tzinfos=_zone,
            )
            for habit in (0, 1)
        )
    except (parser.ParserError, OverflowError):
        raise ValueError(_EXPECTED) from None
    if first != second:
        raise ValueError(f"ambiguous: {first.date()} or {second.date()}; {_EXPECTED}")
    return cast(datetime, first)


def _zone(name: str | None, offset_s: int | None) -> int:
    if name and offset_s is None:
        raise ValueError(f"the time zone or scale {name} is not supported; {_EXPECTED}")
    return offset_s or 0
