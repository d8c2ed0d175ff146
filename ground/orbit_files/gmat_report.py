"""Read the states in a GMAT ReportFile, whose headings look like `Sat.MarsMJ2000Eq.X`."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from flightsw.errors import InputError
from ground.epoch import clock_of
from ground.orbit_files.states import States, keyword, states_of
from ground.physics.frames import Frames
from ground.tables import MAX_TITLE_LINES, Column, number, read_table

MARK = r"\b\w+\.(\w+\.)?VX\b"

_COMPONENTS = "X", "Y", "Z", "VX", "VY", "VZ"
_DAY_ZERO = datetime(1941, 1, 5, 12)  # the origin of GMAT's modified Julian date: JD 2,430,000
_TIME = re.compile(r"\b\w+\.(UTC|TAI|TT|TDB|A1)(Gregorian|ModJulian)\b")


def read(path: Path, lines: Iterable[str], frames: Frames) -> States:
    rest = iter(lines)
    head = list(islice(rest, MAX_TITLE_LINES))
    header = next((line for line in head if re.search(MARK, line)), "")
    if len(systems := set(re.findall(r"\b(\w+)\.(?:(\w+)\.)?VX\b", header))) > 1:
        # The report may also give the state relative to Earth. Keep this planet's columns.
        systems = {each for each in systems if each[1].upper().startswith(frames.title.upper())}
    if len(systems) != 1 or not (time := _TIME.search(header)):
        raise InputError(
            f"{path}: expected one spacecraft's UTCGregorian or A1ModJulian, and its X to VZ in "
            f"one coordinate system, such as {frames.title}MJ2000Eq"
        )
    ((craft, system),) = systems
    frame = keyword(path, "the coordinate system", partial(_frame, frames), system or "none")
    clock = clock_of(time[1])
    date = Column(
        time[0], parse=clock if time[2] == "Gregorian" else partial(_modified_julian_s, clock)
    )
    columns = [Column(f"{craft}.{system}.{name}") for name in _COMPONENTS]
    table = read_table(path, [date, *columns], lines=chain(head, rest))
    vectors = np.transpose([table[column.name] for column in columns])
    return states_of(path, frames, table.lines, table[date.name], vectors, frame)


def _frame(frames: Frames, system: str) -> int:
    """Return the frame number of a GMAT coordinate system. Users name these freely, so accept only
    a name that states origin and axes: `MarsInertial` could use Earth's equator or Mars's."""
    names = {"MJ2000Eq": "EME2000", "MJ2000Ec": "ECLIPJ2000", "ICRF": "ICRF"}
    names |= dict.fromkeys(("Fixed", "BodyFixed"), frames.fixed_name)
    for axes, name in names.items():
        if system.replace("_", "").upper() == (frames.title + axes).upper():
            return frames.number(name)
    expected = ", ".join(frames.title + axes for axes in names)
    raise ValueError(f"expected a name that gives its origin and its axes: {expected}")


def _modified_julian_s(clock: Callable[[str], float], text: str) -> float:
    if not 0 < (days := number(text, decimal_comma=False)) < 90_000:
        raise ValueError("expected days from noon on 5 January 1941")
    return clock((_DAY_ZERO + timedelta(days)).isoformat())
