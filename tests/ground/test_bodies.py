import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flightsw.binding import ffi, lib
from flightsw.errors import InputError
from ground import load_scenario, propagate
from ground.epoch import parse_utc, seconds_since_j2000
from ground.physics.body import AU_KM, to_earth_equator
from ground.physics.gravity import built_in, read_field
from ground.physics.planet import drag_values, true_planet
from ground.physics.trajectory import trace
from ground.scenario import to_toml
from ground.schema.bodies import BODIES
from ground.sim.fleet import fly
from sil.analysis.replay.ephemeris import oem
from tests import flying
from tests.native.cartesian import Model
from tests.native.comparisons import AT_VENUS as VENUS

EARTH = Path(__file__).parents[2] / "examples" / "earth.toml"
ORBITS = VENUS[1:]
SIZE = ["planet={mu_km3_s2=324858.6, equatorial_radius_km=6051.8, polar_radius_km=6051.8}", *ORBITS]


@pytest.mark.parametrize(
    ("name", "file"), [("mars", "gmm3_120_sha.tab"), ("venus", "venus_shgj180u.a01")]
)
def test_a_built_in_field_is_the_published_one(shared, name, file):
    planet, ours = BODIES[name]["planet"], BODIES[name]["field"]
    field = read_field(shared / file, 12, planet["equatorial_radius_km"], planet["mu_km3_s2"])
    assert_allclose(built_in(ours).coefficients, field.cut(4).coefficients, rtol=1e-7)
    assert_allclose(ours["zonals"], field.coefficients[5:, 0].real, rtol=1e-7)
    assert ours["radius_km"] == field.radius_km
    assert BODIES[name]["gravity"]["j2"] == pytest.approx(field.j2, rel=0.003)


# The expected positions are those of ERFA's plan94.
@pytest.mark.parametrize(
    ("settings", "date", "sun_au"),
    [
        ([], "2001-11-06T19:00:32", [-1.37247, 0.15923, 0.11013]),
        (VENUS, "2014-05-19T04:00", [-0.52076, 0.45103, 0.23588]),
    ],
)
def test_the_sun_is_where_an_ephemeris_has_it(settings, date, sun_au):
    scenario, time_s = load_scenario("odyssey", settings), seconds_since_j2000(parse_utc(date))
    ours_km = to_earth_equator(scenario.planet, time_s) @ Model(scenario).sun_km(time_s)
    assert_allclose(ours_km / AU_KM, sun_au, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "ascension", "declination"), [([], 317.68143, 52.8865), (VENUS, 272.76, 67.16)]
)
def test_the_frame_has_the_iau_pole_and_its_node_on_the_equator(settings, ascension, declination):
    x_axis, _, pole = to_earth_equator(load_scenario("odyssey", settings).planet, 0).T
    assert math.degrees(math.atan2(pole[1], pole[0])) % 360 == pytest.approx(ascension)
    assert math.degrees(math.asin(pole[2])) == pytest.approx(declination)
    assert_allclose(x_axis, np.cross([0, 0, 1], pole) / math.hypot(*pole[:2]), atol=1e-15)


