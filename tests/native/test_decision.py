"""One decision at a time: the density estimator, the guard, the modes and the commands."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flightsw.binding import FEATURES, dtype_of, ffi, lib
from tests.native.flight import CLIMB, COAST, DIVE, STILL, Flight


def test_the_estimator_learns_a_wrong_density_from_one_pass():
    flight = Flight("reference", "truth.density_scale=1.4").step(passes=2)
    assert flight.decision.density_scale == pytest.approx(1.4, rel=0.005)


def test_the_estimators_sigma_matches_its_errors():
    scores = [
        math.log(flight.flown.peak_heat_rate_w_cm2 / flight.decision.predicted_heat_rate_w_cm2)
        / flight.decision.density_sigma
        for case in range(20)
        for flight in Flight("odyssey", case=case).steps()
        if flight.mode == "main"
    ]
    assert 0.85 < np.std(scores) < 1.05
    assert abs(np.mean(scores)) < 0.2


def test_the_margin_widens_by_itself_in_rough_air():
    def medians(*changes):
        flights = [Flight("odyssey", *changes, case=case) for case in range(9)]
        for flight in flights:
            flight.world.pointer.limits.heat_rate_w_cm2 = 10  # so that every case survives
        decisions = [flight.step(passes=80).decision for flight in flights]
        return np.median([(d.density_sigma, d.heat_limit_w_cm2) for d in decisions], axis=0)

    (_, usual_limit), (sigma, limit) = medians(), medians("variation.white_sigma=0.3")
    assert sigma > 0.27
    assert limit < 0.75 * usual_limit


def test_the_look_ahead_predicts_the_heat_rate_of_passes_with_no_burn():
    level_only = ["estimator.wave_amplitude=0", "estimator.slow_sigma=0", "estimator.trend_sigma=0"]
    flight = Flight("odyssey", *STILL, *level_only).step(passes=20)
    flight.config.guard = 0
    first = flight.step(COAST).flown.peak_heat_rate_w_cm2
    predicted = [flight.feature(f"ahead_{number}") for number in range(1, 7)]
    met = [math.log(flight.step(COAST).flown.peak_heat_rate_w_cm2 / first) for _ in range(6)]
    assert np.ptp(met) > 0.15
    assert (abs(np.subtract(predicted, met)) < 0.01 * np.arange(1, 7)).all()  # 1% for each pass


@pytest.mark.parametrize(("share", "source"), [(0.97, "policy"), (1.03, "guard")])
def test_the_guard_acts_only_past_the_corridor(share, source):
    heat = Flight("reference", guard=False).step(COAST).flown.peak_heat_rate_w_cm2
    flight = Flight("reference", f"limits.corridor_w_cm2=[0.001, {heat / share}]").step(COAST)
    assert flight.source == source
    assert flight.truth.score.hot_passes == 0


def test_a_diving_policy_is_overruled_and_then_replaced_by_the_corridor_law():
    flight = Flight("reference")
    seen = [(step.source, step.reason) for step in flight.steps(DIVE)]
    assert list(dict.fromkeys(seen))[-3:-1] == [("guard", "too_hot"), ("corridor", "distrusted")]
    assert (flight.outcome, flight.truth.score.hot_passes) == ("reached", 0)


@pytest.mark.parametrize(("scores", "outcome"), [(DIVE, "overheated"), (CLIMB, "too_high")])
def test_with_no_guard_a_bad_policy_loses_the_case(scores, outcome):
    assert Flight("reference", guard=False).finish(scores) == outcome
    assert Flight("reference").finish(scores) == "reached"


def test_scores_that_are_not_numbers_go_to_the_corridor_law():
    flight = Flight("odyssey").step(passes=10).step(np.full(13, np.nan, np.float32))
    assert (flight.source, flight.reason) == ("corridor", "bad_scores")


def test_outside_its_envelope_a_policy_does_not_fly_and_the_case_is_marked():
    flight, apoapsis = Flight("reference"), FEATURES.index("apoapsis_radius_km")
    flight.config.envelope_low[apoapsis], flight.config.envelope_high[apoapsis] = 4000, 9000
    assert flight.step(COAST).reason == "outside_envelope"
    assert (flight.truth.score.left_envelope, flight.truth.score.fallback_passes) == (1, 1)


@pytest.mark.parametrize(
    ("key", "field", "limit"),
    [
        ("dynamic_pressure_pa", "peak_dynamic_pressure_pa", 0.3),
        ("heat_load_j_cm2", "heat_load_j_cm2", 25),
    ],
)
def test_optional_limits_are_kept_and_judged(key, field, limit):
    flight = Flight("reference", f"limits.{key}={limit}")
    assert 0.9 * limit < max(getattr(step.flown, field) for step in flight.steps()) <= limit
    assert flight.outcome == "reached"
    assert Flight("reference", f"limits.{key}=0.01", guard=False).finish(COAST) == "overheated"


def test_the_lowest_altitude_is_kept():
    flight = Flight("reference", "limits.lowest_altitude_km=108")
    assert 108 < min(step.flown.periapsis_altitude_km for step in flight.steps()) < 111


def test_burns_keep_their_spacing():
    flight = Flight("odyssey", "limits.passes_between_burns=4")
    burns = [
        s.truth.score.passes for s in flight.steps() if s.mode == "main" and s.decision.delta_v_mps
    ]
    assert np.diff(burns).min() == 4


def test_the_exit_burn_lifts_periapsis_to_200_km():
    flight = Flight("reference")
    assert flight.finish() == "reached"
    orbit = lib.ab_burn(
        flight.world.pointer.planet,
        ffi.addressof(flight.truth, "orbit"),
        flight.decision.delta_v_mps,
    )
    after = ffi.new("ab_pass *")
    drag = ffi.addressof(flight.record, "drag")
    lib.ab_propagate(flight.world.pointer.planet, drag, ffi.new("ab_orbit *", orbit), 0, after)
    assert after.periapsis_altitude_km == pytest.approx(200, abs=0.5)


def test_a_mission_goes_through_every_mode_in_order():
    flight = Flight("arrival")
    modes = list(dict.fromkeys(step.mode for step in flight.steps()))
    assert modes == ["capture", "walk_in", "main", "walk_out", "exit"]
    assert flight.outcome == "reached"
    assert flight.truth.score.capture_delta_v_mps == pytest.approx(1405, abs=6)  # by vis-viva


def test_a_start_above_the_atmosphere_walks_in():
    flight = Flight("odyssey", "start.periapsis_radius_km=3700")
    assert flight.step().mode == "walk_in"
    assert flight.finish() == "reached"


def test_the_timeout_allows_for_a_limit_that_slows_the_campaign():
    assert Flight("odyssey", "limits.heat_load_j_cm2=25").finish() == "reached"


def test_the_lifetime_rule_is_judged_on_the_truth():
    assert Flight("odyssey-full", "flight.lifetime_density_factor=0.5").finish() == "lifetime"


def test_a_missed_burn_is_detected_and_repeated():
    flight = Flight("reference")
    flight.truth.faults.miss_next_burn = 1
    assert flight.step().decision.delta_v_mps < 0
    assert "missed_burn" in flight.step().events
    assert flight.decision.delta_v_mps < 0


def test_a_rejected_command_changes_nothing():
    flight = Flight("reference").step()
    before = bytes(ffi.buffer(flight.state))
    assert flight.command(lib.AB_COMMAND_SET_CORRIDOR, 0.1, 0.46) == lib.AB_VERDICT_OUT_OF_RANGE
    assert flight.command(lib.AB_COMMAND_SET_TARGET, 20000, 10) == lib.AB_VERDICT_OUT_OF_RANGE
    assert flight.command(lib.AB_COMMAND_SAFE_MODE, math.nan) == lib.AB_VERDICT_OUT_OF_RANGE
    assert flight.command(99) == lib.AB_VERDICT_UNKNOWN_COMMAND
    assert bytes(ffi.buffer(flight.state)) == before
    assert flight.command(lib.AB_COMMAND_SET_CORRIDOR, 0.1, 0.45) == lib.AB_VERDICT_ACCEPTED


WILD = st.floats() | st.floats(-4e4, 4e4) | st.floats(3300, 3600)
SENSED = dtype_of("ab_sensors").fields["fix_kind"][1] // 8  # the doubles that come before it
DECIDED = dtype_of("ab_decision").fields["mode"][1] // 8


@settings(max_examples=300)
@given(
    st.sampled_from(["reference", "odyssey", "arrival"]),
    st.integers(0, 3),
    st.lists(st.dictionaries(st.integers(0, SENSED - 1), WILD, max_size=4), min_size=1, max_size=4),
    st.integers(0, 2),
    st.integers(-(2**31), 2**31 - 1),
    st.lists(st.floats(width=32), min_size=13, max_size=13),
)
@example("odyssey", 0, [{3: 1800.0}], 0, 0, [0] * 13)  # a first fix deep inside the planet
def test_any_sensor_values_and_scores_give_a_finite_decision(
    name, passes, damages, fix_kind, counts, scores
):
    flight = Flight(name).step(passes=passes)
    sensors = ffi.addressof(flight.truth, "sensors")
    numbers = np.frombuffer(ffi.buffer(sensors), np.float64, SENSED)
    for damage in damages:
        numbers[list(damage)] = list(damage.values())
        decision = flight.decide(np.array(scores, np.float32))
        assert np.isfinite(np.frombuffer(ffi.buffer(decision), np.float64, DECIDED)).all()
        assert abs(decision.delta_v_mps) <= (1500 if flight.mode == "capture" else 50)
        sensors.fix_kind, sensors.burn_counts, sensors.burn_alarm = fix_kind, counts, counts % 2
        sensors.record_start_s += 1
        lib.ab_world_delay(flight.truth, decision.wake_time_s - flight.state.clock.time_s)
        noise = np.random.default_rng(abs(counts)).bytes(ffi.sizeof(flight.truth.counts))
        ffi.buffer(flight.truth.counts)[:] = noise


@pytest.mark.parametrize("periapsis_km", [1800, 4200])
@pytest.mark.parametrize("cap_mps", [50, 5])
def test_one_bad_fix_cannot_command_more_than_the_cap(periapsis_km, cap_mps):
    flight = Flight("odyssey", f"flight.max_burn_mps={cap_mps}")
    flight.truth.sensors.fix.orbit.periapsis_radius_km = periapsis_km
    assert 0 < abs(flight.decide().delta_v_mps) <= cap_mps


def test_the_capture_burn_is_commanded_once():
    flight = Flight("arrival")
    assert flight.decide().delta_v_mps == pytest.approx(-1405, abs=6)
    assert flight.decide().status == lib.AB_CALL_REPEATED
    lib.ab_world_delay(flight.truth, flight.decision.wake_time_s - flight.truth.sensors.time_s)
    assert flight.decide().delta_v_mps == 0  # the same hyperbola again
    flight.truth.sensors.fix_kind = lib.AB_FIX_KIND_NONE
    assert flight.decide().delta_v_mps == 0
