"""The true density by place and season, and the table of it that is carried on board."""

import itertools
import math

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import ground
from flightsw.binding import ffi, lib
from flightsw.errors import InputError
from ground.epoch import parse_utc, seconds_since_j2000
from ground.physics.planet import epoch_s
from ground.scenario import load_scenario, scenario_from_values, to_toml
from ground.sim.feasibility import check_feasible
from ground.sim.world import World
from tests.ground.climate_tables import HEIGHTS, HOURS, LATITUDES, SEASONS, log_offset, rows, write
from tests.native.cartesian import Model
from tests.native.comparisons import AT_VENUS, level
from tests.native.flight import STILL, Flight

CALM = [change for change in STILL if "height_km" not in change and "latitude" not in change]
ODYSSEY = level("odyssey")


def place_of(model, time_s, position):
    """Return altitude, latitude, true local time and Ls at Mars, by vector geometry."""
    sun = model.sun_km(time_s)
    normal = np.cross(sun, model.sun_km(time_s + 1e6))
    equinox = np.cross([0, 0, 1], normal)
    sine = np.cross(equinox, sun) @ normal / np.linalg.norm(normal)
    east_rad = math.atan2(position[1], position[0]) - math.atan2(sun[1], sun[0])
    return (
        model.height_km(*position),
        math.degrees(math.asin(position[2] / np.linalg.norm(position))),
        (12 + math.degrees(east_rad) / 15) % 24,
        math.degrees(math.atan2(sine, equinox @ sun)) % 360,
    )


def heat_load_through(scenario, orbit, time_s, factor):
    """Integrate the heat rate × `factor(model, time, position)` along a pass with little drag."""
    model = Model(scenario)
    flown = model.fly(orbit, time_s)
    times_s = flown.duration_s / 2 + np.arange(-700, 700, 4)
    states = flown.states(times_s).T
    return 4 * sum(
        model.flow(state)[1] * factor(model, time_s + t, state[:3])
        for t, state in zip(times_s, states, strict=True)
    )


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write(tmp_path_factory.mktemp("climate") / "air.csv", rows())


@pytest.mark.parametrize(
    ("orbit", "date"),
    [
        ([9000, 3500, 93, 30, 85], "2001-12-18"),  # over the pole
        (
            [4500, 3520, 20, 250, 200],
            "2002-04-01",
        ),  # Ls is 351, between the last node and the first
    ],
)
def test_a_grid_is_interpolated_along_the_pass(table, orbit, date):
    axes = HEIGHTS, LATITUDES, [*HOURS, 24], [*SEASONS, 360]
    values = np.vectorize(log_offset)(*np.meshgrid(*axes, indexing="ij"))
    grid = RegularGridInterpolator(axes, values, bounds_error=False, fill_value=0)
    time_s = seconds_since_j2000(parse_utc(date))
    exact = heat_load_through(ODYSSEY, orbit, time_s, lambda *at: np.exp(grid(place_of(*at))))
    scenario = load_scenario("odyssey", [f"atmosphere.file={table}"])
    ours = ground.propagate(scenario, [orbit], time_s=time_s)["heat_load_j_cm2"]
    assert ours == pytest.approx(exact, rel=0.003)


def venus_orbit(scenario, from_noon_deg, altitude_km):
    """Return an equatorial orbit whose periapsis is this far from the subsolar meridian."""
    x, y, _ = Model(scenario).sun_km(epoch_s(scenario))
    return [14000, 6051.8 + altitude_km, 0.01, 0, math.degrees(math.atan2(y, x)) + from_noon_deg]


def test_the_night_side_of_venus_is_thinner_as_pioneer_venus_found():
    venus = load_scenario("odyssey", AT_VENUS)
    for altitude_km, contrast in (135, 2), (150, 1.4e-13 / 4e-14):
        orbits = [venus_orbit(venus, angle, altitude_km) for angle in (0, 180)]
        day, night = ground.propagate(venus, orbits)["peak_heat_rate_w_cm2"]
        assert day / night == pytest.approx(contrast, rel=0.04)
        assert day == pytest.approx(Model(venus).fly(orbits[0], epoch_s(venus)).heat_rate, rel=0.01)


