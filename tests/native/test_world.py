"""The truth model, checked against the values that define the scenarios."""

import numpy as np
import pytest

from flightsw.binding import OUTCOMES, ffi, lib
from ground import load_scenario
from ground.sim.fleet import Fleet, fly
from ground.sim.world import World


def flown(*changes, passes=40, cases=200):
    """Each pass's record, and the sensors after it, as (pass, case) arrays."""
    fleet, records, sensors = Fleet(load_scenario("odyssey", changes), cases, 3, guard=True), [], []
    for _ in range(passes):
        fleet.step(None)
        records.append(fleet.members["record"].copy())
        sensors.append(fleet.members["truth"]["sensors"].copy())
    return np.array(records), np.array(sensors)


def test_density_varies_as_the_scenario_says():
    records, _ = flown("truth.latitude_strength=0")
    log_scale = np.log(records["true_density_scale"])
    assert log_scale.std() == pytest.approx(np.sqrt(0.16**2 + 0.15**2 + 1.5 * 0.08**2), rel=0.05)
    assert np.diff(np.log(records["pass"]["peak_heat_rate_w_cm2"]), axis=0).std() >= 0.268


def test_the_slow_density_term_has_the_configured_correlation():
    only_slow = "variation.white_sigma=0", "variation.wave_amplitude=0", "truth.latitude_strength=0"
    slow = np.log(flown(*only_slow)[0]["true_density_scale"])
    assert np.corrcoef(slow[1:].ravel(), slow[:-1].ravel())[0, 1] == pytest.approx(0.95, abs=0.01)


def test_sensors_and_burns_have_their_errors():
    records, sensors = flown(
        "errors.periapsis_bias_km=0.5",
        "errors.drag_share=0.02",
        "errors.late_fix=false",
        "accelerometer.count_mm_s=0",
        "flight.fix_interval_passes=1",
    )
    true = records["pass"]
    periapsis = sensors["fix"]["orbit"]["periapsis_radius_km"] - true["next"]["periapsis_radius_km"]
    apoapsis = sensors["fix"]["orbit"]["apoapsis_radius_km"] - true["next"]["apoapsis_radius_km"]
    drag = sensors["drag_delta_v_mps"] / true["drag_delta_v_mps"]
    spreads = periapsis.mean(), periapsis.std(), apoapsis.std(), drag.std()
    assert spreads == pytest.approx((0.5, 0.1, 0.25, 0.02), rel=0.05)
    commanded = records["decision"]["delta_v_mps"]
    errors = (records["delivered_delta_v_mps"] - commanded) / np.hypot(0.02 * commanded, 0.002)
    assert errors[commanded != 0].std() == pytest.approx(1, rel=0.1)
    assert not errors[commanded == 0].any()


def test_a_case_depends_on_its_seed_and_number_alone():
    scenario = load_scenario("odyssey")
    few, many = fly(scenario, 3, 5), fly(scenario, 130, 5, threads=2)
    assert (few == many[:3]).all()
    assert not (few == fly(scenario, 3, 6)).any()


def test_summed_probabilities_agree_with_the_counts():
    scores = fly(
        load_scenario("odyssey", ["limits.heat_rate_w_cm2=0.36", "flight.guard_sigmas=0"]), 400, 1
    )
    lost = np.sum(scores["outcome"] == OUTCOMES.index("overheated"))
    assert lost > 20
    assert scores["expected_losses"].sum() == pytest.approx(lost, abs=3 * lost**0.5)
    assert scores["expected_hot_passes"].sum() == pytest.approx(scores["hot_passes"].sum(), rel=0.1)


def test_propellant_follows_the_rocket_equation():
    (score,) = fly(load_scenario("reference"), 1, 1)
    total_mps = score["delta_v_mps"] + score["exit_delta_v_mps"]
    assert score["propellant_kg"] == pytest.approx(461 * (1 - np.exp(-total_mps / 1961.33)))


@pytest.mark.parametrize(
    ("change", "burn_mps", "outcome"),
    [
        ("limits.max_passes=1", 0, "timeout"),
        ("limits.lowest_altitude_km=125", 0, "too_low"),
        ("limits.max_passes=9", -30, "too_low"),
        ("limits.max_passes=9", 5, "too_high"),
        ("limits.max_passes=9", np.nan, "error"),
    ],
)
def test_outcomes(change, burn_mps, outcome):
    world = World(load_scenario("reference", [change]))
    truth = world.start(0, 0)
    decision = ffi.new("ab_decision *", {"delta_v_mps": burn_mps, "mode": lib.AB_MODE_MAIN})
    lib.ab_world_step(world.pointer, truth, decision, ffi.new("ab_record *"))
    assert OUTCOMES[truth.score.outcome] == outcome


def test_a_dust_storm_rises_in_a_day_and_fades_in_two_weeks():
    calm = "truth.variation_scale=0", "truth.latitude_strength=0"
    fleet = Fleet(
        load_scenario("odyssey-full", [*calm, "limits.corridor_w_cm2=[0.05, 0.2]"]),
        1,
        0,
        guard=True,
    )
    fleet.members["truth"]["faults"]["storm_start_s"] = 60 * 86400
    days, scales = [0], [1]
    while days[-1] < 77:
        fleet.step(None)
        days.append(fleet.members["record"]["time_s"][0] / 86400)
        scales.append(fleet.members["record"]["true_density_scale"][0])
    assert np.interp([59.5, 61, 76], days, scales) == pytest.approx([1, 2.3, 1], rel=0.05)


def ended_by(burn_mps, mode, *changes):
    world = World(load_scenario("reference", ["start.apoapsis_radius_km=4910", *changes]))
    truth = world.start(0, 0)
    decision = ffi.new("ab_decision *", {"delta_v_mps": burn_mps, "mode": mode})
    lib.ab_world_step(world.pointer, truth, decision, ffi.new("ab_record *"))
    return OUTCOMES[truth.score.outcome], truth.score.lost, round(truth.score.expected_losses)


@pytest.mark.parametrize(
    ("burn_mps", "outcome"), [(20, "reached"), (5, "flying"), (0, "flying"), (-5, "flying")]
)
def test_only_a_burn_that_lifts_periapsis_is_an_exit(burn_mps, outcome):
    assert ended_by(burn_mps, lib.AB_MODE_EXIT)[0] == outcome


@pytest.mark.parametrize(
    ("burn_mps", "changes", "ending"),
    [
        (20, ["vehicle.propellant_kg=1"], ("out_of_propellant", 1, 1)),
        (0, ["vehicle.propellant_kg=1", "limits.max_passes=1"], ("timeout", 1, 1)),
        (0, ["limits.max_passes=1"], ("timeout", 0, 0)),
        (0, ["limits.lifetime_h=48", "limits.lifetime_altitude_km=1500"], ("lifetime", 1, 1)),
    ],
)
def test_a_doomed_spacecraft_is_lost_and_counts_in_the_risk(burn_mps, changes, ending):
    assert ended_by(burn_mps, lib.AB_MODE_MAIN, *changes) == ending
