"""The multi-pass prediction of each candidate burn, and policies whose outputs are aims."""

import math

import numpy as np
import pytest

from flightsw.binding import ffi, lib, pointer
from tests.native.flight import COAST, STILL, Flight

# An orbit so low that drag lowers periapsis, and lengthens each pass, within a day.
LOW = (
    *STILL,
    "start={apoapsis_radius_km=4500, periapsis_radius_km=3500, aop_deg=200}",
    "target.apoapsis_radius_km=3700",
    "limits.passes_between_burns=12",
    "limits.corridor_w_cm2=[0.001, 0.25]",
    "errors.density_knowledge=0",
    "estimator={initial_sigma=0.01, slow_sigma=0, initial_white_sigma=0.02, white_sigma=0.01}",
)


def observed(*settings):
    flight = Flight("odyssey", *settings)
    flight.config.policy_aims, flight.config.policy_aim_count = [0.0, 0.5], 2
    sensors = ffi.addressof(flight.truth, "sensors")
    lib.ab_flight_observe(flight.config, flight.state, sensors, ffi.NULL)
    return flight


def follow(flight, correction):
    """Runs the prediction with `correction(run)` as the surrogate's outputs; counts the runs."""
    inputs = ffi.new("float[]", 13 * lib.AB_SURROGATE_INPUTS)
    outputs, runs = np.zeros(13 * lib.AB_SURROGATE_OUTPUTS, np.float32), 0
    while lib.ab_flight_follow(flight.config, flight.state, inputs, pointer("float", outputs)):
        outputs[:], runs = correction(runs), runs + 1
    return runs


def scores_for(flight, outputs):
    scores = np.zeros(13, np.float32)
    rows = pointer("float", np.float32(outputs)), pointer("float", scores)
    lib.ab_flight_score(flight.config, flight.state, *rows)
    return scores


@pytest.mark.parametrize("action", [0, 6, 12])
def test_the_predicted_hottest_pass_of_each_burn_matches_the_truth(action):
    predicted = observed(*LOW)
    assert follow(predicted, lambda _: 0) == 12
    flight = Flight("odyssey", *LOW, guard=False)
    heat = [flight.step(np.eye(13, dtype=np.float32)[action]).flown.peak_heat_rate_w_cm2]
    heat += [flight.step(COAST).flown.peak_heat_rate_w_cm2 for _ in range(11)]
    assert predicted.state.ahead.rise[action] == pytest.approx(
        math.log(max(heat) / heat[0]), abs=0.05
    )


def test_heating_grows_faster_after_a_deeper_burn_than_the_vacuum_prediction_shows():
    flight = observed(*LOW)
    follow(flight, lambda _: 0)
    rises = list(flight.state.ahead.rise)[:13]
    assert rises == sorted(rises, reverse=True)
    assert rises[0] > flight.feature("ahead_worst") + 0.1


def test_the_surrogate_is_used_unless_it_is_far_from_the_analytic_model():
    def rise(correction):
        flight = observed(*LOW)
        follow(flight, correction)
        scores_for(flight, [1, 0, 0])
        disagrees = flight.state.events >> lib.AB_EVENT_SURROGATE_DISAGREES & 1
        return flight.state.ahead.rise[0], disagrees

    analytic, _ = rise(lambda _: 0)
    hotter, rejected = rise(lambda run: 0.01 * run)
    assert hotter > analytic + 0.1 and not rejected
    assert rise(lambda _: 0.5) == rise(lambda _: math.nan) == (analytic, 1)


def test_the_surrogate_is_not_run_where_a_burn_can_follow_every_pass():
    assert follow(observed(), lambda _: 0) == 0


@pytest.mark.parametrize("table", ["[-0.6, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 0.9, 1.2]", "[-2, 0, 2]"])
@pytest.mark.parametrize(("output", "heights"), [(1, 0.0), (2, 0.5)])
def test_an_aim_takes_the_nearest_safe_burn_of_any_table(table, output, heights):
    flight = observed("flight.guard_sigmas=3", f"flight.actions_mps={table}")
    burns_mps = np.array(flight.scenario.flight.actions_mps)
    above = burns_mps * flight.feature("burn_effect") - flight.feature("log_heat_margin")
    wanted = np.where(above >= 0, abs(above - heights), np.inf).argmin()
    assert above[wanted] >= 0
    assert scores_for(flight, np.eye(3)[output])[: len(burns_mps)].argmax() == wanted


def test_no_burn_is_the_policys_own_choice_and_the_guard_judges_it():
    flight = observed("flight.guard_sigmas=3", "start.periapsis_radius_km=3470")
    assert flight.feature("log_heat_margin") > 0
    scores = scores_for(flight, [1, 0, 0])
    lib.ab_flight_decide(flight.config, flight.state, pointer("float", scores), flight.decision)
    assert flight.decision.proposed_delta_v_mps == 0 < flight.decision.delta_v_mps
    assert flight.reason == "too_hot"


def test_aims_that_are_not_numbers_hand_the_pass_to_the_corridor_law():
    flight = observed("flight.guard_sigmas=2")
    scores = scores_for(flight, [0, math.nan, 1])
    lib.ab_flight_decide(flight.config, flight.state, pointer("float", scores), flight.decision)
    assert (flight.source, flight.reason) == ("corridor", "bad_scores")
