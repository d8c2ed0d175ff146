"""Reading atmosphere and gravity files in the formats that their producers write."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ground
from flightsw.errors import InputError
from ground.physics.atmosphere import read_profile, read_profiles
from ground.physics.gravity import read_field
from ground.physics.planet import true_planet

MARS, VENUS = (3396.2, 3376.2), (6051.8, 6051.8)
HEIGHTS = range(0, 201, 20)
SURFACE_60_KM = 3381.167  # the ellipsoid's radius at 60 degrees


def rho(height_km):
    return 1e-7 * math.exp((100 - height_km) / 7)


def write(tmp_path, header, row, heights=HEIGHTS):
    (tmp_path / "air.txt").write_text("\n".join([header, *map(row, heights)]))
    return tmp_path / "air.txt"


def tabbed(h):
    return f"{h * 1000}\t" + "\t" * (h < 110) + f"150\t{rho(h) * 28350}\t{rho(h)}\t7"


AIRS = {
    "areoid": (
        "Height_km,Density_kgm3,PlanetoGraphicHeight_km",
        lambda h: f"{h - 1.2},{rho(h)},{h}",
    ),
    "areoid by radius": (
        "Height_km,Latitude_deg,TotalRadius_km,Density_kgm3,PerturbedDensity_kgm3",
        lambda h: f"{h - 1.2},-60,{SURFACE_60_KM + h},{rho(h)},{2 * rho(h)}",
    ),
    "2010": (" Time HgtELPS LatPC Denkgm3 Temp", lambda h: f"  0. {h:6} 10.00 {rho(h):E} 150.0"),
    "metres": ("altitude_m,density_kg_m3", lambda h: f"{h * 1000},{rho(h)}"),
    "units in brackets": ("Height (km)  Density (kg/km³)", lambda h: f"{h}  {rho(h) * 1e9}"),
    "a bump": ("Height_km,Density_kgm3", lambda h: f"{h},{rho(h if h != 60 else 39)}"),
    "doubled tabs": ("#Z(m)\tTemp(K)\tPres (Nm2)\trho(kgm3)\ta", tabbed),
    "doubled tabs, no header": ("", tabbed, ["altitude_m", "t", "pressure", "density_kg_m3"]),
    "skipped names": (
        "",
        lambda h: f"{h} {rho(h) / 2} {rho(h)}",
        ["altitude_km", "density_low", "density_kg_m3"],
    ),
}


@pytest.mark.parametrize("shape", AIRS)
@pytest.mark.parametrize("runs", [1, 3])
def test_every_layout_gives_the_same_mean_atmosphere(tmp_path, shape, runs):
    header, row, order = (*AIRS[shape], None)[:3]
    profile = read_profile(write(tmp_path, header, row, [*HEIGHTS] * runs), order, 150, 110, MARS)
    heights = [85, 100, 110, 150, 300]
    assert_allclose(np.exp(profile.at(heights).log_density), [*map(rho, heights)], rtol=1e-3)


def test_heights_above_the_areoid_that_cannot_be_corrected_give_a_warning(tmp_path, capsys):
    path = write(tmp_path, "Time HgtMOLA Denkgm3", lambda h: f"0. {h} {rho(h)}")
    assert read_profile(path, None, 150, 110, MARS).at([100]).log_density == pytest.approx(
        math.log(1e-7)
    )
    assert "HgtMOLA is above the areoid" in capsys.readouterr().err


def test_a_set_gives_each_runs_perturbed_density_above_the_ellipsoid(tmp_path):
    header = "# Var_X DENSAV DENSTOT Radius LOGSCALE"
    text = "".join(
        f"{header}\n"
        + "".join(f"{h} {rho(h)} {rho(h) * factor} {3382.4 + h} 0\n" for h in HEIGHTS[::-1])
        for factor in (0.5, 2)
    )
    (tmp_path / "runs.txt").write_text(text)
    thin, thick = read_profiles(tmp_path / "runs.txt", None, 150, 110, MARS)
    assert_allclose(thin.altitude_km, np.add(HEIGHTS, 3382.4 - SURFACE_60_KM), atol=0.3)
    assert_allclose(np.exp(thick.log_density), [2 * rho(h) for h in HEIGHTS])
    with pytest.raises(InputError, match="differs among its 2 runs"):
        read_profile(tmp_path / "runs.txt", ["altitude_km", "", "density_kg_m3"], 150, 110, MARS)
    with pytest.raises(InputError, match="the same in all 2 runs"):
        read_profiles(tmp_path / "runs.txt", ["altitude_km", "density_kg_m3"], 150, 110, MARS)


def labelled_runs(tmp_path, heading, labels):
    rows = [
        f"{label},{h},{rho(h) * (1 + run)}" for run, label in enumerate(labels) for h in HEIGHTS
    ]
    (tmp_path / "runs.csv").write_text("\n".join([f"{heading},altitude_km,density_kg_m3", *rows]))
    return read_profiles(tmp_path / "runs.csv", None, 150, 110, MARS)


@pytest.mark.parametrize(
    ("heading", "labels"),
    [
        ("longitude_deg", [90, 270]),
        ("month", [1, 2]),
        ("scenario", ["cold", "warm"]),
    ],
)
def test_profiles_for_different_conditions_are_refused_as_a_set(tmp_path, heading, labels):
    with pytest.raises(InputError, match=f"line 13: {heading} changes from one profile"):
        labelled_runs(tmp_path, heading, labels)


@pytest.mark.parametrize(
    ("heading", "labels"), [("ls_deg", [90, 90, 90]), ("seed", [71, 5, 9]), ("k", [0, 1, 2])]
)
def test_runs_may_be_numbered_and_state_their_one_season(tmp_path, heading, labels):
    assert len(labelled_runs(tmp_path, heading, labels)) == 3


def test_density_still_falls_above_a_profile_with_a_bump_at_its_top(tmp_path):
    path = write(
        tmp_path,
        "Height_km,DENSTOT",
        lambda h: f"{h},{rho(h) * (3 if h == 150 else 1)}",
        range(151),
    )
    (run,) = read_profiles(path, None, 150, 110, MARS)
    assert run.at([250]).log_density < math.log(rho(200))


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("Var_X DENSAV Radius", lambda h: f"{h} {rho(h)} {6051.9 + h}", "of this planet"),
        ("Var_X DENSAV LOGSCALE", lambda h: f"{h} {rho(h)} 3", "LOGSCALE = 3"),
        ("Var_X DENSAV", lambda h: f"{h} {rho(h if h != 120 else 80)}", "line 8.*fall with height"),
        ("Var_X DENSAV Temp_C", lambda h: f"{h} {rho(h)} -120", "did you mean temperature_k"),
        ("Var_X p DENSAV a", lambda h: f"{h} {'1' * (h != 100)} {rho(h)} 1", "line 7: 3 cells"),
    ],
)
def test_a_mistake_in_an_atmosphere_is_named(tmp_path, header, row, cause):
    with pytest.raises(InputError, match=cause):
        read_profile(write(tmp_path, header, row), None, 150, 110, MARS)


@pytest.mark.parametrize(
    ("name", "radii", "offset_km"),
    [("mars", MARS, 3382.411 - SURFACE_60_KM), ("venus", VENUS, 0.09)],
)
def test_real_gram_monte_carlo_sets_are_read(shared, name, radii, offset_km):
    path = shared / f"{name}_gram_runs.txt"
    runs, rows = read_profiles(path, None, 150, 130, radii), np.loadtxt(path)
    assert len(runs) == 200
    assert_allclose(np.exp(np.concatenate([run.log_density for run in runs])), rows[:, 4])
    assert_allclose(np.concatenate([r.altitude_km for r in runs]), rows[:, 0] + offset_km, atol=0.3)
    mean = read_profile(path, None, 150, 130, radii).at([130 + offset_km])
    assert np.exp(mean.log_density) == pytest.approx(rows[rows[:, 0] == 130][0, 2], rel=0.04)


def test_a_real_venus_gram_mean_profile_is_read(shared):
    profile = read_profile(shared / "venus_gram_mean.dat", None, 150, 135, VENUS).at([0, 130, 150])
    assert_allclose(np.exp(profile.log_density), [64.79, 1.07e-8, 5.8e-11], rtol=0.01)
    assert profile.temperature_k[0] == 735.3


ROWS = "2,0,-8.7E-04,0,0,0\n2,1,1E-09,2E-09,0,0\n2,2,-8E-05,-5E-05,0,0\n"
FIELDS = {
    "PDS": "3396.0,42828.0,0,2,2,1,0,0\n" + ROWS,
    "PDS in metres": "3.396E+06,4.2828E+13,0,2,2,1,0,0\n" + ROWS,
    "PDS, GM first": ".42828E+14, .3396E+07, 0, 2, 2, 1, 0, 0\n1,0,0,0,0,0\n" + ROWS,
    "a spreadsheet": ("GMM\n3396.0,42828.0,0,2,2,1,0,0\n" + ROWS).translate({44: ";", 46: ","}),
    "Tudat": "4.2828E+13 3396000.0\n" + ROWS.replace(",", "   "),
    "GMAT": "COMMENT   1\nC 12 34\n"
    "POTFIELD  2  2  0 4.28280000000000e+13 3.39600000000000e+06 1.00000000000000e+00\n"
    "RECOEF    2  0   -8.70000000000000e-04\n"
    "RECOEF    2  1    1.00000000000000e-09 2.00000000000000e-09\n"
    "RECOEF    2  2   -8.00000000000000e-05-5.00000000000000e-05\nEND\n",
    "ICGEM": "radius and GM of 2016\nearth_gravity_constant 0.42828D+14\nradius 0.3396D+07\n"
    "norm fully_normalized\nkey L M C S\nend_of_head ====\ngfc 0 0 1.0 0.0 0 0\n"
    + "".join(f"gfc  {row.replace(',', '  ')}\n" for row in ROWS.split()),
}


@pytest.mark.parametrize("shape", FIELDS)
def test_every_format_gives_the_same_gravity_field(tmp_path, shape):
    (tmp_path / "field").write_text(FIELDS[shape])
    field = read_field(tmp_path / "field", None, 3396.2, 42828.4)
    assert (field.radius_km, field.degree) == (3396, 2)
    assert field.coefficients[2].tolist() == [-8.7e-4, 1e-9 + 2e-9j, -8e-5 - 5e-5j]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("degree,order,C,S\n" + ROWS, "expected a header with the radius and GM"),
        ("", "found none"),
        (FIELDS["ICGEM"].replace("fully_", "un"), "look normalised, but .* is unnormalized"),
        (FIELDS["PDS"].replace("2,2,1,", "2,2,2,"), "flag is 2; expected 1"),
        (FIELDS["Tudat"].replace("-8.7E-04", "-1.956E-03"), "look unnormalised"),
        (FIELDS["Tudat"].replace("-8.7E-04", "1.956E-03"), "J2 given in place of C20"),
        (FIELDS["GMAT"].replace("2.00000", "2.x"), "line 5: S"),
    ],
)
def test_a_mistake_in_a_gravity_field_is_named(tmp_path, text, cause):
    (tmp_path / "field").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_field(tmp_path / "field", None, 3396.2, 42828.4)


@pytest.mark.parametrize("shape", ["PDS", "GMAT", "ICGEM"])
def test_unnormalised_terms_are_normalised(tmp_path, shape):
    # The ratio of unnormalised to normalised terms, for degree 2 and orders 0 to 2 (Kaula 1966).
    wanted = np.array([-8.7e-4, 1e-9 + 2e-9j, -8e-5 - 5e-5j])
    given = wanted * np.sqrt([5, 5 / 3, 5 / 12])
    head, row = {
        "PDS": ("3396.0,42828.0,0,2,2,0,0,0\n", "2,{},{:e},{:e}\n"),
        "GMAT": (
            "POTFIELD  2  2  1 4.2828e+13 3.396e+06 0.000e+00\n",
            "RECOEF    2{:3} {: e}{: e}\n",
        ),
        "ICGEM": (
            "gravity_constant 4.2828e13\nradius 3396000\nnorm unnormalized\nend_of_head\n",
            "gfc 2 {} {:e} {:e}\n",
        ),
    }[shape]
    rows = (row.format(order, term.real, term.imag) for order, term in enumerate(given))
    (tmp_path / "field").write_text(head + "".join(rows))
    field = read_field(tmp_path / "field", None, 3396.2, 42828.4)
    assert_allclose(field.coefficients[2], wanted, rtol=1e-6)


def test_a_file_is_used_whole_unless_a_degree_is_given_for_it(tmp_path):
    rows = (f"RECOEF{n:5}{m:3}    1.0e-09-1.0e-09\n" for n in range(2, 123) for m in range(n + 1))
    (tmp_path / "big.cof").write_text("POTFIELD122122  0 4.2828e13 3.396e6 1.0\n" + "".join(rows))
    (tmp_path / "cut.toml").write_text('extends="odyssey"\ngravity={file="big.cof",degree=4}')
    file = f"gravity.file={tmp_path / 'big.cof'}"
    for name, settings, degree in [
        ("odyssey", [file], 120),
        ("odyssey", ["gravity.degree=9", file], 9),
        ("odyssey", [file, "gravity.degree=9"], 9),
        (tmp_path / "cut.toml", [file], 4),
    ]:
        assert true_planet(ground.load_scenario(name, settings)).pointer.gravity_degree == degree


def test_the_magellan_gravity_field_is_read(shared):
    field = read_field(shared / "venus_shgj180u.a01", None, 6051.8, 324858.592)
    assert (field.radius_km, field.degree) == (6051, 120)
    assert field.j2 == pytest.approx(4.4044e-6, rel=1e-4)
