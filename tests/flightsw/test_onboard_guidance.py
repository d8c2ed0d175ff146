import math

import numpy as np
import pytest

from flightsw.binding import FEATURES, REASONS, SOURCES, ffi
from flightsw.errors import InputError
from flightsw.guidance import OnboardGuidance
from flightsw.law import import_law
from flightsw.model import Model
from ground.models.guidance import resolve
from ground.models.in_process import onboard_guidance
from ground.scenario import load_scenario
from ground.sim.onboard import flight_values
from ground.sim.recording import record
from ground.sim.world import World
from tests.random_networks import random_policy

SCENARIO = load_scenario("reference")


def first_decision(onboard):
    case = World(SCENARIO).start(2027, 0)
    onboard.start(ffi.addressof(case, "briefing"))
    onboard.sensors[0] = case.sensors
    onboard.decide()
    return onboard.decision


def guidance_with(policy, guard=True):
    guidance = resolve("ppo", SCENARIO)
    values = flight_values(SCENARIO, guidance.corridor, guard)
    return OnboardGuidance(values, policy, Model(guidance.surrogate, "native"))


def test_both_back_ends_fly_the_same_burns():
    guidance = resolve("ppo", SCENARIO)
    one, other = (
        record(onboard_guidance(guidance, SCENARIO, True, backend), SCENARIO, 2).burns_mps
        for backend in ("onnxruntime", "native")
    )
    assert np.array_equal(one, other)
    assert np.count_nonzero(one) > 4


@pytest.mark.parametrize(("asked", "nearest"), [(0.27, 0.3), (-0.06, -0.05), (1e30, 1.0), (0, 0)])
def test_a_law_is_given_every_feature_and_flies_the_nearest_burn(asked, nearest):
    given = {}

    def law(features):
        given.update(features)
        return asked

    assert first_decision(guidance_with(law, guard=False)).delta_v_mps == nearest
    assert tuple(given) == FEATURES
    assert given["apoapsis_radius_km"] == pytest.approx(10_038, abs=3)


@pytest.mark.parametrize("law", [lambda _: 1 / 0, lambda _: math.nan, lambda _: None])
def test_a_law_that_fails_hands_the_pass_to_the_corridor_law(law):
    onboard, corridor = guidance_with(law), guidance_with(None)
    decision = first_decision(onboard)
    assert SOURCES[decision.source] == "corridor"
    assert decision.delta_v_mps == first_decision(corridor).delta_v_mps
    assert "Error" in onboard.law_error


@pytest.mark.parametrize(
    ("has_law", "spacing", "runs"), [(1, 3, True), (1, 1, False), (0, 3, False)]
)
def test_the_surrogate_runs_only_for_a_policy_whose_burns_are_spaced(has_law, spacing, runs):
    onboard = guidance_with((lambda _: 0.0) if has_law else None)
    onboard.config.limits.passes_between_burns = onboard.config.most_followed = spacing
    onboard.surrogate.outputs[:] = np.nan
    first_decision(onboard)
    assert np.isfinite(onboard.surrogate.outputs).all() == runs


def test_tampered_scores_reach_the_guard():
    onboard = guidance_with(lambda _: 0.0)
    onboard.tamper = lambda scores: scores.fill(np.nan)
    assert REASONS[first_decision(onboard).reason] == "bad_scores"


def test_a_policy_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(InputError, match="made for the burns"):
        guidance_with(Model(random_policy(tmp_path / "policy.onnx", (4, 16, 5))[0]))
    with pytest.raises(InputError, match="it is a surrogate; expected a policy"):
        guidance_with(guidance_with(lambda _: 0.1).surrogate)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere:law", "No module"),
        ("math:law", "no attribute"),
        ("math:pi", "expected a function"),
    ],
)
def test_a_law_that_is_not_there_is_named(name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        import_law(name)
