"""The step function, judged by what becomes of the panel in the truth."""

import math
from collections import deque
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flightsw.binding import ffi, lib
from tests.native.flight import Flight, events_of
from tests.native.steered import SteeredFlight
from tests.native.turned import EXACT_DRIVE

LIMIT_C, HOT = 175, 0.98  # the panel's limit, and a face-on peak that the body just stands
ONSETS_S = range(-260, 60, 20)  # from periapsis: the whole rise of the heating
NO_THERMOCOUPLE = "thermocouple={noise_k=0, bias_k=0}"


@cache
def main_phase(*changes):
    """Return a case of `odyssey-steered`, just before a pass of its main phase."""
    flight = SteeredFlight(*changes).advance(14)
    assert (flight.outcome, flight.mode) == ("flying", "main")
    return flight


def spoiled(flight, first_s, last_s=math.inf, **readings):
    """Fly a hot pass with those readings in that span. A reading of None sticks at its value."""

    def deliver(time_s, sample):
        for name, value in readings.items() if first_s <= time_s < last_s else ():
            readings[name] = getattr(sample, name) if value is None else value
            setattr(sample, name, readings[name])
        return flight.step(sample)

    return flight.trial(HOT, deliver)


def interrupted(flight, at_s, act, silent_s=0):
    """Fly a hot pass in which `act` is called once at that time, and then no step for a while."""

    def deliver(time_s, sample):
        if at_s <= time_s < at_s + 1:
            act()
        return None if at_s <= time_s < at_s + silent_s else flight.step(sample)

    return flight.trial(HOT, deliver)


def view_of(struct):
    return np.frombuffer(ffi.buffer(ffi.addressof(struct)), np.uint8)


def test_a_pass_that_would_burn_face_on_panels_is_flown_near_their_limit():
    flight = main_phase()
    assert flight.trial(HOT, lambda *_: None).celsius > LIMIT_C + 50
    assert LIMIT_C - 30 < flight.trial(HOT).celsius < LIMIT_C
    assert flight.trial(0.1).angle_deg.min() == 90


def test_feathering_does_not_read_as_a_thinner_atmosphere():
    flight = SteeredFlight(EXACT_DRIVE).advance(14)
    flown = flight.trial(HOT)
    turned = (flown.angle_deg < 35) & (abs(flown.time_s) < 80)
    assert turned.sum() > 60
    ratio = flown.estimate_w_cm2[turned].sum() / flown.face_on_w_cm2[turned].sum()
    assert ratio == pytest.approx(1, abs=0.1)  # it would be under 0.65 if the angle were ignored


def test_the_next_decision_does_not_read_feathering_as_a_thinner_atmosphere():
    """The same pass is flown with a drive that sticks, at each end, just after the decision."""
    predicted = []
    for angle_deg in 90, 0:
        flight = SteeredFlight(EXACT_DRIVE).advance(14)
        lib.ab_stick_panel(flight.truth, angle_deg)
        flight.advance()
        predicted.append(flight.memory.state[0].flown.density_scale)
    assert predicted[1] == pytest.approx(predicted[0], rel=0.1)  # the drag differs by 2.9 times


@pytest.mark.parametrize(
    "readings",
    [
        {"valid": lib.AB_VALID_ANGLE | lib.AB_VALID_TEMPERATURE, "count": 0},
        {"valid": lib.AB_VALID_COUNT | lib.AB_VALID_TEMPERATURE},
        {"valid": lib.AB_VALID_COUNT | lib.AB_VALID_ANGLE},
        {"count": 32_767},
        {"count": -32_768},
        {"angle_deg": math.nan},
        {"angle_deg": 200},
        {"panel_k": math.nan},
        {"panel_k": math.inf},
        {"time_s": math.nan},
        {"time_s": math.inf},
    ],
    ids=str,
)
def test_it_feathers_on_a_bad_sample_and_steers_again_after_it(readings):
    flight = main_phase()
    flown = spoiled(flight, -120, -90, **readings)
    bad = (flown.time_s >= -120) & (flown.time_s < -90)
    assert not flown.command_deg[bad].any()
    assert set(flown.status[flown.time_s > -90 + lib.AB_SETTLING_STEPS + 1]) == {"steering"}
    assert flown.celsius < LIMIT_C
    assert flown.flown.drag_delta_v_mps > 0.9 * flight.trial(HOT).flown.drag_delta_v_mps
    assert spoiled(flight, -120, **readings).celsius < LIMIT_C


def test_a_sample_that_comes_twice_changes_nothing():
    flight = main_phase()
    twice = flight.trial(HOT, lambda _, sample: flight.step(sample) and flight.step(sample))
    assert set(twice.status) == {"repeated"}
    assert np.array_equal(twice.angle_deg, flight.trial(HOT).angle_deg)


@pytest.mark.parametrize("first_s", [-160, -100, -40])
def test_it_feathers_if_one_sample_keeps_coming(first_s):
    flown = spoiled(main_phase(), first_s, time_s=None, count=None, angle_deg=None, panel_k=None)
    assert not flown.command_deg[flown.time_s > first_s + lib.AB_LONGEST_GAP_S + 1].any()
    assert flown.celsius < LIMIT_C


