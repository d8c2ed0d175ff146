"""A user's orbits, from a CCSDS message or a table of elements or of states."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from flightsw.binding import STATUSES, ffi, lib
from flightsw.errors import InputError
from ground.physics.body import axes
from ground.physics.ccsds_orbits import State, read_message
from ground.physics.epoch import parse_utc, seconds_since_j2000
from ground.physics.frames import Frames
from ground.physics.planet import drag_values, epoch_s, true_planet
from ground.physics.trajectory import Floats, osculating, trace
from ground.scenario.plausibility import MAX_RADIUS_KM
from ground.scenario.schema import Scenario
from ground.tables import MAX_TITLE_LINES, Column, Table, read_lines, read_table

ORBIT = tuple(name for name, _ in ffi.typeof("ab_orbit").fields)
AT_APOAPSIS_DEG = 0.05  # of true anomaly: some seconds, within which J2 blurs the apoapsis anyway
MAX_STATES = 100_000  # each is converted, and flown to its apoapsis, one by one

# The burn and the date, wherever a table gives them.
BURN = Column(
    "delta_v_mps",
    0.0,
    ("dv_mps", "delta_v_m_s", "dv_m_s", "burn_mps", "burn_m_s"),
    resembles="^dv|deltav|^burn(k?m|cm|$)|^man(o?e)?uv(er|re)(k?m|cm|$)|^impulse",
)
DATE = Column(
    "epoch_utc",
    math.nan,
    ("epoch_utc", "epoch", "utc", "date", "date_utc", "time_utc", "datetime", "timestamp"),
    ranked=True,
    parse=lambda text: seconds_since_j2000(parse_utc(text)),
    resembles="epoch|^date|date$|utc$|^utc|^time(s|$)|^m?jd",
)
ANOMALY = Column("true_anomaly_deg", 180.0, ("ta_deg",), resembles="anomaly")
_VECTOR = (
    *(Column(f"{axis}_km", aliases=(f"{axis}_m",)) for axis in "xyz"),
    *(
        Column(f"v{axis}_km_s", aliases=(f"{axis}_dot_km_s", f"v{axis}_mps", f"v{axis}_m_s"))
        for axis in "xyz"
    ),
)


def read_states(path: Path, scenario: Scenario, more: Sequence[Column] = ()) -> Table:
    """Osculating elements in the body's frame: columns of ORBIT, ANOMALY, DATE, BURN and `more`.

    DATE is in seconds since J2000. A table of elements need not give it."""
    lines = read_lines(path)
    head = list(islice(lines, MAX_TITLE_LINES))
    lines, top = chain(head, lines), "".join(head)
    if re.search(r"CCSDS_[A-Z]{3}_VERS", top):
        states = read_message(path, "\n".join(map(str.strip, lines)), Frames(scenario.planet))
        usual = {c.name: np.full(len(states), c.default) for c in (BURN, *more)}
        table = Table(path, np.zeros(len(states), np.int64), usual, {DATE.name: "EPOCH"}, ())
        return _with_states(table, states, scenario)
    if re.search(r"(?i)(\bv_?x|\bx_?dot)", top) and not re.search(r"(?i)apoapsis.radius", top):
        return _read_vectors(path, lines, scenario, more)
    return _read_elements(path, lines, scenario, more)


def read_orbits(path: Path, scenario: Scenario) -> Table:
    """As `read_states`, with each orbit at its next apoapsis."""
    table = read_states(path, scenario)
    if len(rows := np.flatnonzero(~at_apoapsis(table[ANOMALY.name]))) > MAX_STATES:
        raise InputError(f"{path}: expected at most {MAX_STATES:,} orbits that are not at apoapsis")
    planet = true_planet(scenario) if len(rows) else None
    for row in rows.tolist():
        assert planet is not None
        anomaly_rad = math.remainder(math.radians(table[ANOMALY.name][row]), math.tau)
        orbit, time_s = [table[name][row] for name in ORBIT], table[DATE.name][row]
        flown, _ = trace(planet, drag_values(scenario), orbit, anomaly_rad, time_s)
        require_apoapsis(flown.status, where(table, row))
        for name in ORBIT:
            table[name][row] = getattr(flown.next, name)
        table[DATE.name][row] += flown.duration_s
        table[ANOMALY.name][row] = 180
    return table


def at_apoapsis(anomaly_deg: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    return np.less_equal(abs(anomaly_deg % 360 - 180), AT_APOAPSIS_DEG)


def where(table: Table, row: int) -> str:
    return f"{table.path}, line {table.lines[row]}" if table.lines[row] else str(table.path)


def require_apoapsis(status: int, place: str) -> None:
    if status != lib.AB_STATUS_OK:
        raise InputError(f"{place}: the orbit reaches no next apoapsis ({STATUSES[status]})")


def check_elements(table: Table, scenario: Scenario) -> None:
    surface_km = scenario.planet.polar_radius_km
    metres = f"expected at most {MAX_RADIUS_KM:,.0f} km; is it in metres?"
    altitude = "deep inside the planet; expected a radius from its centre, not an altitude"
    # A periapsis a little under the ground is an impact, and no slip of the pen.
    for name, least_km in zip(ORBIT, (surface_km, surface_km / 2), strict=False):
        table.require(name, table[name] <= MAX_RADIUS_KM, metres)
        table.require(name, table[name] > least_km, altitude)
    apoapsis, periapsis, inclination, *angles = ORBIT
    table.require(apoapsis, table[apoapsis] >= table[periapsis], f"expected at least {periapsis}")
    table.require(inclination, abs(table[inclination] - 90) <= 90, "expected 0 to 180")
    for name in angles:
        table.require(name, abs(table[name]) <= 720, "expected -720 to 720")


def _centre_and_frame(frames: Frames, usual: int | None) -> tuple[Column, Column]:
    aliases = "center_name", "centre", "central_body"
    return (
        Column("center", 0.0, aliases, parse=frames.require_centre),
        Column("frame", usual, ("ref_frame",), parse=frames.number),
    )


def _read_elements(
    path: Path, lines: Iterator[str], scenario: Scenario, more: Sequence[Column]
) -> Table:
    date, frames = replace(DATE, default=epoch_s(scenario)), Frames(scenario.planet)
    columns = [*map(Column, ORBIT), BURN, date, ANOMALY, *_centre_and_frame(frames, 0), *more]
    table = read_table(path, columns, lines=lines)
    check_elements(table, scenario)
    if not table["frame"].any():
        return table
    inertial = np.take(frames.names, table["frame"].astype(int)) != frames.fixed_name
    table.require("frame", inertial, "it turns; expected an inertial frame for elements")
    rows = zip(*(table[name] for name in (*ORBIT, ANOMALY.name)), strict=True)
    vectors = (_vector_of(scenario.planet.mu_km3_s2, *row) for row in rows)
    return _with_states(table, _states_of(table, vectors), scenario)


def _read_vectors(
    path: Path, lines: Iterator[str], scenario: Scenario, more: Sequence[Column]
) -> Table:
    frames = Frames(scenario.planet)
    named = _centre_and_frame(
        frames, frames.number("EME2000") if scenario.planet.has_pole else None
    )
    columns = [*_VECTOR, replace(DATE, default=None), BURN, *named, *more]
    table = read_table(path, columns, lines=lines)
    parts = [table[c.name] / (1 if "_km" in table.found[c.name] else 1000) for c in _VECTOR]
    return _with_states(table, _states_of(table, iter(np.transpose(parts))), scenario)


def _states_of(table: Table, vectors: Iterator[Floats]) -> list[State]:
    if len(table.lines) > MAX_STATES:
        raise InputError(f"{table.path}: expected at most {MAX_STATES:,} states in another frame")
    rows = zip(table.lines, table[DATE.name], table["frame"], vectors, strict=True)
    return [State(f"line {line}", time, int(frame), vector) for line, time, frame, vector in rows]


def _vector_of(mu: float, apoapsis_km: float, periapsis_km: float, *angles_deg: float) -> Floats:
    inclination, raan, aop, anomaly = angles_deg
    e = (apoapsis_km - periapsis_km) / (apoapsis_km + periapsis_km)
    semi_latus = periapsis_km * (1 + e)
    cos, sin = math.cos(math.radians(anomaly)), math.sin(math.radians(anomaly))
    position = semi_latus / (1 + e * cos) * np.array([cos, sin, 0])
    velocity = math.sqrt(mu / semi_latus) * np.array([-sin, e + cos, 0])
    return np.ravel([position, velocity] @ axes(raan, inclination, aop).T)


def _with_states(table: Table, states: Sequence[State], scenario: Scenario) -> Table:
    planet, frames = scenario.planet, Frames(scenario.planet)
    rows = []
    for label, time_s, frame, vector in states:
        state = frames.in_own_frame(vector, frame, time_s)
        radius_km, speed_km_s = math.hypot(*state[:3]), math.hypot(*state[3:])
        found = f"{table.path}, {label}: {speed_km_s:.4g} km/s at a radius of {radius_km:.5g} km"
        axis_inverse = 2 / max(radius_km, 1) - speed_km_s**2 / planet.mu_km3_s2
        if not (radius_km > planet.polar_radius_km and axis_inverse > 2 / MAX_RADIUS_KM):
            raise InputError(
                f"{found} is no closed orbit of {frames.title}; is it about another body?"
            )
        if math.hypot(*np.cross(state[:3], state[3:])) ** 2 < planet.mu_km3_s2 * 1000:
            raise InputError(f"{found} falls nearly straight down; are the units right?")
        elements, anomaly_rad = osculating(state, planet.mu_km3_s2)
        rows.append([*elements, math.degrees(anomaly_rad), time_s])
    columns = zip((*ORBIT, ANOMALY.name, DATE.name), np.transpose(rows).copy(), strict=True)
    return replace(table, columns=table.columns | dict(columns))
