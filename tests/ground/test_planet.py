import json
import math

import pytest

import ground
from flightsw.binding import ffi, lib
from flightsw.errors import InputError
from ground.physics.gravity import read_field
from ground.physics.planet import epoch_s, planet_values, true_planet
from tests.native.cartesian import Model
from tests.native.comparisons import MCD_COLUMNS

ORBIT = [[8000.0, 3482.0, 93.0, 30.0, 80.0]]
SHADR = """3396.0, 42828.37, 0.0, 2, 2, 1, 0.0, 0.0
2, 0, -8.75E-04, 0.0, 0.0, 0.0
2, 1, 0.0, 0.0, 0.0, 0.0
2, 2, -8.5E-05, 4.9E-05, 0.0, 0.0
"""


def gram_table(path, altitudes_km=range(150, 79, -2), altitude_unit=1, density_unit=1):
    """The reference atmosphere, laid out as Mars-GRAM does."""
    density = {h: 8.74892310297118e-7 * math.exp((90 - h) / 6.30827810829095) for h in altitudes_km}
    rows = [f"0,{h * altitude_unit},22.0,150,{density_unit * density[h]},1" for h in altitudes_km]
    header = "ElapsedTime_s,Height_km,Latitude_deg,Temperature_K,Density_kgm3,PerturbedDensity_kgm3"
    path.write_text("\n".join([header, *rows]))
    return ground.load_scenario("reference", [f"atmosphere.file={path}"])


def test_the_on_board_planet_is_plain_values_of_low_degree(shared):
    files = [
        f"gravity.file={shared / 'gmm3_120_sha.tab'}",
        f"atmosphere.file={shared / 'MCDMeanAtmosphere.dat'}",
    ]
    scenario = ground.load_scenario("odyssey", [*files, "gravity.degree=40", MCD_COLUMNS])
    on_board = ffi.new("ab_planet *", json.loads(json.dumps(planet_values(scenario))))
    truth = true_planet(scenario)
    assert (on_board.gravity_degree, truth.pointer.gravity_degree) == (4, 40)
    assert not on_board.air_table and not on_board.high_degree_terms
    assert on_board.density_kg_m3 == pytest.approx(truth.density_kg_m3(110), rel=0.05)
    assert truth.latitude_profile["count"] == 0


@pytest.mark.parametrize(
    ("latitude_deg", "factor"), [(0, 0.91), (40, 1.045), (-77.5, 0.885), (90, 0.45)]
)
def test_density_by_latitude(latitude_deg, factor):
    scenario = ground.load_scenario("odyssey")
    profile = ffi.new("ab_latitude_profile *", true_planet(scenario).latitude_profile)
    assert lib.ab_latitude_factor(profile, math.radians(latitude_deg)) == pytest.approx(factor)
    orbit = [9000, 3505, 90, 0, latitude_deg]
    exact = Model(scenario, density_scale=factor).fly(orbit, epoch_s(scenario))
    assert ground.propagate(scenario, [orbit])["heat_load_j_cm2"] == pytest.approx(
        exact.heat_load, rel=1e-3
    )


def test_a_table_of_the_exponential_gives_the_same_pass_as_the_exponential(tmp_path):
    scenario = gram_table(tmp_path / "gram.csv")
    ours, plain = ground.propagate(scenario, ORBIT), ground.propagate("reference", ORBIT)
    assert ours["next_apoapsis_radius_km"] == pytest.approx(
        plain["next_apoapsis_radius_km"], abs=1e-3
    )
    assert planet_values(scenario)["scale_height_km"] == pytest.approx(6.30827810829095)
    gram_table(tmp_path / "gram.csv", density_unit=2)
    assert ground.propagate(scenario, ORBIT)["heat_load_j_cm2"] > 1.9 * plain["heat_load_j_cm2"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"altitude_unit": 1000}, "is it in metres"),
        ({"density_unit": 1e9}, "Are the units right"),
        ({"density_unit": 0}, "expected above 0"),
        ({"altitudes_km": range(0, 60, 5)}, "spans 0 to 55 km"),
        ({"altitudes_km": [100, 120, 120]}, "line 4: Height_km = 120.0: given twice"),
    ],
)
def test_a_wrong_atmosphere_table_is_named(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        true_planet(gram_table(tmp_path / "gram.csv", **changes))


@pytest.mark.parametrize(
    ("text", "degree", "cause"),
    [
        (SHADR, 3, "goes to degree 2"),
        (SHADR.replace("42828.37", "4902.8"), 2, "of this planet"),
        (SHADR.replace("2, 2, 1,", "2, 2, 0,"), 2, "normalisation flag is 0"),
        (SHADR.replace("\n2, 1,", "\n2, 2,"), 2, "0 rows of degree 2, order 1"),
        (SHADR.replace("4.9E-05", "nan"), 2, "line 4: S"),
    ],
)
def test_a_wrong_gravity_file_is_named(tmp_path, text, degree, cause):
    (tmp_path / "field.tab").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_field(tmp_path / "field.tab", degree, 3396.2, 42828)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("gravity.degree=20", "give gravity.file"),
        ("gravity.degree=121", "120"),
        ("atmosphere.scale_height_km=7000", "100"),
        ("atmosphere.latitude_factor=[1.0]", "one latitude_factor for each"),
        ("atmosphere.columns=['altitude_ft', 'density_kg_m3']", "altitude_km"),
        ("planet.mu_km3_s2=4.2828e13", "planet.mu_km3_s2"),
    ],
)
def test_a_wrong_setting_is_named(setting, cause):
    with pytest.raises(InputError, match=cause):
        ground.load_scenario("odyssey", [setting])


def test_a_table_with_no_header_points_to_the_key_that_names_its_columns(tmp_path):
    (tmp_path / "air.dat").write_text("90000 1e-6\n130000 1e-9\n")
    scenario = ground.load_scenario("reference", [f"atmosphere.file={tmp_path / 'air.dat'}"])
    with pytest.raises(InputError, match=r"no header found.*atmosphere\.columns"):
        true_planet(scenario)
