"""Read the states in a JPL Horizons vector table, in its text or CSV layout."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from flightsw.errors import InputError
from ground.epoch import DAY_S, clock_of
from ground.orbit_files.states import States, keyword, states_of
from ground.physics.body import AU_KM
from ground.physics.frames import OWN_FRAME, Frames
from ground.tables import number

MARK = r"(?m)^\$\$SOE"

_COMPONENTS = ["X", "Y", "Z", "VX", "VY", "VZ"]
_UNITS = {"KM-S": (1.0, 1.0), "KM-D": (1.0, DAY_S), "AU-D": (AU_KM, DAY_S)}  # (km, s) per unit
_SCALES = {"UT": "UTC", "CT": "TDB"}  # Horizons's UT is UTC from 1962; CT is its old name for TDB
# Our frame for each value of "Reference frame", or of "Coordinate systm" (sic) in older tables.
_PLANES = {
    r"ICRF$|Earth Mean Equator and Equinox of Reference Epoch": "ICRF",
    r"Ecliptic of J2000|Ecliptic and Mean Equinox of Reference Epoch": "ECLIPJ2000",
    r"\w+ Mean Equator and Node of Date": OWN_FRAME,
}
_DATE = re.compile(r"A\.D\. (\d{4}-\w{3}-\d\d [\d:.]+)")
_NUMBER = re.compile(r"[-+−]?\.?\d[\d.]*(?:[Ee][-+]?\d+)?")


def read(path: Path, lines: Iterable[str], frames: Frames) -> States:
    head, _, rest = "".join(lines).partition("$$SOE")
    body, end, _ = rest.partition("$$EOE")
    if not end:
        raise InputError(f"{path}: no $$EOE after the states; is the Horizons table cut short?")
    header = {
        key.strip(): value.partition("{")[0].strip()
        for key, colon, value in (line.partition(":") for line in head.splitlines())
        if colon
    }

    def given(key: str) -> str:
        if key not in header:
            raise InputError(f"{path}: no line '{key}'; expected Horizons's whole header")
        return header[key]

    centre = given("Center body name").partition("(")[0].strip()
    keyword(path, "Center body name", frames.require_centre, centre)
    for key, expected in (
        ("Center-site name", "BODY CENTER"),
        ("Output type", "GEOMETRIC cartesian"),
    ):
        if not header.get(key, expected).startswith(expected):
            raise InputError(f"{path}: {key} = {header[key][:60]}: expected {expected}")
    if "1950" in header.get("Reference frame", ""):
        raise InputError(f"{path}: its reference frame is of B1950; expected the ICRF")
    plane = header.get("Coordinate systm") or given("Reference frame")
    frame = keyword(path, "Reference frame", lambda text: frames.number(_plane(text)), plane)
    km, seconds = keyword(path, "Output units", _units, given("Output units"))
    # Skip the optional TDB − UT column, which comes before X.
    skipped = int("delta-T" in head.rpartition("JD")[2] or "del_T" in body)
    records = _rows(path, body, head.count("\n") + 1, _clock(path, head), skipped)
    rows = np.array([*records]).reshape(-1, 8)
    vectors = rows[:, 2:] * np.repeat([km, km / seconds], 3)
    return states_of(path, frames, rows[:, 0].astype(int), rows[:, 1], vectors, frame)


def _component(text: str) -> float:
    return number(text, decimal_comma=False)


def _plane(text: str) -> str:
    for pattern, frame in _PLANES.items():
        if re.match(pattern, text, re.IGNORECASE):
            return frame
    raise ValueError("expected the ICRF's equator, or the ecliptic of J2000")


def _units(text: str) -> tuple[float, float]:
    if text not in _UNITS:
        raise ValueError(f"expected one of {', '.join(_UNITS)}")
    return _UNITS[text]


def _clock(path: Path, head: str) -> Callable[[str], float]:
    """Return a date parser for the time scale in the Julian date's heading, such as JDTDB."""
    scale, *_ = re.findall(r"(?m)^[ \t]*JD([A-Z]+)\b", head)[-1:] or [""]
    components = re.findall(r"\bV?[XYZ]\b", head.rpartition(f"JD{scale}")[2])
    if not scale or components[:6] != _COMPONENTS:
        raise InputError(
            f"{path}: expected the headings JDTDB, {', '.join(_COMPONENTS)}; ask Horizons for a "
            "vector table with positions and velocities"
        )
    return keyword(path, "the time scale", clock_of, _SCALES.get(scale, scale))


def _rows(
    path: Path, body: str, first_line: int, clock: Callable[[str], float], skipped: int
) -> Iterator[list[float]]:
    """Yield each record's line number, time and state. The state follows the calendar date."""
    before, *parts = _DATE.split(body)
    line = first_line + before.count("\n")
    for date, record in zip(parts[::2], parts[1::2], strict=True):
        cells = _NUMBER.findall(record)[skipped : skipped + 6]
        if len(cells) < 6 or re.search(r",\s*,", record):
            raise InputError(f"{path}, line {line}: a component is missing; expected X to VZ")
        time_s = keyword(path, f"the date on line {line}", clock, date)
        state = (keyword(path, f"a number on line {line}", _component, cell) for cell in cells)
        yield [line, time_s, *state]
        line += record.count("\n")