def test_naming_venus_leaves_nothing_of_mars(tmp_path):
    venus = load_scenario("odyssey", VENUS)
    assert (venus.gravity.field, venus.atmosphere.latitude_deg) == ("mgnp180u", ())
    assert venus.truth.gravity_rms == (1.3e-5, 1.3e-5)
    assert venus.limits.lowest_altitude_km > 100
    assert load_scenario("reference", VENUS).truth == load_scenario("reference").truth
    assert load_scenario("odyssey", ["planet.name=mars"]) == load_scenario("odyssey")
    (tmp_path / "odyssey.toml").write_text(to_toml(venus))
    assert load_scenario(tmp_path / "odyssey.toml") == venus


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("odyssey", SIZE, "not Mars, but has that body's gravity field"),
        ("reference", SIZE, "not Mars, but has that body's gravity field"),
        ("reference", [*SIZE, "gravity={j2=0, sun=true}"], "needs the planet's orbit"),
        ("reference", [*SIZE, "gravity.file=venus.tab"], "needs planet.meridian_deg"),
        ("odyssey", [*VENUS, "gravity.field=gmm3"], "not Mars"),
        ("odyssey", ["gravity.field=mgnp180u"], "not Venus"),
        ("odyssey", [*SIZE, "planet.name=mars"], "does not have the size of Mars"),
        ("odyssey", ["planet.name=venos"], 'mu_km3_s2 is missing; .* "venus"'),
        (EARTH, ["planet.orbit=[1, 0, 0]"], "planet.orbit .* expected more values"),
        (EARTH, ["planet.orbit_rates=[0, 0, 0, 360, 0, 0]"], "near 36000 degrees a century"),
    ],
)
def test_a_body_with_missing_data_or_another_bodys_is_refused(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(name, settings)


@pytest.mark.parametrize(
    ("name", "settings", "centre", "frame"),
    [
        ("odyssey", VENUS, "VENUS", "EME2000"),
        (EARTH, ["target.apoapsis_radius_km=41000"], "EARTH", "EME2000"),
        ("reference", [*SIZE, "gravity.j2=0", "limits.max_passes=3"], "PLANET", "EQUATOR_OF_DATE"),
    ],
)
def test_an_ephemeris_names_its_body_and_is_read_back(tmp_path, name, settings, centre, frame):
    setup = flying.setup_of(name, *settings, guidance="corridor")
    (result,) = flying.fly(setup)
    (path := tmp_path / "case.oem").write_text(text := oem(setup, result))
    assert f"CENTER_NAME = {centre}\nREF_FRAME = {frame}\n" in text
    read, flown = propagate(setup.scenario, path), result.records["orbit"][1]
    for element in ("periapsis_radius_km", "inclination_deg", "raan_deg"):
        assert read[element][1] == pytest.approx(flown[element], abs=0.3)
    with pytest.raises(InputError, match="another body; expected MARS"):
        propagate("odyssey", path)


def test_the_example_flies_at_earth():
    scores = fly(load_scenario(EARTH), 4, 1, guard=True)
    assert (scores["outcome"] == lib.AB_OUTCOME_REACHED).all()


def venus_express_errors_km(scenario, flown):
    """Return periapsis errors of an open-loop run with the flown burns and drag as impulses."""
    burns_mps, thrusters_mps = {2955: 0.428, 2986: -0.177, 2991: -0.07, 2995: -0.05}, 0.04
    planet, vacuum = true_planet(scenario), drag_values(scenario) | {"density_scale": 0}
    time_s = seconds_since_j2000(parse_utc("2014-05-19T04:00"))
    start = [72_651.77, 6051.8 + 186.6, 89.876, 104.115, 75.505]
    last, _ = trace(planet, vacuum, start, math.radians(178), time_s)
    drags_mps, altitudes_km = dict(flown[["pass", "drag_delta_v_mps"]].tolist()), {}
    for number in range(2950, 3006):
        time_s += last.duration_s
        orbit = lib.ab_burn(planet.pointer, ffi.addressof(last.next), burns_mps.get(number, 0))
        lib.ab_propagate(
            planet.pointer, ffi.new("ab_drag *", vacuum), ffi.addressof(orbit), time_s, last
        )
        lib.ab_add_drag(planet.pointer, drags_mps.get(number, 0) + thrusters_mps, last)
        altitudes_km[number] = last.periapsis_altitude_km
    return [altitudes_km[number] for number in flown["pass"]] - flown["periapsis_altitude_km"]


def test_venus_express_periapsis_is_matched_open_loop_only_with_solar_gravity(shared):
    flown = np.genfromtxt(shared / "venus_express_passes.csv", delimiter=",", names=True)
    scenario = load_scenario("venus-express")
    errors_km = venus_express_errors_km(scenario, flown)
    assert len(errors_km) == 54 and np.sqrt(np.mean(errors_km**2)) < 0.7
    sunless = load_scenario(scenario, ["gravity.sun=false"])
    assert venus_express_errors_km(sunless, flown)[-1] > 50
