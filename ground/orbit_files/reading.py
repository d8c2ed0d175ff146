"""Read a user's orbits from a navigation message, an ephemeris, or a table of orbits."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from flightsw.binding import STATUSES, ffi, lib
from flightsw.errors import InputError
from ground.epoch import utc_seconds
from ground.orbit_files import ccsds_orbits, gmat_report, horizons_vectors, stk_ephemeris
from ground.orbit_files.ephemeris import AT_APOAPSIS_DEG, apoapsis_rows
from ground.orbit_files.states import States, elements_of, states_of
from ground.orbit_files.table_frames import frame_columns, with_frames
from ground.physics.body import axes
from ground.physics.frames import Frames
from ground.physics.planet import drag_values, epoch_s, true_planet
from ground.physics.trajectory import Floats, trace
from ground.schema.plausibility import MAX_RADIUS_KM
from ground.schema.scenario import Scenario
from ground.tables import MAX_TITLE_LINES, Column, Table, read_lines, read_table

ORBIT = tuple(name for name, _ in ffi.typeof("ab_orbit").fields)
MAX_STATES = 100_000  # limits the run time, since states are converted and propagated one by one
MARKED_LINES = 1000  # lines searched to recognise the file's format; Horizons has a long preamble
STATES_FRAME = "EME2000"  # the default frame of a table of Cartesian states

# The burn and date columns, shared by every kind of table.
BURN = Column(
    "delta_v_mps",
    0.0,
    ("dv_mps", "delta_v_m_s", "dv_m_s", "burn_mps", "burn_m_s"),
    resembles="^dv|deltav|^(?!drag).*dv(k?m|cm|mm|$)"
    "|^(burn|man(o?e)?uv(er|re)|abm|otm|tcm|trim)(size)?(k?m|cm|$)|^impulse",
)
DATE = Column(
    "epoch_utc",
    math.nan,
    (
        *("epoch_utc", "epoch", "utc", "date", "date_utc", "time_utc", "time_utcg"),
        *("datetime", "timestamp"),
    ),
    ranked=True,
    parse=utc_seconds,
    resembles="epoch|^date|date$|utc$|^utc|^time(s$|sec|$)|^m?jd|^(time)?(tdb|tt|tai|et)g?$",
)
ANOMALY = Column("true_anomaly_deg", 180.0, ("ta_deg",), resembles="anomaly|^(ta|nu|ma)(deg|rad)?$")
_SPEEDS = "km_sec", "mps", "m_s", "m_sec"
_VECTOR = (
    *(Column(f"{axis}_km", aliases=(f"{axis}_m",)) for axis in "xyz"),
    *(
        Column(f"v{axis}_km_s", aliases=(f"{axis}_dot_km_s", *(f"v{axis}_{u}" for u in _SPEEDS)))
        for axis in "xyz"
    ),
)


def read_states(
    path: Path, scenario: Scenario, more: Sequence[Column] = (), one_spacecraft: bool = False
) -> Table:
    """Read osculating elements in the body's frame, as ORBIT, ANOMALY, DATE, BURN and `more`.

    DATE is in seconds since J2000, and is optional in a table of elements.
    An ephemeris is reduced to one row per apoapsis. A table keeps every row, unless
    `one_spacecraft` says that its rows sample one trajectory, like an ephemeris."""
    lines, frames = read_lines(path), Frames(scenario.planet)
    head = list(islice(lines, MARKED_LINES))
    lines, top = chain(head, lines), "".join(head)
    for form in ccsds_orbits, horizons_vectors, stk_ephemeris, gmat_report:
        if re.search(form.MARK, top):
            states = form.read(path, lines, frames)
            return _ephemeris_table(states.rows(apoapsis_rows(states, scenario)), scenario, more)
    top = "".join(head[:MAX_TITLE_LINES])
    if re.search(r"(?i)(\bv_?x|\bx_?dot)", top) and not re.search(r"(?i)apoapsis.radius", top):
        table, vectors = _read_vectors(path, lines, frames, more)
    else:
        table = _read_elements(path, lines, scenario, frames, more)
        one_spacecraft &= {DATE.name, ANOMALY.name} <= table.found.keys()
        if not (one_spacecraft or table["frame"].any()):
            return table
        vectors = _vectors_of(table, scenario.planet.mu_km3_s2)
    states = states_of(path, frames, table.lines, table[DATE.name], vectors, table["frame"])
    if one_spacecraft:
        rows = np.argsort(states.times_s, kind="stable")
        rows = rows[apoapsis_rows(states.rows(rows), scenario)]
        table, states = table.rows(rows), states.rows(rows)
    return _with_elements(table, states, scenario)


def read_orbits(path: Path, scenario: Scenario) -> Table:
    """Read as `read_states` does, then propagate any orbit not at apoapsis to its next one."""
    table = read_states(path, scenario)
    if len(rows := np.flatnonzero(~at_apoapsis(table[ANOMALY.name]))) > MAX_STATES:
        raise InputError(f"{path}: expected at most {MAX_STATES:,} orbits that are not at apoapsis")
    planet = true_planet(scenario) if len(rows) else None
    for row in rows.tolist():
        assert planet is not None
        anomaly_rad = math.remainder(math.radians(table[ANOMALY.name][row]), math.tau)
        orbit, time_s = [table[name][row] for name in ORBIT], table[DATE.name][row]
        flown, _ = trace(planet, drag_values(scenario), orbit, anomaly_rad, time_s)
        require_apoapsis(flown.status, table.where(row))
        for name in ORBIT:
            table[name][row] = getattr(flown.next, name)
        table[DATE.name][row] += flown.duration_s
        table[ANOMALY.name][row] = 180
    return table


def at_apoapsis(anomaly_deg: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    return np.less_equal(abs(anomaly_deg % 360 - 180), AT_APOAPSIS_DEG)


def require_apoapsis(status: int, place: str) -> None:
    if status != lib.AB_STATUS_OK:
        raise InputError(f"{place}: the orbit reaches no next apoapsis ({STATUSES[status]})")


def check_elements(table: Table, scenario: Scenario) -> None:
    surface_km = scenario.planet.polar_radius_km
    metres = f"expected at most {MAX_RADIUS_KM:,.0f} km; is it in metres?"
    altitude = "deep inside the planet; expected a radius from its centre, not an altitude"
    # A periapsis underground is a valid impact, but one under half the radius must be an altitude.
    for name, least_km in zip(ORBIT, (surface_km, surface_km / 2), strict=False):
        table.require(name, table[name] <= MAX_RADIUS_KM, metres)
        table.require(name, table[name] > least_km, altitude)
    apoapsis, periapsis, inclination, *angles = ORBIT
    table.require(apoapsis, table[apoapsis] >= table[periapsis], f"expected at least {periapsis}")
    table.require(inclination, abs(table[inclination] - 90) <= 90, "expected 0 to 180")
    for name in angles:
        table.require(name, abs(table[name]) <= 720, "expected -720 to 720")


def _read_elements(
    path: Path, lines: Iterator[str], scenario: Scenario, frames: Frames, more: Sequence[Column]
) -> Table:
    date = replace(DATE, default=epoch_s(scenario))
    columns = [*map(Column, ORBIT), BURN, date, ANOMALY, *frame_columns(frames), *more]
    table = with_frames(read_table(path, columns, lines=lines), frames, frames.names[0])
    check_elements(table, scenario)
    inertial = ~frames.turning(table["frame"])
    table.require("frame", inertial, "it is body-fixed; expected an inertial frame for elements")
    return table


def _read_vectors(
    path: Path, lines: Iterator[str], frames: Frames, more: Sequence[Column]
) -> tuple[Table, Floats]:
    columns = [*_VECTOR, replace(DATE, default=None), BURN, *frame_columns(frames), *more]
    table = with_frames(read_table(path, columns, lines=lines), frames, STATES_FRAME)
    parts = [table[c.name] / (1 if "_km" in table.found[c.name] else 1000) for c in _VECTOR]
    return table, np.transpose(parts)


def _vectors_of(table: Table, mu: float) -> Floats:
    _check_count(table)
    rows = zip(*(table[name] for name in (*ORBIT, ANOMALY.name)), strict=True)
    return np.array([_vector_of(mu, *row) for row in rows])


def _vector_of(mu: float, apoapsis_km: float, periapsis_km: float, *angles_deg: float) -> Floats:
    inclination, raan, aop, anomaly = angles_deg
    e = (apoapsis_km - periapsis_km) / (apoapsis_km + periapsis_km)
    semi_latus = periapsis_km * (1 + e)
    cos, sin = math.cos(math.radians(anomaly)), math.sin(math.radians(anomaly))
    position = semi_latus / (1 + e * cos) * np.array([cos, sin, 0])
    velocity = math.sqrt(mu / semi_latus) * np.array([-sin, e + cos, 0])
    return np.ravel([position, velocity] @ axes(raan, inclination, aop).T)


def _ephemeris_table(states: States, scenario: Scenario, more: Sequence[Column]) -> Table:
    usual = {column.name: np.full(len(states.lines), column.default) for column in (BURN, *more)}
    found = {DATE.name: "its epoch", "frame": "its header"}
    return _with_elements(Table(states.path, states.lines, usual, found), states, scenario)


def _with_elements(table: Table, states: States, scenario: Scenario) -> Table:
    _check_count(table)
    elements = elements_of(states, scenario.planet).T.copy()
    columns = dict(zip((*ORBIT, ANOMALY.name), elements, strict=True))
    return replace(table, columns=table.columns | columns | {DATE.name: states.times_s.copy()})


def _check_count(table: Table) -> None:
    if len(table.lines) > MAX_STATES:
        raise InputError(f"{table.path}: expected at most {MAX_STATES:,} states in another frame")
