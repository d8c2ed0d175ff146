import math
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from flightsw.errors import InputError
from ground import load_scenario, propagate
from ground.flown.mission import read_fixes
from ground.orbit_files.reading import ORBIT, read_orbits

MU = 42828.0
ROUND = load_scenario("reference", {"gravity.j2": 0.0, "atmosphere.density_kg_m3": 0.0})
HEAD = "CREATION_DATE = 2026-01-01T00:00:00\nORIGINATOR = TEST\n"
NOON_S = 730 * 86400  # 2001-12-31T12:00:00 TT

# Mars's pole at that date (IAU 2000), and its node on Earth's equator, on EME2000 axes.
RA, DEC = np.radians([317.68143 - 0.1061 * 0.019986, 52.88650 - 0.0609 * 0.019986])
POLE = np.array([np.cos(DEC) * np.cos(RA), np.cos(DEC) * np.sin(RA), np.sin(DEC)])
NODE = np.array([-np.sin(RA), np.cos(RA), 0])
SPEED = np.sqrt(2 * MU * 3488 / (10038 * (10038 + 3488)))
# A polar orbit, at apoapsis over the ascending node and heading for the pole.
STATE = np.concatenate([10038 * NODE, SPEED * POLE])
ELEMENTS = [10038, 3488, 90, 0, 180]
PERIOD_S = 2 * np.pi * np.sqrt(((10038 + 3488) / 2) ** 3 / MU)


def coasted(seconds, start=STATE):
    def rates(_, state):
        return [*state[3:], *(-MU * state[:3] / np.linalg.norm(state[:3]) ** 3)]

    return solve_ivp(rates, (0, seconds), start, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]


def epoch(seconds):
    return str(np.datetime64("2001-12-31T12:00:00") + np.timedelta64(round(seconds), "s"))


def about(centre="MARS", frame="EME2000", scale="TT"):
    keys = f"CENTER_NAME = {centre}\nREF_FRAME = {frame}\nTIME_SYSTEM = {scale}\n"
    return f"OBJECT_NAME = A\nOBJECT_ID = B\n{keys}"


def opm(state=STATE, when="2001-12-31T12:00:00", **metadata):
    pairs = zip(("X", "Y", "Z", "X_DOT", "Y_DOT", "Z_DOT"), state, strict=True)
    vector = "".join(f"{key} = {value:.12f}\n" for key, value in pairs)
    return f"CCSDS_OPM_VERS = 2.0\n{HEAD}{about(**metadata)}EPOCH = {when}\n{vector}"


def segment(times_s, usable="", state_at=coasted):
    span = f"START_TIME = {epoch(times_s[0])}\n{usable}STOP_TIME = {epoch(times_s[-1])}\n"
    rows = "".join(f"{epoch(t)} {spaced(state_at(t))}\n" for t in times_s)
    return f"META_START\n{about()}{span}META_STOP\n{rows}"


def oem(*arguments, **options):
    return f"CCSDS_OEM_VERS = 2.0\n{HEAD}{segment(*arguments, **options)}"


def spaced(values, gap=" ", form=".12f"):
    return gap.join(f"{value:{form}}" for value in values)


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


@pytest.mark.parametrize("when", ["2001-12-31T12:00:00", "2030-01-01T00:00:00"])
def test_mci_has_the_pole_of_date(read, when):
    table = read(opm([10038, 0, 0, 0, 0, SPEED], when, frame="MCI"))
    assert [table["inclination_deg"][0], (table["raan_deg"][0] + 180) % 360] == (
        pytest.approx([90, 180], abs=1e-7)
    )


def test_a_frame_with_an_epoch_is_frozen_as_it_was_then(read):
    def with_epoch(text, when):
        return text.replace("TIME_SYSTEM", f"REF_FRAME_EPOCH = {when}\nTIME_SYSTEM")

    # Six hours earlier the meridian was a quarter turn behind. Frozen axes do not rotate.
    angle = MERIDIAN - SPIN * 6 * 3600
    state = [10038 * np.cos(angle), -10038 * np.sin(angle), 0, 0, 0, SPEED]
    assert_is_the_orbit(read(with_epoch(opm(state, frame="IAU_MARS"), epoch(-6 * 3600))), [0])
    polar = [10038, 0, 0, 0, 0, SPEED]
    frozen = read(with_epoch(opm(polar, frame="MCI"), "2000-01-01T12:00:00"))
    assert frozen["raan_deg"] == pytest.approx(read(opm(polar, frame="MME2000"))["raan_deg"])
    assert_is_the_orbit(read(with_epoch(opm(), "1990-01-01T00:00:00")), [0])  # EME2000 ignores it


