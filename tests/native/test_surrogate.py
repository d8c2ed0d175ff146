"""The surrogate's analytic first guess, and the decoding of its outputs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flightsw.binding import STATUSES, dtype_of, ffi, lib, pointer
from ground.physics.planet import drag_values, true_planet
from ground.scenario import load_scenario
from ground.training.survey import OUTPUTS, surrogate_errors, survivable_survey

ODYSSEY = load_scenario("odyssey")
PLANET = true_planet(ODYSSEY)
DRAG = ffi.new("ab_drag *", drag_values(ODYSSEY))
ORBIT = (9000.0, 3480.0, 93.0, 30.0, 70.0)


def encode(orbit):
    inputs = np.zeros(lib.AB_SURROGATE_INPUTS, np.float32)
    start = ffi.new("ab_orbit *", orbit)
    lib.ab_surrogate_encode(PLANET.pointer, DRAG, start, 6e7, pointer("float", inputs))
    return inputs


def decode(orbit, outputs):
    passes, start = np.zeros(1, dtype_of("ab_pass")), ffi.new("ab_orbit *", orbit)
    ends = pointer("float", encode(orbit)), pointer("float", np.float32(outputs))
    lib.ab_surrogate_decode(PLANET.pointer, DRAG, start, *ends, pointer("ab_pass", passes))
    return passes[0]


def test_the_guess_alone_is_within_a_few_percent_of_the_integrator():
    survey = survivable_survey(load_scenario("reference"), 300, seed=1)
    guess = survey.decode(np.zeros((len(survey.orbits), len(OUTPUTS)), np.float32))
    errors = surrogate_errors(survey.propagate(), guess)
    assert errors["peak_heat_rate_share"]["worst"] < 0.05
    assert errors["periapsis_altitude_km"]["worst"] < 0.3
    assert errors["aop_deg"]["worst"] < 0.1


@settings(max_examples=300)
@given(
    st.tuples(*(st.just(value) | st.floats() for value in ORBIT)),
    st.tuples(*[st.just(0.0) | st.floats(width=32)] * len(OUTPUTS)),
)
def test_any_numbers_decode_to_finite_ones(orbit, outputs):
    *numbers, _ = decode(orbit, outputs).tolist()
    assert np.isfinite(np.hstack(numbers)).all()


@pytest.mark.parametrize("output", range(len(OUTPUTS)))
def test_a_nan_from_the_network_gives_the_status_invalid(output):
    outputs = np.zeros(len(OUTPUTS))
    assert STATUSES[decode(ORBIT, outputs)["status"]] == "ok"
    outputs[output] = np.nan
    assert STATUSES[decode(ORBIT, outputs)["status"]] == "invalid"


def test_a_periapsis_underground_is_an_impact():
    assert STATUSES[decode((9000, 3300, 93, 30, 70), np.zeros(len(OUTPUTS)))["status"]] == "impact"