@pytest.mark.parametrize(("interval_s", "steers"), [(2, True), (3, True), (4, False), (10, False)])
def test_short_gaps_are_bridged_and_long_ones_feather(interval_s, steers):
    flight = main_phase()
    flown = flight.trial(
        HOT, lambda time_s, s: None if time_s // 1 % interval_s else flight.step(s)
    )
    assert flown.celsius < LIMIT_C
    assert (flown.angle_deg[abs(flown.time_s) < 100].max() > 20) == steers


@pytest.mark.parametrize("late_s", [1, 2, 5])
def test_the_panel_stands_samples_that_all_come_late(late_s):
    flight, queue = main_phase(), deque(maxlen=late_s + 1)
    flown = flight.trial(HOT, lambda _, sample: queue.append(sample) or flight.step(queue[0]))
    assert flown.celsius < LIMIT_C


def test_it_feathers_on_a_sample_out_of_order():
    flight, samples = main_phase(), []

    def deliver(time_s, sample):
        samples.append(sample)
        return flight.step(samples[-200] if -60 <= time_s < -59 else sample)

    flown = flight.trial(HOT, deliver)
    at = np.searchsorted(flown.time_s, -60)
    assert (flown.status[at], flown.command_deg[at]) == ("gap", 0)
    assert flown.celsius < LIMIT_C


@pytest.mark.parametrize("changes", [(), (NO_THERMOCOUPLE,)], ids=["thermocouple", "none"])
@pytest.mark.parametrize("count", [0, None], ids=["dead", "stuck"])
def test_the_panel_stands_an_accelerometer_that_fails_at_any_time(count, changes):
    flights = [spoiled(main_phase(*changes), first_s, count=count) for first_s in [-1e4, *ONSETS_S]]
    assert max(flown.celsius for flown in flights) < LIMIT_C
    assert all("disagree" in flown.status for flown in flights)


def test_the_thermocouple_catches_an_accelerometer_that_reads_far_too_low():
    flight = main_phase()

    def deliver(_, sample):
        sample.count = round(sample.count / 5) + int(sample.time_s) % 2
        return flight.step(sample)

    flown = flight.trial(HOT, deliver)
    assert "disagree" in flown.status
    assert flown.celsius < LIMIT_C


@pytest.mark.parametrize("kelvin", [20, 900, None], ids=["low", "high", "stuck"])
def test_the_panel_stands_a_thermocouple_that_fails_at_any_time(kelvin):
    flights = [spoiled(main_phase(), first_s, panel_k=kelvin) for first_s in [-1e4, *ONSETS_S]]
    assert max(flown.celsius for flown in flights) < LIMIT_C


def test_it_steers_with_no_thermocouple():
    flown = main_phase(NO_THERMOCOUPLE).trial(HOT)
    assert LIMIT_C - 60 < flown.celsius < LIMIT_C


@pytest.mark.parametrize("silent_s", [0, 10])
def test_after_a_reset_it_feathers_at_once_and_soon_steers_again(silent_s):
    """Every second of the heating is tried with no outage, and every tenth with one."""
    flight = main_phase()

    def reset():
        image = flight.onboard.save()
        view_of(flight.memory.steering)[:] = 0
        flight.onboard.restore(image)

    for at_s in range(-200, 100, 10 if silent_s else 1):
        flown = interrupted(flight, at_s, reset, silent_s)
        back = np.searchsorted(flown.time_s, at_s + silent_s)
        assert flown.command_deg[back] == 0
        assert flown.status[back + lib.AB_SETTLING_STEPS + 1] == "steering"
        assert flown.celsius < LIMIT_C


@pytest.mark.parametrize("copy", [0, 1])
def test_an_upset_in_one_copy_of_the_plan_changes_nothing(copy):
    flight = main_phase()
    plan, sound = view_of(flight.memory.state[copy].plan), flight.trial(HOT)
    for byte in range(3, len(plan), 4):  # an exponent's bit in each member
        flown = interrupted(flight, -100, lambda at=byte: plan.put(at, plan[at] ^ 0x10))
        assert np.array_equal(flown.angle_deg, sound.angle_deg)


def test_it_feathers_if_both_copies_of_the_plan_are_upset():
    flight = main_phase()

    def upset():
        for state in flight.memory.state:
            state.plan.hold_k *= 2

    flown = interrupted(flight, -100, upset)
    assert set(flown.status[flown.time_s >= -100]) == {"no_plan"}
    assert flown.angle_deg[-1] == 0
    assert flown.celsius < LIMIT_C


def test_an_upset_in_the_steps_state_acts_as_a_reset():
    flight = main_phase()
    state = view_of(flight.memory.steering)
    reset = interrupted(flight, -100, lambda: state.fill(0))
    for byte in range(3, len(state), 4):
        flown = interrupted(flight, -100, lambda at=byte: state.put(at, state[at] ^ 0x10))
        assert np.array_equal(flown.angle_deg, reset.angle_deg)
    assert reset.celsius < LIMIT_C


