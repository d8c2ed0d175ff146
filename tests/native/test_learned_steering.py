"""What the surrogate and the policy may change in a steered pass, and what they may not."""

import math

import numpy as np
import pytest

from flightsw.binding import REASONS, ffi, lib, pointer
from ground import load_scenario
from ground.sim.features import NO_BURN, STEERING
from ground.sim.fleet import Fleet

ACTIONS = 13
AIMS, LAST_SHARES = (0.3, NO_BURN, NO_BURN), (0, 0.3, 0.6)
SHARE, MARGIN = lib.AB_SURROGATE_OUTPUT_LOG_DRAG_SHARE, lib.AB_SURROGATE_OUTPUT_PANEL_MARGIN


def flown_until(found, name="odyssey-steered"):
    """Fly the corridor law until `found(the no-burn prediction)`, and stop before that decision."""
    scenario = load_scenario(name)
    fleet = Fleet(scenario, 1, 3, STEERING, guard=True, aims=AIMS, last_shares=LAST_SHARES)
    for _ in range(200):
        state = pointer("ab_member", fleet.members)[0].flight
        if state.mode == lib.AB_MODE_MAIN and found(state.prediction):
            return fleet
        fleet.step(None)
    raise AssertionError("no such pass")


def decided(fleet, output=0, corrections=None):
    """Decide on a copy of the state. `corrections` maps a surrogate output to its values."""
    state = ffi.new("ab_flight_state *", pointer("ab_member", fleet.members)[0].flight)
    rows = np.zeros((ACTIONS, lib.AB_SURROGATE_INPUTS), np.float32)
    outputs = np.zeros((ACTIONS, lib.AB_SURROGATE_OUTPUTS), np.float32)
    for column, values in (corrections or {}).items():
        outputs[:, column] = values
    while lib.ab_flight_follow(
        fleet.config, state, *(pointer("float", a) for a in (rows, outputs))
    ):
        pass
    scores, decision = ffi.new("float[]", ACTIONS), ffi.new("ab_decision *")
    if output is not None:
        logits = np.eye(1 + len(AIMS), dtype=np.float32)[output]
        lib.ab_flight_score(fleet.config, state, pointer("float", logits), scores)
    lib.ab_flight_decide(fleet.config, state, ffi.NULL if output is None else scores, decision)
    return decision, state, rows


def is_safe(prediction):
    heat = getattr(prediction, "pass").peak_heat_rate_w_cm2
    return 0.4 < heat / prediction.heat_limit_w_cm2 < 0.95


@pytest.fixture(scope="module")
def far():
    def is_warm(ahead):
        heat = getattr(ahead, "pass").peak_heat_rate_w_cm2
        return is_safe(ahead) and heat > 0.55 * ahead.steering.limit_w_cm2

    return flown_until(is_warm)


@pytest.fixture(scope="module")
def near():
    """A pass before the last, which sheds drag so as to leave a last pass."""

    def leaves_a_pass(ahead):
        plan, next_km = ahead.steering, getattr(ahead, "pass").next.apoapsis_radius_km
        sheds = 0 < plan.stop_mps < plan.drag_share * plan.face_on_mps
        return sheds and is_safe(ahead) and next_km > target_km + 20

    target_km = load_scenario("odyssey-steered").target.apoapsis_radius_km
    return flown_until(leaves_a_pass)


def test_each_burn_s_row_has_its_own_heating(far):
    _, state, rows = decided(far)
    loads = rows[:, lib.AB_SURROGATE_INPUT_LOG_PANEL_LOAD]
    heights_per_mps = state.prediction.km_per_mps / state.prediction.scale_height_km
    assert loads[0] - loads[-1] == pytest.approx(2 * heights_per_mps, rel=1e-4)  # -1 to 1 m/s
    assert rows[:, lib.AB_SURROGATE_INPUT_PANEL_SHARE] == pytest.approx(7.26 / 11)


@pytest.mark.parametrize(("given", "used"), [(-0.1, -0.1), (-50, -0.7), (math.nan, 0)])
def test_the_correction_to_the_drag_is_bounded(far, given, used):
    closed, corrected = decided(far)[0], decided(far, 0, {SHARE: given})[0]
    ratio = corrected.predicted_drag_share / closed.predicted_drag_share
    assert ratio == pytest.approx(math.exp(used))
    assert (corrected.predicted_apoapsis_km > closed.predicted_apoapsis_km) == (used < 0)


def test_the_corridor_law_uses_no_correction(far):
    plain, offered = decided(far, None)[0], decided(far, None, {SHARE: -0.5, MARGIN: -1})[0]
    assert ffi.buffer(plain)[:] == ffi.buffer(offered)[:]


def test_a_burn_that_would_leave_the_panel_no_margin_is_avoided(far):
    usual = decided(far, 1)[0].proposed_delta_v_mps
    margins = np.where(np.isclose(list(far.config.actions_mps)[:ACTIONS], usual), -0.7, 0.7)
    assert decided(far, 1, {MARGIN: margins})[0].proposed_delta_v_mps != usual


@pytest.mark.parametrize("output", [0, 2, 3])
@pytest.mark.parametrize("correction", [-9, 9])
def test_no_network_changes_the_limits_the_risk_or_the_step_s_protection(near, output, correction):
    closed, before, _ = decided(near)
    decision, after, _ = decided(near, output, {SHARE: correction, MARGIN: 9})
    assert decision.delta_v_mps == closed.delta_v_mps == 0
    assert (decision.loss_chance, decision.heat_limit_w_cm2) == (
        closed.loss_chance,
        closed.heat_limit_w_cm2,
    )
    assert decision.panel_start_deg <= before.flown.steering.safe_start_deg
    fields = (name for name, _ in ffi.typeof("ab_pass_plan").fields)
    changed = {name for name in fields if getattr(before.plan, name) != getattr(after.plan, name)}
    assert changed <= {"start_deg", "stop_mps"}


@pytest.mark.parametrize("output", [2, 3])
def test_the_policy_s_plan_leaves_its_share_of_a_pass(near, output):
    decision, state, _ = decided(near, output)
    plan = state.flown.steering
    unreached_km = (
        plan.stop_mps - decision.predicted_drag_share * plan.face_on_mps
    ) * state.flown.drop_km_per_mps
    left_km = decision.predicted_apoapsis_km - unreached_km - state.briefing.target_radius_km
    assert left_km / state.flown.drop_km == pytest.approx(LAST_SHARES[output - 1], abs=0.03)


@pytest.mark.parametrize("output", [None, 1])
def test_with_no_plan_chosen_steering_alone_reaches_the_target(near, output):
    decision = decided(near, output)[0]
    assert (decision.delta_v_mps, REASONS[decision.reason]) == (0, "steering")


def test_the_steering_features_are_zero_for_fixed_panels_alone(far, near):
    assert not flown_until(is_safe, "odyssey").inputs.any()
    load, sheddable, shed = far.inputs[0]
    assert (load < 0, shed) == (True, 0)
    assert sheddable == pytest.approx(7.26 / 11, abs=0.03)  # feathered panels have little drag
    assert 0 < near.inputs[0][2] <= near.inputs[0][1] + 1e-6
