import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.polynomial import legendre
from numpy.testing import assert_allclose

import ground
import native
from flightsw.binding import STATUSES, dtype_of, ffi, lib, names
from ground.physics.gravity import read_field
from ground.physics.planet import drag_values, epoch_s, true_planet
from tests.native.cartesian import Model
from tests.native.comparisons import (
    AT_VENUS,
    MCD_COLUMNS,
    allowed_km,
    fly,
    level,
    open_loop_error_km,
)

REFERENCE, ODYSSEY, VENUS = level("reference"), level("odyssey"), level("odyssey", *AT_VENUS)
TYPICAL = (8000.0, 3480.0, 93.0, 30.0, 80.0)


def orbits(low_km, high_km):
    angle = st.floats(0, 360)
    apoapsis = st.floats(math.log(3700), math.log(50_000)).map(math.exp)
    return st.tuples(apoapsis, st.floats(low_km, high_km), st.floats(0, 179), angle, angle)


def check(model, orbit, flown=None, slack=1):
    exact = model.fly(orbit, epoch_s(model.scenario))
    flown = fly(model.scenario, orbit) if flown is None else flown
    assert STATUSES[flown["status"]] == exact.status
    if exact.status != "ok":
        return
    # Compared as states, since an equatorial orbit has no node.
    allowed = slack * allowed_km(orbit, exact)
    assert_allclose(flown["next"].tolist()[:2], exact.next[:2], rtol=0, atol=allowed)
    position, velocity = np.split(
        model.state_of(flown["next"].tolist()) - model.state_of(exact.next), 2
    )
    assert math.hypot(*position) < 100 * allowed and math.hypot(*velocity) < 0.1 * allowed
    assert flown["duration_s"] == pytest.approx(exact.duration_s, abs=20 * allowed)
    assert flown["periapsis_altitude_km"] == pytest.approx(exact.altitude_km, abs=0.003)
    for name, expected in [
        ("peak_heat_rate_w_cm2", exact.heat_rate),
        ("heat_load_j_cm2", exact.heat_load),
        ("peak_dynamic_pressure_pa", exact.pressure),
        ("peak_deceleration_mps2", exact.deceleration),
        ("drag_delta_v_mps", exact.drag_mps),
    ]:
        assert flown[name] == pytest.approx(expected, rel=1e-3, abs=1e-5), name


def test_the_twelve_abts_orbits(shared):
    abts = np.genfromtxt(shared / "abts_orbits.csv", delimiter=",", names=True)
    ours = ground.propagate(REFERENCE, [row.tolist()[:5] for row in abts])
    assert len(abts) == 12 and set(ours["status"]) == {"ok"}
    # ABTS stops some seconds short of apoapsis, which shows in periapsis and the angles.
    for name, rtol, atol in [
        ("next_apoapsis_radius_km", 0, 0.005),
        ("next_periapsis_radius_km", 0, 0.15),
        ("next_inclination_deg", 0, 0.02),
        ("next_raan_deg", 0, 0.02),
        ("next_aop_deg", 0, 0.02),
        ("peak_heat_rate_w_cm2", 1e-3, 0),
        ("heat_load_j_cm2", 1e-3, 0),
        ("periapsis_altitude_km", 0, 0.002),
    ]:
        assert_allclose(ours[name], abts[name], rtol, atol, err_msg=name)


@settings(max_examples=40)
@given(orbits(3470, 3530))
@example((10_000, 3450, 93, 30, 80))  # 25 W/cm2, and 6,450 km off the apoapsis
@example((4021.242, 3485.818, 133.29, 213.2, 232.4))  # ends nearly circular
@example((17_667.513, 3466.835, 133.244, 356.241, 330.101))  # the next apoapsis has strong drag
@example((3700, 3510, 93, 30, 20))
@example((50_000, 3490, 0, 0, 0))
@example((9000, 3500, 180, 10, 20))
def test_passes_agree_with_dop853(orbit):
    check(Model(REFERENCE), orbit)


@settings(max_examples=20)
@given(orbits(3300, 3620))
def test_vacuum_and_impact_agree_with_dop853(orbit):
    check(Model(REFERENCE), orbit)


@settings(max_examples=15)
@given(orbits(3480, 3600))
@example((30_000, 3690, 93, 30, 70))  # just after capture
@example((3800, 3495, 93, 38, 25))  # walking out
@example((95_000, 3500, 60, 100, 200))  # a five-day period
@example((84_000, 3490, 140, 250, 40))
def test_harmonics_and_the_sun_agree_with_dop853(orbit):
    check(Model(ODYSSEY), orbit)