@pytest.mark.parametrize("angle_deg", [0, 30, 60, 90])
def test_it_notices_a_stuck_drive_and_goes_on_as_a_fixed_vehicle(angle_deg):
    flight = SteeredFlight().advance(14, then=lambda truth: lib.ab_stick_panel(truth, angle_deg))
    assert "panel_stuck" in events_of(flight.decision)
    assert (flight.decision.panel_start_deg, flight.plan.rate_deg_s) == (angle_deg, 0)
    assert flight.advance(1000).outcome == "reached"
    assert flight.truth.score.peak_panel_temperature_c < LIMIT_C


def test_a_slower_drive_starts_more_feathered_and_so_stands_a_hot_pass():
    flights = [main_phase(f"steering.rate_deg_s={rate}") for rate in (0.05, 0.1, 0.25, 1)]
    starts_deg = [flight.decision.panel_start_deg for flight in flights]
    assert min(np.diff(starts_deg)) > 3
    assert max(flight.trial(HOT).celsius for flight in flights) < LIMIT_C


@pytest.mark.parametrize(("rate_deg_s", "least_share"), [(3, 0.9), (1, 0.85)])
def test_it_keeps_most_of_the_drop_that_abts_keeps(rate_deg_s, least_share):
    """ABTS's example is a smooth pass from 28,038 km, with a face-on peak of 0.266 W/cm² and
    31.7 J/cm². Given the true density and an instant drive, it holds 0.15 W/cm² on the panel, and
    keeps 82% of the face-on drop in apoapsis. This team knows its attitude and its panels' drag."""
    flight = SteeredFlight(
        "start={apoapsis_radius_km=29800, periapsis_radius_km=3492}",
        "target.apoapsis_radius_km=20000",
        "limits={panel_heat_rate_w_cm2=0.15, heat_rate_w_cm2=0.5, corridor_w_cm2=[0.24, 0.29]}",
        "accelerometer={count_mm_s=0.05, noise_mm_s2=0.02}",
        f"steering={{panel_area_m2=7.26, rate_deg_s={rate_deg_s}}}",
        EXACT_DRIVE,
        scenario="reference",
    )
    while flight.truth.orbit.apoapsis_radius_km > 28_200:
        assert flight.advance().outcome == "flying"
    steered = flight.trial(0.266)
    flight.decision.panel_start_deg = 90
    face_on = flight.trial(0.266, lambda *_: None)
    assert face_on.flown.heat_load_j_cm2 == pytest.approx(31.7, rel=0.03)
    assert steered.record.peak_panel_heat_rate_w_cm2 < 0.15
    assert steered.drop_km / face_on.drop_km > least_share * 0.82


def between(low, high):
    return st.floats(low, high).map(lambda value: round(value, 3))


@settings(max_examples=40)
@given(
    scenario=st.sampled_from(["odyssey", "odyssey-full", "magellan", "venus-express"]),
    case=st.integers(0, 1000),
    kg_per_m2=between(25, 90),
    panel_share=between(0.3, 0.8),
    rate_deg_s=between(0.1, 5),
    delay_s=st.integers(0, 2),
    body_w_cm2=between(0.5, 1.5),
    limit=st.one_of(
        st.tuples(st.just("panel_temperature_c"), between(130, 220)),
        st.tuples(st.just("panel_heat_rate_w_cm2"), between(0.25, 0.5)),
    ),
    thermocouple_k=st.sampled_from([0, 1, 3]),
)
def test_the_panel_holds_its_limit_at_any_density_that_the_body_stands(
    scenario, case, kg_per_m2, panel_share, rate_deg_s, delay_s, body_w_cm2, limit, thermocouple_k
):
    (key, most), vehicle = limit, {"area_m2": 11, "mass_kg": 11 * kg_per_m2, "propellant_kg": 30}
    flight = SteeredFlight(
        *(f"vehicle.{name}={value}" for name, value in vehicle.items()),
        f"steering.panel_area_m2={11 * panel_share}",
        f"steering={{rate_deg_s={rate_deg_s}, delay_s={delay_s}}}",
        f"limits={{heat_rate_w_cm2={body_w_cm2}, corridor_w_cm2=[0.1, {body_w_cm2}]}}",
        f"limits.{key}={most}",
        f"thermocouple={{noise_k={thermocouple_k}, bias_k={thermocouple_k}}}",
        scenario=scenario,
        case=case,
    )
    for _ in range(100):
        if flight.advance().mode == "main":
            break
    assert (flight.outcome, flight.mode) == ("flying", "main")
    for share in 0.2, 0.4, 0.6, 0.8, 0.99:
        assert getattr(flight.trial(share * body_w_cm2).record, f"peak_{key}") < most


@pytest.mark.parametrize(("angle_deg", "stuck"), [(-0.01, False), (90.01, False), (92, True)])
def test_a_reading_just_past_an_end_stop_is_not_a_stuck_drive(angle_deg, stuck):
    flight = Flight("odyssey-steered")
    flight.truth.sensors.panel_angle_deg = angle_deg
    flight.decide()
    assert ("panel_stuck" in flight.events) == stuck