def test_the_pole_of_j2000_is_a_thousandth_of_a_degree_from_that_of_the_date(read):
    table = read(opm([10038, 0, 0, 0, 0, SPEED], frame="MME2000"))
    assert_is_the_orbit(table, [0], angle_deg=3e-3)
    assert abs(table["inclination_deg"][0] - 90) > 1e-4


@pytest.mark.parametrize("seconds", [600, 9000, 16000])
def test_a_state_is_propagated_to_its_next_apoapsis(read, seconds):
    assert_is_the_orbit(read(opm(coasted(seconds), epoch(seconds))), [PERIOD_S])


def test_an_ephemeris_gives_each_apoapsis_in_it_and_the_next(read):
    times_s = range(0, 20001, 4000)
    assert_is_the_orbit(read(oem(times_s)), [0, PERIOD_S, 2 * PERIOD_S])
    usable = f"USEABLE_START_TIME = {epoch(4000)}\nUSEABLE_STOP_TIME = {epoch(12000)}\n"
    assert_is_the_orbit(read(oem(times_s, usable)), [PERIOD_S])


def test_an_apoapsis_before_the_first_usable_state_is_found_from_the_padding(read):
    def padded(start_s):
        usable = f"USEABLE_START_TIME = {epoch(start_s)}\nUSEABLE_STOP_TIME = {epoch(700)}\n"
        return oem(range(-450, 1051, 300), usable)

    assert_is_the_orbit(read(padded(-100)), [0, PERIOD_S])
    assert_is_the_orbit(read(padded(100)), [PERIOD_S])


@pytest.mark.parametrize(("offset_s", "first"), [(0, 0), (-3000, 0), (3000, 1)])
def test_an_ephemeris_with_one_state_an_orbit_gives_each_apoapsis(read, offset_s, first):
    times_s = [round(number * PERIOD_S) + offset_s for number in range(5)]
    table = read(oem(times_s, state_at=lambda t: coasted(math.remainder(t, PERIOD_S))))
    assert table["epoch_utc"] == pytest.approx(NOON_S + PERIOD_S * (first + np.arange(5)), abs=0.6)


@pytest.mark.parametrize("burn_s", [-900, -1, 0, 1, 60])
@pytest.mark.parametrize("burn_mps", [-1, 0.05])
@pytest.mark.parametrize("segments", [1, 2])
def test_an_apoapsis_is_taken_before_the_burn_near_it(read, burn_s, burn_mps, segments):
    burnt = coasted(burn_s)
    burnt[3:] *= 1 + burn_mps / 1e3 / np.linalg.norm(burnt[3:])
    before, after = range(burn_s - 600, burn_s + 1, 300), range(burn_s, burn_s + 1300, 300)
    second = segment(after, state_at=lambda t: coasted(t - burn_s, burnt))
    if segments == 1:
        second = "".join(second.splitlines(keepends=True)[-len(after) + 1 :])
    table = read(oem(before) + second)
    assert table["periapsis_radius_km"] == pytest.approx([3488, 3488 + 6.34 * burn_mps], abs=0.15)
    assert table["periapsis_radius_km"][0] == pytest.approx(3488, abs=1e-3)


def test_a_state_may_fall_in_a_leap_second(read):
    dates = "2016-12-31T23:59:00", "2016-12-31T23:59:60", "2017-01-01T00:00:59"
    text = oem([-120, -60, 0]).replace("= TT", "= UTC")
    for seconds, date in zip((-120, -60, 0), dates, strict=True):
        text = text.replace(epoch(seconds), date)
    assert_is_the_orbit(read(text), [6209.5 * 86400 + 69.184 + 59 - NOON_S], angle_deg=0.1)


def test_an_xml_message_may_be_one_long_line(read):
    def tagged(**values):
        return "".join(f"<{key}>{value}</{key}>" for key, value in values.items())

    def vector(seconds):
        keys = "X", "Y", "Z", "X_DOT", "Y_DOT", "Z_DOT"
        state = dict(zip(keys, coasted(seconds), strict=True))
        return tagged(stateVector=tagged(EPOCH=epoch(seconds), **state))

    metadata = dict(line.split(" = ") for line in about().splitlines())
    metadata = tagged(**metadata, START_TIME=epoch(-500), STOP_TIME=epoch(0))
    body = tagged(segment=tagged(metadata=metadata, data="".join(map(vector, range(-500, 1)))))
    header = tagged(CREATION_DATE=epoch(0), ORIGINATOR="TEST")
    text = f'<oem id="CCSDS_OEM_VERS" version="2.0">{tagged(header=header, body=body)}</oem>'
    assert len(text) > 100_000
    assert_is_the_orbit(read(text), [0])


