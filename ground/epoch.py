"""Parse dates, and convert them to and from simulator time: TT seconds since J2000."""

import re
from bisect import bisect_right
from calendar import isleap
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

DAY_S = 86_400.0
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

# TT minus each time scale, in seconds, by definition. TDB (SPICE's ET) is within 2 ms of TT and is
# taken as equal to it. GMAT's A.1 is 0.0343817 s ahead of TAI.
_BEHIND_TT_S = {
    "TT": 0,
    "TDT": 0,
    "TDB": 0,
    "ET": 0,
    "TAI": 32.184,
    "GPS": 51.184,
    "A1": 32.1496183,
}
TIME_SYSTEMS = ("UTC", *_BEHIND_TT_S)

_EXPECTED = "expected a UTC date such as 2001-12-18T17:00:00"

_CLOCK = re.compile(
    r"T?(?<![\d+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" *(?P<half>[AP]M)? *(?:Z|UTCG?|UT|GMT)?"
    r"(?: *(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?\b"
)
_IGNORED_WORDS = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(?<=\d)(ST|ND|RD|TH)\b|UTC$")
_LEAP_SECOND = re.compile(r"(?<=\d:\d\d:)60(?!\d)")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d")


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def seconds_since_j2000(moment: datetime) -> float:
    """Return TT seconds since J2000. A datetime without a zone is taken as UTC."""
    utc_s = (_in_utc(moment) - _NOON_2000).total_seconds()
    return utc_s + (_FIRST_OFFSET_S + bisect_right(_LEAPS_S, utc_s))


def utc_seconds(text: str) -> float:
    """Convert a UTC date, even in a leap second, to TT seconds since J2000. Raises ValueError."""
    if ":60" not in text or not _LEAP_SECOND.search(text):
        return seconds_since_j2000(parse_utc(text))
    before = parse_utc(_LEAP_SECOND.sub("59", text))
    before_s = seconds_since_j2000(before)
    if seconds_since_j2000(before + timedelta(seconds=1)) - before_s < 1.5:
        raise ValueError("second 60, but no leap second is known at that minute")
    return before_s + 1


def clock_of(time_system: str) -> Callable[[str], float]:
    """Return a parser of dates in `time_system`, giving TT seconds since J2000."""
    name = time_system.strip().upper()
    if name == "UTC":
        return utc_seconds
    if name not in _BEHIND_TT_S:
        raise ValueError(f"expected one of the time systems {', '.join(TIME_SYSTEMS)}")
    return lambda text: (parse_utc(text) - _NOON_2000).total_seconds() + _BEHIND_TT_S[name]


def parse_utc(text: str) -> datetime:
    """Parse a date and time, which is taken as UTC unless it has an offset. Raises ValueError."""
    text = text.strip().upper().replace("−", "-")
    try:
        # Bypass fromisoformat for "2001-12-18+02:00": it would read the offset as a time of day.
        moment = datetime.fromisoformat(text if text[10:11] not in ("+", "-") else "")
    except ValueError:
        moment = _spelt_out(text)
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(f"expected a year from {FIRST_YEAR} to {LAST_YEAR}")
    return _in_utc(moment)


def _spelt_out(text: str) -> datetime:
    """Parse a non-ISO date, with any time of day before or after it. `UTC+2` is ahead of UTC."""
    if not (clock := _CLOCK.search(text)):
        return _day(text)
    day = _day(f"{text[: clock.start()]} {text[clock.end() :]}".strip())
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "PM")
    ahead = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    zone = timezone(-ahead if clock["sign"] == "-" else ahead)
    seconds = timedelta(seconds=float((clock["second"] or "0").replace(",", ".")))
    return day.replace(hour=hour, minute=int(clock["minute"]), tzinfo=zone) + seconds


@lru_cache(maxsize=1024)
def _day(text: str) -> datetime:
    """Parse a calendar day by trying every layout. Refuse it if two give different days."""
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", _IGNORED_WORDS.sub("", text)))
    if ordinal := re.fullmatch(r"(\d{4}) (\d{3})", words):  # CCSDS's day of the year
        year, number = map(int, ordinal.groups())
        if not 1 <= number <= 365 + isleap(year):
            raise ValueError(f"{year} has no day {number}")
        return datetime(year, 1, 1) + timedelta(days=number - 1)
    month_first = [] if re.match(r"\d+\.", text) else ["%m %d %Y"]  # dotted dates put the day first
    days = set()
    for layout in ["%Y %m %d", "%d %m %Y", *month_first, *_MONTH_NAMED]:
        with suppress(ValueError):
            days.add(datetime.strptime(words.replace("SEPT ", "SEP "), layout))
    if len(days) > 1:
        raise ValueError(f"ambiguous: {min(days).date()} or {max(days).date()}; {_EXPECTED}")
    if days:
        return days.pop()
    if zone := re.search(r" ([A-Z]{2,5})$", words):
        raise ValueError(f"the time zone or scale {zone[1]} is not supported; {_EXPECTED}")
    raise ValueError(f"{_EXPECTED}, with its day, its month and its year in four digits")


def utc_of(time_s: float) -> datetime:
    """The inverse of `seconds_since_j2000`."""
    utc_s = time_s - _FIRST_OFFSET_S
    leaps = bisect_right(_LEAPS_S, utc_s - bisect_right(_LEAPS_S, utc_s))
    return _NOON_2000 + timedelta(seconds=utc_s - leaps)


def iso_utc(time_s: float) -> str:
    return utc_of(time_s).isoformat(timespec="milliseconds").replace("+00:00", "Z")
