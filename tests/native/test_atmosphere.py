"""Atmospheric variability: what the truth model generates, and what is estimated on board."""

import numpy as np
import pytest

from flightsw.binding import OUTCOMES
from ground import load_scenario
from ground.sim.fleet import Fleet, fly
from tests.native.flight import DIVE, STILL, Flight

NO_CLIMATE = "truth.latitude_strength=0"
WHITE_ONLY = NO_CLIMATE, "variation.slow_sigma=0", "variation.wave_amplitude=0"


def flown(*changes, passes=40, cases=100):
    """Each pass's record, as a (pass, case) array. The heat limit is lifted so all survive."""
    changes = *changes, "flight.lookahead_passes=0"
    fleet, records = Fleet(load_scenario("odyssey", changes), cases, 3, guard=True), []
    fleet.worlds[0][0].pointer.limits.heat_rate_w_cm2 = 10
    for _ in range(passes):
        fleet.step(None)
        records.append(fleet.members["record"].copy())
    return np.array(records)


def test_the_variability_wanders_about_the_fitted_rms():
    white = np.log(flown(*WHITE_ONLY, cases=200)["true_density_scale"])
    assert white.std() == pytest.approx(0.16, rel=0.07)
    # ln(sigma) has a spread of 0.3, or 0.26 averaged over 40 passes. Sampling error adds 0.11.
    assert np.log(white.std(axis=0)).std() == pytest.approx(np.hypot(0.26, 0.11), rel=0.15)


def test_students_noise_has_long_tails_and_sigma_can_double():
    steady = *WHITE_ONLY, "variation.roughness_sigma=0"
    white = np.log(flown(*steady, "variation.student_degrees=5")["true_density_scale"])
    assert np.mean(abs(white) > 3 * 0.16) == pytest.approx(0.0117, rel=0.4)  # 0.0027 if normal
    white = np.log(flown(*steady, "variation.doubling_pass=21")["true_density_scale"])
    assert (white[:20].std(), white[20:].std()) == pytest.approx((0.16, 0.32), rel=0.06)


def test_a_record_is_replayed_in_order_from_a_drawn_row(tmp_path):
    pattern = np.array([0.1, -0.1, 0, 0.2, -0.2, -0.2, 0.2, 0, -0.1, 0.1])  # level, with no trend
    rows = map(str, 7 * np.exp(pattern))
    (tmp_path / "air.csv").write_text("\n".join(["density_kg_km3", *rows]))
    records = flown(NO_CLIMATE, f"variation.record={tmp_path}/air.csv", passes=20, cases=30)
    met = np.log(records["true_density_scale"]).T * np.sqrt(8 / 10)  # the fit takes 2 of 10 d.o.f.
    starts = [
        [row for row in range(10) if np.allclose(case, np.resize(np.roll(pattern, -row), 20))]
        for case in met
    ]
    assert all(starts)
    assert len({rows[0] for rows in starts}) > 5


def test_a_monte_carlo_set_gives_a_drawn_profile_each_pass(tmp_path):
    heights = np.arange(60, 200.0)
    runs = [
        f"{height},{factor * 1e-7 * np.exp((100 - height) / 7)}"
        for factor in (0.5, 0.75)
        for height in heights
    ]
    (tmp_path / "runs.csv").write_text("\n".join(["altitude_km,PerturbedDensity_kgm3", *runs]))
    still = [change for change in STILL if "height_km" not in change and "latitude" not in change]
    passes = flown(*still, f"truth.atmosphere_file={tmp_path}/runs.csv", cases=5)["pass"]
    speed = 1e4 * passes["peak_heat_rate_w_cm2"] / passes["peak_dynamic_pressure_pa"]
    density = 2 * passes["peak_dynamic_pressure_pa"] / speed**2
    factors = density / (1e-7 * np.exp((100 - passes["periapsis_altitude_km"]) / 7))
    thin, thick = (np.isclose(factors, factor, rtol=0.01) for factor in (0.5, 0.75))
    assert (thin | thick).all()
    assert 0.35 < thin.mean() < 0.65


