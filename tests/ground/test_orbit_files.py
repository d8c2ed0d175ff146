from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from flightsw.errors import InputError
from ground import load_scenario, propagate
from ground.physics.orbit_files import ORBIT, read_orbits

MU = 42828.0
ROUND = load_scenario("reference", {"gravity.j2": 0.0, "atmosphere.density_kg_m3": 0.0})
HEAD = "CREATION_DATE = 2026-01-01T00:00:00\nORIGINATOR = TEST\n"
NOON_S = 730 * 86400  # 2001-12-31T12:00:00 TT

# Mars's pole at that date (IAU 2000), and its node on Earth's equator, on EME2000 axes.
RA, DEC = np.radians([317.68143 - 0.1061 * 0.019986, 52.88650 - 0.0609 * 0.019986])
POLE = np.array([np.cos(DEC) * np.cos(RA), np.cos(DEC) * np.sin(RA), np.sin(DEC)])
NODE = np.array([-np.sin(RA), np.cos(RA), 0])
SPEED = np.sqrt(2 * MU * 3488 / (10038 * (10038 + 3488)))
# At apoapsis over the node, heading for the pole: polar, with periapsis at the other node.
STATE = np.concatenate([10038 * NODE, SPEED * POLE])
ELEMENTS = [10038, 3488, 90, 0, 180]
PERIOD_S = 2 * np.pi * np.sqrt(((10038 + 3488) / 2) ** 3 / MU)


def coasted(seconds):
    def rates(_, state):
        return [*state[3:], *(-MU * state[:3] / np.linalg.norm(state[:3]) ** 3)]

    return solve_ivp(rates, (0, seconds), STATE, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]


def epoch(seconds):
    return str(np.datetime64("2001-12-31T12:00:00") + np.timedelta64(round(seconds), "s"))


def about(centre="MARS", frame="EME2000", scale="TT"):
    keys = f"CENTER_NAME = {centre}\nREF_FRAME = {frame}\nTIME_SYSTEM = {scale}\n"
    return f"OBJECT_NAME = A\nOBJECT_ID = B\n{keys}"


def opm(state=STATE, when="2001-12-31T12:00:00", **metadata):
    pairs = zip(("X", "Y", "Z", "X_DOT", "Y_DOT", "Z_DOT"), state, strict=True)
    vector = "".join(f"{key} = {value:.12f}\n" for key, value in pairs)
    return f"CCSDS_OPM_VERS = 2.0\n{HEAD}{about(**metadata)}EPOCH = {when}\n{vector}"


def oem(times_s, usable=""):
    span = f"START_TIME = {epoch(times_s[0])}\n{usable}STOP_TIME = {epoch(times_s[-1])}\n"
    rows = "".join(f"{epoch(t)} {' '.join(f'{x:.12f}' for x in coasted(t))}\n" for t in times_s)
    return f"CCSDS_OEM_VERS = 2.0\n{HEAD}META_START\n{about()}{span}META_STOP\n{rows}"


def row(header, *cells):
    return f"{header}\n{','.join(map(str, cells))}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "orbit").write_text(text)
        return read_orbits(tmp_path / "orbit", ROUND)

    return read


def assert_is_the_orbit(table, times_s, angle_deg=1e-4):
    for elements in np.transpose([table[name] for name in ORBIT]):
        assert elements[:2] == pytest.approx(ELEMENTS[:2], abs=1e-3)
        assert (elements[2:] - ELEMENTS[2:] + 180) % 360 == pytest.approx([180] * 3, abs=angle_deg)
    assert table["epoch_utc"] == pytest.approx(NOON_S + np.array(times_s), abs=0.01)


TILT = np.radians(23.43928)
ECLIPTIC = np.array([[1, 0, 0], [0, np.cos(TILT), np.sin(TILT)], [0, -np.sin(TILT), np.cos(TILT)]])
MERIDIAN, SPIN = np.radians(176.630 + 350.89198226 * 730), np.radians(350.89198226) / 86400
EAST, OUT = np.array(
    [[np.sin(MERIDIAN), np.cos(MERIDIAN), 0], [np.cos(MERIDIAN), -np.sin(MERIDIAN), 0]]
)
UTC_NOON = "2001-12-31T11:58:55.816"
XYZ = "epoch_utc,x_km,y_km,z_km,vx_km_s,vy_km_s,vz_km_s"