def test_a_pass_across_the_terminator_meets_both_sides():
    venus = load_scenario("odyssey", AT_VENUS)

    def factor(model, time_s, position):
        sun = model.sun_km(time_s)
        cosine = sun @ position / np.linalg.norm(sun) / np.linalg.norm(position)
        night = np.clip(0.5 - cosine / (2 * math.sin(math.radians(7.5))), 0, 1)
        return 0.5 ** (night * (model.height_km(*position) - 116) / 19)

    orbit = venus_orbit(venus, 96, 140)
    exact = heat_load_through(venus, orbit, epoch_s(venus), factor)
    assert ground.propagate(venus, [orbit])["heat_load_j_cm2"] == pytest.approx(exact, rel=0.003)


def first_densities(flight, count):
    """Return ln(the density's scale) on the first pass, in `count` draws of the atmosphere."""
    decision, start, scales = flight.decide(), ffi.buffer(flight.truth)[:], []
    for key in range(count):
        ffi.buffer(flight.truth)[:] = start
        flight.truth.key = key
        lib.ab_world_step(flight.world.pointer, flight.truth, decision, flight.record)
        scales.append(flight.record.true_density_scale)
    return np.log(scales)


@pytest.mark.parametrize(("from_noon_deg", "sigma"), [(0, 0.08), (90, 0.19), (180, 0.3)])
def test_the_white_noise_at_venus_follows_day_and_night(from_noon_deg, sigma):
    settings = [*AT_VENUS, "start.epoch_utc=2020-01-01"]
    aop_deg = venus_orbit(load_scenario("odyssey", settings), from_noon_deg, 0)[4]
    settings += [f"start={{inclination_deg=0.01, raan_deg=0, aop_deg={aop_deg}}}"]
    settings += ["variation={slow_sigma=0, wave_amplitude=0, roughness_sigma=0}"]
    assert first_densities(Flight("odyssey", *settings), 800).std() == pytest.approx(
        sigma, rel=0.08
    )


def test_naming_venus_brings_its_variability_unless_the_base_has_none():
    venus = load_scenario("odyssey-full", AT_VENUS)
    assert (venus.variation.white_sigma, venus.variation.night_white_sigma) == (0.08, 0.3)
    assert not venus.variation.high_above_radius_km
    assert load_scenario("reference", AT_VENUS).variation == load_scenario("reference").variation
    back = ["planet.name=mars", "start.periapsis_radius_km=3500"]
    assert load_scenario(venus, back).variation == load_scenario("odyssey").variation


def test_a_venus_scenario_stored_without_a_night_side_does_not_gain_one(tmp_path):
    lines = to_toml(load_scenario("magellan")).splitlines()
    (tmp_path / "old.toml").write_text("\n".join(x for x in lines if not x.startswith("night_")))
    old = load_scenario(tmp_path / "old.toml")
    assert (old.atmosphere.night_factor, old.variation.night_white_sigma or 0) == (1, 0)
    values = load_scenario("magellan").model_dump()
    del values["atmosphere"]["night_factor"]
    assert scenario_from_values(values, "run.json").atmosphere.night_factor == 1


def test_a_seasonal_trend_is_steady_and_then_stays():
    flight = Flight("odyssey", *STILL, "truth={season_factor=3, season_days=4}")
    for _ in flight.steps():
        days = (flight.record.time_s + flight.flown.periapsis_s) / 86400
        assert flight.record.true_density_scale == pytest.approx(3 ** min(days / 4, 1), rel=0.005)
    assert days > 8


@pytest.mark.parametrize("aop_deg", [180, 225, 270, 315])
def test_with_the_table_on_board_the_first_pass_is_forecast_well(tmp_path, aop_deg):
    def offset(altitude_km, *place):
        return 2 * log_offset(110, *place)

    path = write(tmp_path / "air.csv", rows(offset=offset))
    start = f"start={{aop_deg={aop_deg}, periapsis_radius_km=3510}}"
    flight = Flight(
        "odyssey", *CALM, start, "errors.density_knowledge=0", f"atmosphere.file={path}"
    )
    flight.step()
    assert abs(math.log(flight.record.true_density_scale)) > 0.2
    assert flight.decision.predicted_heat_rate_w_cm2 == pytest.approx(
        flight.flown.peak_heat_rate_w_cm2, rel=0.12
    )


