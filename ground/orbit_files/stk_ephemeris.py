"""Read the states in an STK ephemeris file (.e), which GMAT and FreeFlyer also write."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from flightsw.errors import InputError
from ground.epoch import utc_seconds
from ground.orbit_files.states import States, keyword, states_of
from ground.physics.frames import Frames
from ground.tables import Column, read_table

MARK = r"(?im)^[ \t]*BEGIN[ \t]+Ephemeris\b"

_COLUMNS = "time", "x", "y", "z", "vx", "vy", "vz"
_KM = {"meters": 1e-3, "kilometers": 1.0}


def read(path: Path, lines: Iterable[str], frames: Frames) -> States:
    """Times are seconds from ScenarioEpoch, which is in UTC. Distances are in metres by default."""
    rest, header, above = iter(lines), {"distanceunit": "Meters", "timeformat": "EpSec"}, 0
    for line in rest:
        key, *value = line.split() or [""]
        header[key.lower()], above = " ".join(value), above + 1
        if key.lower() in ("ephemeristimeposvel", "ephemeristimeposvelacc"):
            break
    else:
        raise InputError(f"{path}: no EphemerisTimePosVel; expected positions and velocities")

    def given(key: str, *allowed: str) -> str:
        if (value := header.get(key.lower())) is None:
            raise InputError(f"{path}: no {key}; without it the states cannot be placed")
        if allowed and value.lower() not in map(str.lower, allowed):
            raise InputError(f"{path}: {key} = {value[:60]}: expected {' or '.join(allowed)}")
        return value

    keyword(path, "CentralBody", frames.require_centre, given("CentralBody"))
    name = given("CoordinateSystem", "J2000", "ICRF", "Fixed")
    name = frames.fixed_name if name.lower() == "fixed" else name
    frame = keyword(path, "CoordinateSystem", frames.number, name)
    given("TimeFormat", "EpSec")
    epoch_s = keyword(path, "ScenarioEpoch", utc_seconds, given("ScenarioEpoch"))
    km = _KM[given("DistanceUnit", "Meters", "Kilometers").lower()]
    rows = takewhile(lambda line: not re.match(r"(?i)\s*(END|Covariance|StateError)", line), rest)
    columns = [*map(Column, _COLUMNS)]
    table = read_table(path, columns, _COLUMNS, lines=rows, skipped=above)
    table.require("time", abs(table["time"]) < 3e9, "expected seconds from ScenarioEpoch")
    vectors = km * np.transpose([table[name] for name in _COLUMNS[1:]])
    return states_of(path, frames, table.lines, epoch_s + table["time"], vectors, frame)