def horizons(state, plane="Reference frame : ICRF", units="KM-S", scale="TDB", layout="csv"):
    date = "A.D. 2001-Dec-31 " + ("11:58:55.8160" if scale == "UT" else "12:00:00.0000")
    names, cells = ("X", "Y", "Z", "VX", "VY", "VZ"), [f"{value: .15E}" for value in state]
    pairs = [f"{name:2}={cell}" for name, cell in zip(names, cells, strict=True)]
    table = {
        "csv": f"JD{scale}, Calendar Date ({scale}), {', '.join(names)}, LT,\n***\n$$SOE\n"
        f"2452275.0, {date}, {', '.join(cells)}, 3.3E-02,\n",
        "text": f"JD{scale}\n X Y Z\n VX VY VZ\n LT RG RR\n***\n$$SOE\n2452275.0 = {date} {scale}\n"
        f" {' '.join(pairs[:3])}\n {' '.join(pairs[3:])}\n LT= 3.3E-02 RG= 1.0E+04 RR= 0.0E+00\n",
    }[layout]
    return (
        "The spacecraft's history\n"
        * 250
        + "Center body name: Mars (499)      {source: mar097}\nCenter-site name: BODY CENTER\n"
        f"Output units    : {units}\nOutput type     : GEOMETRIC cartesian states\n{plane}\n***\n"
        f"{table}$$EOE\n***\n"
    )


def stk_ephemeris(state_at, system="J2000", more=""):
    rows = "".join(f"{t + 60:.14e} {spaced(state_at(t), form='.14e')}\n" for t in (-60, 0))
    return (
        "stk.v.11.0\n\nBEGIN Ephemeris\n\n  NumberOfEphemerisPoints\t2\n"
        "  ScenarioEpoch\t31 Dec 2001 11:57:55.816000\n  CentralBody\tMars\n"
        f"  CoordinateSystem\t{system}\n{more}\n  EphemerisTimePosVel\n\n{rows}\nEND Ephemeris\n"
    )


def stk_report(state, frame="J2000"):
    return (
        f"     2 Jan 2027 10:00:00\nSatellite-Orbiter:  {frame} Position & Velocity\n\n\n"
        "  Time (UTCG)   x (km)   y (km)   z (km)   vx (km/sec)   vy (km/sec)   vz (km/sec)\n"
        f"{'-----------    ' * 7}\n31 Dec 2001 11:58:55.816    {spaced(state, '    ')}\n"
    )


def gmat(state, system="MarsMJ2000Eq.", time=("UTCGregorian", "31 Dec 2001 11:58:55.816")):
    headings = "   ".join(f"Sat.{system}{name}" for name in ("X", "Y", "Z", "VX", "VY", "VZ"))
    return f"Sat.{time[0]}   {headings}   \n{time[1]}   {spaced(state, '   ')}   \n"


ECLIPTIC_STATE = (STATE.reshape(2, 3) @ ECLIPTIC.T).ravel()
FIXED_STATE = np.array([*(10038 * OUT), *(-SPIN * 10038 * EAST + [0, 0, SPEED])])
AU_D = np.repeat([149_597_870.7, 149_597_870.7 / 86400], 3)
COVARIANCE = "".join(f"{'0.0 ' * size}1.0E-4\n" for size in range(6))
AS_TOOLS_WRITE = {
    "ET": oem([0]).replace("= TT", "= ET"),
    "usable from its first state": oem([0], f"USEABLE_START_TIME = {epoch(0)}\n"),
    "covariance": oem([0]) + f"COVARIANCE_START\nEPOCH = {epoch(0)}\n{COVARIANCE}\nCOVARIANCE_STOP",
    "Horizons": horizons(STATE),
    "Horizons, ecliptic": horizons(ECLIPTIC_STATE, "Reference frame : Ecliptic of J2000.0"),
    "Horizons, text": horizons(STATE / AU_D, units="AU-D", scale="UT", layout="text"),
    "Horizons, with ΔT": horizons(STATE)
    .replace("(TDB),", "(TDB), delta-T,")
    .replace("00.0000,", "00.0000, 64.183889,"),
    "Horizons, older": horizons(
        ECLIPTIC_STATE * np.repeat([1, 86400], 3),
        "Reference frame : ICRF/J2000.0\n"
        "Coordinate systm: Ecliptic and Mean Equinox of Reference Epoch",
        units="KM-D",
    ),
    "STK, metres": stk_ephemeris(lambda t: 1000 * coasted(t)),
    "STK, km": stk_ephemeris(coasted, "ICRF", "DistanceUnit Kilometers\n"),
    "STK report": stk_report(STATE),
    "STK report, fixed": stk_report(FIXED_STATE, "Fixed"),
    "STK CSV": row(
        '"Time (UTCG)","x (km)","y (km)","z (km)","vx (km/sec)","vy (km/sec)","vz (km/sec)"',
        *("31 Dec 2001 11:58:55.816", *STATE),
    ),
    "GMAT": gmat(STATE),
    "GMAT, fixed": gmat(FIXED_STATE, "MarsFixed.", ("TTGregorian", "31 Dec 2001 12:00:00.000")),
    # 21,545.0 is noon on 1 January 2000, and A.1 is 32.184 − 0.034 s behind TT.
    "GMAT, A.1": gmat(ECLIPTIC_STATE, "MarsMJ2000Ec.", ("A1ModJulian", 22275 - 32.15 / 86400)),
    "a frame's other heading": row(
        f"{XYZ},Reference Frame", UTC_NOON, *ECLIPTIC_STATE, "ECLIPJ2000"
    ),
    "a frame in the title": "# frame: ECLIPJ2000\n" + row(XYZ, UTC_NOON, *ECLIPTIC_STATE),
    "a harmless title": "After the eclipse, on J2000 axes\n" + row(XYZ, UTC_NOON, *STATE),
}