def onboard_errors(tmp_path, axes, offset):
    """Return the error of the table on board, against `offset`, at each periapsis of a campaign."""
    path = write(tmp_path / "air.csv", rows(axes, offset, heights=[80, 200]))
    flight, errors = Flight("odyssey", *CALM, f"atmosphere.file={path}"), []
    table, place = flight.config.climate, ffi.new("double[3]")
    grid = ffi.new("ab_grid *", [3, table.counts, table.nodes, table.log_density])
    mean = np.mean([offset(110, *node) for node in itertools.product(*axes)])
    for _ in flight.steps():
        orbit = ffi.addressof(flight.truth, "orbit")
        lib.ab_periapsis_place(flight.world.pointer.planet, orbit, flight.truth.time_s, place)
        errors.append(lib.ab_interpolate(grid, place) - (offset(110, *place) - mean))
    return np.array(errors)


def test_the_table_on_board_spends_its_nodes_where_the_campaign_goes(tmp_path, capsys):
    def vortex(altitude_km, latitude_deg, *time):
        return log_offset(altitude_km, latitude_deg, *time) - np.interp(
            latitude_deg, [70, 80], [0, 1]
        )

    axes = range(-90, 91, 10), range(0, 24, 2), range(0, 360, 30)  # 2,736 cells
    assert abs(onboard_errors(tmp_path, axes, vortex)).max() < 0.06
    assert not capsys.readouterr().err


def test_a_grid_too_rough_for_the_table_on_board_gives_a_warning(tmp_path, capsys):
    axes = range(30, 91), [0], [0]
    errors = onboard_errors(tmp_path, axes, lambda *at: 0.4 * (-1) ** round(at[1]))
    assert errors.std() > 0.1
    assert "air.csv: the on-board table has room for 192 cells" in capsys.readouterr().err


def test_a_truth_table_is_not_known_on_board(table):
    plain, other = (Flight("odyssey", *more) for more in ([], [f"truth.atmosphere_file={table}"]))
    assert ffi.buffer(other.config)[:] == ffi.buffer(plain.config)[:]
    assert other.truth.briefing.density_scale == plain.truth.briefing.density_scale
    assert other.step().record.true_density_scale != plain.step().record.true_density_scale


@pytest.mark.parametrize("key", ["atmosphere.file", "truth.atmosphere_file"])
@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        (([0], [0], [30, 60, 90]), r"ls_deg = 29\d.* covers only ls_deg = 30 to 90"),
        (([0], [0], [270, 300]), r"ls_deg = 30\d.* covers only ls_deg = 270 to 300"),
        (([-30, 0, 30], [0], [0]), r"latitude_deg = 8\d.* covers only latitude_deg = -60 to 60"),
        (([30, 60, 90], [0], [0, 280, 320]), None),
    ],
)
def test_a_grid_must_cover_the_campaign(tmp_path, key, axes, cause):
    """Odyssey's periapsis was near the north pole, from Ls 291 to 305."""
    scenario = load_scenario("odyssey", {key: write(tmp_path / "air.csv", rows(axes))})
    if cause is None:
        assert World(scenario).pointer.climatology.grid.values
        return
    with pytest.raises(InputError, match=cause):
        World(scenario)


def test_propagate_refuses_an_orbit_outside_the_grid(tmp_path):
    path = write(tmp_path / "air.csv", rows(([30, 60, 90], [0], [0])))
    scenario = load_scenario("odyssey", {"atmosphere.file": path})
    with pytest.raises(InputError, match="periapsis at latitude_deg = -40"):
        ground.propagate(scenario, [[9000, 3500, 90, 0, 80], [9000, 3500, 90, 0, 320]])


def test_a_true_season_far_denser_than_the_forecast_is_refused(tmp_path):
    table = rows(([0], [0], [110, 290]), lambda *at: math.copysign(3, at[-1] - 200))
    path = write(tmp_path / "air.csv", table)
    check_feasible(load_scenario("odyssey", {"atmosphere.file": path}))
    with pytest.raises(InputError, match="times the forecast density"):
        check_feasible(load_scenario("odyssey", {"truth.atmosphere_file": path}))