def test_each_case_has_its_own_gravity_scale_height_and_drag_coefficient():
    truth = Fleet(load_scenario("odyssey"), 400, 1).members["truth"]
    scale_height_km, drag_scale = truth["draws"].T[-2:]
    assert (scale_height_km.min(), scale_height_km.max()) == pytest.approx((5.5, 9), abs=0.1)
    assert np.log(drag_scale).std() == pytest.approx(0.05, rel=0.1)
    # The last term is of degree and order 12, and its C is stored times sqrt(2 × 25!! / 24!!).
    stored = np.sqrt(2 * np.prod(1 + 0.5 / np.arange(1, 13)))
    last_c = truth["gravity_terms"][:, 90 * 7 + 1] / stored
    assert last_c.std() == pytest.approx(1.2e-4 / 144, rel=0.1)


def test_the_zonal_terms_on_board_are_those_of_the_whole_field(shared, tmp_path):
    """Compared with the same terms read from a file and summed as spherical harmonics."""
    rows = np.loadtxt(shared / "gmm3_120_sha.tab", delimiter=",", skiprows=1, usecols=range(4))
    rows = rows[rows[:, 0] <= 12]
    rows[(rows[:, 0] > 4) & (rows[:, 1] > 0), 2:] = 0
    file = tmp_path / "zonals.tab"
    np.savetxt(file, rows, delimiter=",", header="3396,42828.37,0,12,12,1", comments="")
    by_file = flown(*STILL, f"truth.gravity_file={file}", passes=1, cases=4)
    on_board, without = (
        flown(*STILL, f"flight.zonal_degree={degree}", passes=1, cases=4) for degree in (12, 4)
    )

    def turn_deg(records):
        return records["pass"]["next"]["aop_deg"]

    assert abs(turn_deg(on_board) - turn_deg(by_file)).max() < 1e-5
    assert abs(turn_deg(without) - turn_deg(by_file)).min() > 1e-4


@pytest.mark.parametrize("true_km", [5, 11])
def test_the_scale_height_is_learned_from_the_record(true_km):
    records = flown(NO_CLIMATE, f"truth.scale_height_km={true_km}", passes=60, cases=5)
    estimated = records["decision"]["scale_height_km"]
    assert (estimated[0] == 7).all()
    assert np.median(estimated[-1]) == pytest.approx(true_km, rel=0.25)


@pytest.mark.parametrize("sigma", [0.08, 0.4])
def test_the_variability_is_learned(sigma):
    steady = f"variation.white_sigma={sigma}", "variation.roughness_sigma=0"
    records = flown(*WHITE_ONLY, *steady, passes=60, cases=10)
    assert np.median(records["decision"]["roughness"][-1]) == pytest.approx(sigma, rel=0.25)


@pytest.mark.parametrize("accepted", [1e-2, 1e-4])
def test_the_guard_never_spends_more_than_was_accepted(accepted):
    """Even with a policy that always dives."""
    flight = Flight("odyssey", f"limits.loss_chance={accepted}", "variation.white_sigma=0.25")
    spent = sum(step.decision.loss_chance for step in flight.steps(DIVE))
    assert accepted / 4 < spent <= accepted


def test_with_high_variability_the_true_risk_stays_near_the_accepted():
    changes = "variation.white_sigma=0.3", "limits.loss_chance=0.01", "flight.lookahead_passes=0"
    scores = fly(load_scenario("odyssey", changes), 150, 2, guard=True)
    assert 0.01 / 8 < scores["expected_losses"].mean() < 0.02


def test_a_limit_on_temperature_is_kept_and_judged():
    limit = "limits.panel_temperature_c=40"
    assert Flight("odyssey").step(passes=100).truth.score.peak_panel_temperature_c > 40
    kept = Flight("odyssey", limit)
    assert kept.finish() == "reached"
    assert 0 < kept.truth.score.peak_panel_temperature_c < 40
    (score,) = fly(load_scenario("reference", [limit]), 1, 0, policy=lambda _: np.eye(13)[[2]])
    assert OUTCOMES[score["outcome"]] == "overheated"
    assert score["peak_panel_temperature_c"] > 40
    assert score["peak_heat_rate_w_cm2"] < 0.45