@pytest.mark.parametrize(
    "text",
    [
        opm(),
        opm(when="2001-365T11:59:27.816", scale="TAI", frame="ICRF"),
        opm(when=UTC_NOON, scale="UTC", centre="Mars Barycenter"),
        opm(when="2001-12-31T11:59:08.816", scale="GPS").replace("\n", "\r\n"),
        opm((STATE.reshape(2, 3) @ ECLIPTIC.T).ravel(), frame="ECLIPJ2000", scale="TDB"),
        opm([*(10038 * OUT), *(-SPIN * 10038 * EAST + [0, 0, SPEED])], frame="IAU_MARS"),
        oem([0]).replace("\n", " \n"),
        row(XYZ, UTC_NOON, *STATE),
        row("utc,x_m,y_m,z_m,vx_mps,vy_mps,vz_mps,frame", UTC_NOON, *1000 * STATE, "j2000"),
        row(",".join([*ORBIT, "epoch_utc", "center"]), *ELEMENTS, UTC_NOON, "Mars"),
        row(
            ",".join([*ORBIT, "epoch_utc", "frame"]),
            *(10038, 3488, 180 - np.degrees(DEC), np.degrees(RA) - 270, 180, UTC_NOON, "EME2000"),
        ),
    ],
    ids=range(11),
)
def test_each_form_gives_the_same_orbit(read, text):
    assert_is_the_orbit(read(text), [0])


def test_the_pole_of_j2000_is_a_thousandth_of_a_degree_from_that_of_the_date(read):
    table = read(opm([10038, 0, 0, 0, 0, SPEED], frame="MCI"))
    assert_is_the_orbit(table, [0], angle_deg=3e-3)
    assert abs(table["inclination_deg"][0] - 90) > 1e-4


@pytest.mark.parametrize("seconds", [600, 9000, 16000])
def test_a_state_is_flown_to_its_next_apoapsis(read, seconds):
    assert_is_the_orbit(read(opm(coasted(seconds), epoch(seconds))), [PERIOD_S])


def test_an_ephemeris_gives_each_apoapsis_in_it_and_the_next(read):
    times_s = range(0, 20001, 4000)
    assert_is_the_orbit(read(oem(times_s)), [0, PERIOD_S, 2 * PERIOD_S])
    usable = f"USEABLE_START_TIME = {epoch(4000)}\nUSEABLE_STOP_TIME = {epoch(12000)}\n"
    assert_is_the_orbit(read(oem(times_s, usable)), [PERIOD_S])


PLANNED = "MAN_EPOCH_IGNITION = 2002-01-01T00:00:00\nMAN_DURATION = 9\nMAN_DELTA_MASS = -0.1\n"
PLANNED += "MAN_REF_FRAME = RTN\nMAN_DV_1 = 0\nMAN_DV_2 = 0.001\nMAN_DV_3 = 0\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (opm(centre="EARTH"), "CENTER_NAME = EARTH: the orbit is about another body"),
        (row(f"{XYZ},center", UTC_NOON, *STATE, "Venus"), "line 2: center = 'Venus': .* another"),
        (row(XYZ, UTC_NOON, 6778, 0, 0, 0, 7.67, 0), "line 2: .* no closed orbit of Mars"),
        (row(XYZ, UTC_NOON, *1000 * STATE), "no closed orbit of Mars"),
        (opm(STATE * [1, 1, 1, 1e-3, 1e-3, 1e-3]), "are the units right"),
        (opm(frame="TEME"), "REF_FRAME = TEME: expected one of the frames"),
        (opm(scale="UT1"), "TIME_SYSTEM = UT1: expected one of"),
        (opm().replace("Z_DOT", "W_DOT"), "Z_DOT"),
        (opm() + "MASS = 461\n" + PLANNED, "plans a manoeuvre at 2002-01-01"),
        (row(XYZ.removeprefix("epoch_utc,"), *STATE), "no column epoch_utc"),
    ],
    ids=range(10),
)
def test_what_cannot_be_flown_is_named(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_propagate_takes_a_file(tmp_path):
    (tmp_path / "start.opm").write_text(opm())
    flown = propagate(ROUND, tmp_path / "start.opm", delta_v_mps=1)
    assert flown["duration_s"] == pytest.approx(PERIOD_S, rel=2e-3)
    assert flown["next_periapsis_radius_km"] == pytest.approx(3488 + 6.34, abs=0.01)  # 4a²v/μ


def test_a_scenario_starts_from_a_file_beside_it(tmp_path):
    (tmp_path / "start.oem").write_text(oem([0]))
    path = tmp_path / "mine.toml"
    path.write_text('extends = "odyssey"\n[start]\nfile = "start.oem"\nraan_deg = [1, 2]\n')
    start = load_scenario(path, ["start.aop_deg=170"]).start
    assert start.apoapsis_radius_km == pytest.approx((10038, 10038))
    assert start.periapsis_radius_km == pytest.approx((3488, 3488), abs=0.1)  # μ differs a little
    assert start.epoch_utc[0] == datetime.fromisoformat(UTC_NOON).replace(tzinfo=UTC)
    assert (start.raan_deg, start.aop_deg) == ((1, 2), (170, 170))
    assert load_scenario("odyssey", {"start.file": tmp_path / "start.oem"}).start.aop_deg == (
        pytest.approx((180, 180))
    )


def test_a_start_needs_its_date(tmp_path):
    (tmp_path / "start.csv").write_text(row(",".join(ORBIT), *ELEMENTS))
    with pytest.raises(InputError, match="has no epoch_utc"):
        load_scenario("odyssey", {"start.file": tmp_path / "start.csv"})