@pytest.mark.parametrize(
    ("degree", "orbit"), [(3, TYPICAL), (20, (4500, 3490, 50, 10, 200)), (120, TYPICAL)]
)
def test_a_field_from_a_file_agrees_with_dop853(shared, degree, orbit):
    path = shared / "gmm3_120_sha.tab"
    scenario = level("odyssey", f"gravity.file={path}", f"gravity.degree={degree}")
    check(Model(scenario, read_field(path, degree, 3396, 42828)), orbit)


@pytest.mark.parametrize("orbit", [TYPICAL, (3900, 3505, 40, 0, 30), (25_000, 3470, 120, 0, 250)])
def test_an_atmosphere_table_agrees_with_dop853(shared, orbit):
    path = shared / "MCDMeanAtmosphere.dat"
    altitude_m, density, _, temperature = np.loadtxt(path, usecols=range(4), unpack=True)
    log_density = np.log(density)

    def air(height_km):
        at = [np.interp(1e3 * height_km, altitude_m, y) for y in (log_density, temperature)]
        return math.exp(at[0]), at[1]

    check(
        Model(level("reference", f"atmosphere.file={path}", MCD_COLUMNS), air=air), orbit, slack=3
    )


def test_a_whole_campaign_open_loop():
    error_km, passes = open_loop_error_km("reference", 2027)
    assert passes > 50 and abs(error_km) < 1


@pytest.mark.parametrize("isa", names("ab_isa"))
@pytest.mark.parametrize("scenario", [REFERENCE, ODYSSEY], ids=["reference", "odyssey"])
def test_every_instruction_set(scenario, isa):
    number = names("ab_isa").index(isa)
    if number > lib.ab_isa_best():
        pytest.skip(f"this processor has no {isa}")
    check(Model(scenario), TYPICAL, fly(scenario, TYPICAL, number))


@given(orbits(3470, 3620).filter(lambda orbit: orbit[0] > 3900))
def test_a_coarse_pass_is_the_orbit_in_vacuum(orbit):
    coarse, exact = fly(ODYSSEY, orbit, coarse=True), fly(ODYSSEY, orbit, density_scale=0)
    assert coarse["status"] == lib.AB_STATUS_OK
    assert coarse["periapsis_altitude_km"] == pytest.approx(
        exact["periapsis_altitude_km"], abs=0.05
    )
    assert coarse["next"][1] == pytest.approx(exact["next"][1], abs=0.08)
    assert coarse["duration_s"] == pytest.approx(exact["duration_s"], rel=1e-4)


@pytest.mark.parametrize(
    ("radii_km", "status"),
    [
        ((9000, 3300), "impact"),
        ((9000, 3420), "impact"),
        ((9000, 1), "impact"),
        ((3000, 2000), "impact"),
        ((600_000, 3500), "escape"),
        ((9000, 1e12), "escape"),
        ((3700, 3700), "circular"),
        ((3700, 3690), "circular"),
        ((3700, 3800), "circular"),
        ((3575, 3525), "circular"),  # drag takes the eccentricity under the limit
        ((math.nan, 3500), "invalid"),
        ((9000, -3500), "invalid"),
    ],
)
def test_each_way_of_failing_is_named(radii_km, status):
    assert STATUSES[fly(REFERENCE, (*radii_km, 0, 0, 0))["status"]] == status


def numbers_of(flown):
    return [*flown["next"].tolist(), *flown.tolist()[1:]]


ODD = st.sampled_from([0, -1, 1e-300, 1e300, -1e300, 1e9, 0.5, math.inf, -math.inf, math.nan])
PLANET_NUMBERS = [name for name, f in ffi.typeof("ab_planet").fields if f.type.cname == "double"]


@settings(max_examples=300)
@given(
    st.dictionaries(st.integers(0, 9), ODD | st.floats(), max_size=2),
    st.dictionaries(st.sampled_from(PLANET_NUMBERS), ODD | st.floats(), max_size=2),
    st.sampled_from([4, 4, 4, 0, 1, -1, 5, 2**31 - 1]),
    st.integers(-1, 40),
)
def test_any_numbers_give_a_status_and_finite_results(odd, changes, degree, capacity):
    """Only a few inputs are extreme at a time, so that some cases pass the input checks."""
    numbers = [odd.get(i, x) for i, x in enumerate([*TYPICAL, 0.024, 2.2, 1, 6e7, 0])]
    planet, flown = true_planet(ODYSSEY), ffi.new("ab_pass[3]")
    for name, value in (changes | {"gravity_degree": degree}).items():
        setattr(planet.pointer, name, value)
    orbit, drag = ffi.new("ab_orbit *", numbers[:5]), ffi.new("ab_drag *", numbers[5:8])
    time_s, anomaly_rad = numbers[8:]
    lib.ab_propagate(planet.pointer, drag, orbit, time_s, flown)
    lib.ab_propagate_coarse(planet.pointer, orbit, time_s, flown + 1)
    states = ffi.new("ab_state[]", max(capacity, 0))
    count = lib.ab_trace(
        planet.pointer, drag, orbit, anomaly_rad, time_s, flown + 2, states, capacity
    )
    assert 0 <= count <= len(states)
    for result in np.frombuffer(ffi.buffer(flown), dtype_of("ab_pass")):
        assert result["status"] in range(len(STATUSES)) and np.isfinite(numbers_of(result)).all()