@pytest.mark.parametrize("form", AS_TOOLS_WRITE)
def test_states_as_other_tools_write_them(read, form):
    assert_is_the_orbit(read(AS_TOOLS_WRITE[form]), [0])


NOT_AS_MEANT = {
    "'rf_frame_id'; did you mean frame": row(f"{XYZ},rf_frame_id", UTC_NOON, *STATE, 17),
    "column 'basis' mentions ECLIPJ2000": row(f"{XYZ},basis", UTC_NOON, *STATE, "ECLIPJ2000"),
    "column 'column 8' mentions IAU_MARS": row(f"{XYZ},", UTC_NOON, *STATE, "IAU_MARS"),
    "title mentions ecliptic": "Orbiter, ecliptic axes\n" + row(XYZ, UTC_NOON, *STATE),
    "title mentions EME2000": "Elements in EME2000\n" + row(",".join(ORBIT), *ELEMENTS),
    "title mentions TDB": "Times are TDB\n" + row(XYZ.replace("_utc", ""), UTC_NOON, *STATE),
    "time_system = 'TDB'": row(f"{XYZ},time_system", UTC_NOON, *STATE, "TDB"),
    "title's centre = Venus": "# center: Venus\n" + row(XYZ, UTC_NOON, *STATE),
    "'TA'; did you mean true_anomaly_deg": row(",".join([*ORBIT, "TA"]), *ELEMENTS, 90),
    "title's frame = Inertial": stk_report(STATE, "Inertial"),
    "CoordinateSystem = TrueOfDate": stk_ephemeris(coasted, "TrueOfDate"),
    "TimeFormat = JDate": stk_ephemeris(coasted, more="TimeFormat JDate\n"),
    "no CentralBody": stk_ephemeris(coasted).replace("CentralBody", "#"),
    "MarsInertial: expected a name": gmat(STATE, "MarsInertial."),
    "EarthMJ2000Eq: expected a name": gmat(STATE, "EarthMJ2000Eq."),
    "system = none": gmat(STATE, ""),
    "Center body name = Sun": horizons(STATE).replace("Mars (499)", "Sun (10)"),
    "Center-site name = Gale": horizons(STATE).replace("BODY CENTER", "Gale"),
    "Output type = LT CORRECTED": horizons(STATE).replace("GEOMETRIC", "LT CORRECTED"),
    "Reference frame = IAU_MARS": horizons(STATE, "Reference frame : IAU_MARS"),
    "positions and velocities": horizons(STATE).replace("VX, VY, VZ", "RG, RR, LT"),
    "cut short": horizons(STATE).replace("$$EOE", ""),
    "out of order": oem([-60, 0, -30, 60]),
    "2 values of OBJECT_ID": oem([0]) + segment([60]).replace("= B", "= C"),
}


@pytest.mark.parametrize("said", NOT_AS_MEANT)
def test_a_state_that_could_be_misread_is_refused(read, said):
    with pytest.raises(InputError, match=said):
        read(NOT_AS_MEANT[said])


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
def test_an_unusable_orbit_file_is_refused_with_the_cause(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_a_manoeuvre_must_be_over_by_the_epoch(read):
    def lit(seconds):
        return opm() + "MASS = 461\n" + PLANNED.replace("2002-01-01T00:00:00", epoch(seconds))

    assert_is_the_orbit(read(lit(-9)), [0])
    with pytest.raises(InputError, match=r"of 9 s at .* still under way"):
        read(lit(-8))


def test_flown_states_are_read_in_their_frame(tmp_path):
    header = "after_periapsis,elapsed_s,x_m,y_m,z_m,vx_mps,vy_mps,vz_mps,frame"
    (tmp_path / "states.csv").write_text(row(header, 1, 0, *1000 * ECLIPTIC_STATE, "ECLIPJ2000"))
    (fix,) = read_fixes(tmp_path / "states.csv", NOON_S, ROUND.planet)
    assert fix.orbit[:3] == pytest.approx(ELEMENTS[:3], abs=1e-3)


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