@pytest.mark.parametrize("name", PLANET_NUMBERS)
def test_one_absurd_planet_constant_gives_finite_results(name):
    planet, flown = true_planet(ODYSSEY), ffi.new("ab_pass *")
    orbit, drag = ffi.new("ab_orbit *", TYPICAL), ffi.new("ab_drag *", drag_values(ODYSSEY))
    for value in (0, -1, 1e-300, 1e300, math.inf, math.nan):
        setattr(planet.pointer, name, value)
        lib.ab_propagate(planet.pointer, drag, orbit, 6e7, flown)
        assert np.isfinite(
            numbers_of(np.frombuffer(ffi.buffer(flown), dtype_of("ab_pass"))[0])
        ).all()


def test_burns_follow_vis_viva():
    planet, orbit, model = true_planet(REFERENCE), ffi.new("ab_orbit *", TYPICAL), Model(REFERENCE)
    for burn_mps in (-1, 0.05, 20):
        expected_km = model.orbit_of(model.state_of(TYPICAL, burn_mps))[1]
        assert lib.ab_burn(planet.pointer, orbit, burn_mps).periapsis_radius_km == pytest.approx(
            expected_km, abs=1e-8
        )
        assert lib.ab_burn_for_periapsis_mps(planet.pointer, orbit, expected_km) == pytest.approx(
            burn_mps
        )


@given(orbits(3450, 3690), st.floats(0, 1e9))
def test_the_site_of_periapsis(orbit, time_s):
    planet, model, start = true_planet(ODYSSEY), Model(ODYSSEY), ffi.new("ab_orbit *", orbit)
    site = lib.ab_periapsis_site(planet.pointer, start, time_s)
    x, y, z = -model.state_of(orbit)[:3] / orbit[0]
    days = (time_s + math.pi * math.sqrt(np.mean(orbit[:2]) ** 3 / model.mu)) / 86400
    fixed = complex(x, y) * np.exp(-1j * math.radians(176.630 + 350.89198226 * days))
    assert site.altitude_km == pytest.approx(
        model.height_km(*orbit[1] * np.array([x, y, z])), abs=1e-5
    )
    assert math.sin(site.latitude_rad) == pytest.approx(z, abs=1e-12)
    assert math.cos(site.latitude_rad) * np.exp(1j * site.longitude_rad) == pytest.approx(
        fixed, abs=1e-7
    )


def test_the_collocation_tables_match_their_definitions():
    text = (Path(native.__file__).parent / "orbit" / "radau.h").read_text()
    numbers = np.array(re.findall(r"-?\d\.\d+(?:e-\d+)?", text), float)
    nodes, integral, tail = np.split(numbers, [16, 16 + 256])
    x = 2 * nodes - 1
    assert_allclose(x, legendre.legroots([0] * 15 + [-1, 1]), rtol=0, atol=1e-14)
    values = legendre.legvander(x, 15).T
    expected = legendre.legval(x, legendre.legint(np.eye(16), lbnd=-1)) / 2
    assert_allclose(values @ integral.reshape(16, 16), expected, atol=1e-14)
    assert_allclose(tail.reshape(2, 16) @ values.T, np.eye(16)[14:], atol=1e-14)


@pytest.mark.parametrize(
    ("scenario", "orbit"),
    [
        (ODYSSEY, (48_400, 3480, 93, 200, 280)),
        (VENUS, (100_000, 6185, 30, 250, 140)),
        (VENUS, (72_650, 6182, 89.9, 104, 75)),
        (VENUS, (14_500, 6176, 85.5, 300, 170)),
        (VENUS, (6600, 6185, 85.5, 300, 170)),
    ],
)
def test_venus_and_long_orbits_agree_with_dop853(scenario, orbit):
    check(Model(scenario), orbit)
