"""The fit of the surrogate, and the accuracy of the shipped ones."""

import numpy as np
import pytest
import torch

from flightsw.errors import InputError
from flightsw.model import Model, read_model
from ground.models.guidance import model_folder
from ground.scenario import load_scenario
from ground.sim.missions import drawn_mission, with_drawn_steering
from ground.sim.open_loop import replay_open_loop
from ground.training import surrogate
from ground.training.regression import TanhNetwork, fit, gauss_newton_matrix
from ground.training.response import response_errors, responses_of
from ground.training.survey import surrogate_errors, survey_of, survivable_survey

UNSEEN_SEED = 2027


def shipped(name):
    return Model(read_model(model_folder(name) / "surrogate.onnx"), "native", name)


def held_out(name):
    """Return unseen passes as the integrator and as the shipped surrogate predict them."""
    scenario = load_scenario(name)
    if scenario.model == "general":  # that surrogate models no gravity term beyond J2
        scenario = load_scenario(scenario, surrogate.J2_ALONE)
    survey = survivable_survey(scenario, 3000, UNSEEN_SEED)
    return survey.propagate(), survey.decode(shipped(name).evaluate(survey.encode()))


def test_the_reference_surrogate_has_the_apoapsis_to_50_metres():
    error = surrogate_errors(*held_out("reference"))["apoapsis_radius_km"]
    assert error["rms"] <= 0.05
    assert error["worst"] <= 0.5


@pytest.mark.parametrize("name", ["reference", "odyssey", "venus-express"])
def test_a_shipped_surrogate_has_every_load_to_3_percent(name):
    physics, predicted = held_out(name)
    loads = [field for field in physics.dtype.names if field.startswith(("peak", "heat", "drag"))]
    for field in [*loads, "duration_s"]:
        assert np.sqrt(np.mean((predicted[field] / physics[field] - 1) ** 2)) <= 0.03, field


def test_a_whole_campaign_open_loop_ends_within_a_kilometre():
    replays = replay_open_loop(load_scenario("reference"), shipped("reference"), None, 50, 2027)
    assert min(len(replay.records) for replay in replays) > 60
    assert 0 < np.median([abs(replay.final_gap_km) for replay in replays]) <= 1


def test_the_replay_exposes_a_surrogate_of_another_planet():
    replays = replay_open_loop(load_scenario("reference"), shipped("odyssey"), None, 10, 2027)
    assert np.median([abs(replay.final_gap_km) for replay in replays]) > 10


def test_the_targets_of_the_fit_decode_to_the_integrator():
    survey = survey_of(load_scenario("odyssey"), 200, seed=1)
    decoded = survey.decode(surrogate.ideal_outputs(survey).astype(np.float32))
    assert (
        max(error["worst"] for error in surrogate_errors(survey.propagate(), decoded).values())
        < 1e-4
    )


def test_a_spacecraft_that_cannot_reach_the_atmosphere_is_refused(tmp_path):
    stranded = ["start.periapsis_radius_km=3560", "vehicle.propellant_kg=0"]
    with pytest.raises(InputError, match="0% of the passes are in the atmosphere"):
        surrogate.train_surrogate(load_scenario("reference", stranded), 1, tmp_path / "none.onnx")


def test_the_gauss_newton_matrix_is_that_of_autograd():
    generator = torch.Generator().manual_seed(0)
    network, inputs = TanhNetwork((3, 5, 4, 2), generator), torch.randn(7, 3, generator=generator)
    emphasis = torch.tensor([1.0, 3.0])
    jacobian = torch.autograd.functional.jacobian(
        lambda weights: (network.activations(weights, inputs)[-1] * emphasis).flatten(),
        network.weights,
    )
    matrix = gauss_newton_matrix(network, inputs, emphasis).float()
    torch.testing.assert_close(matrix, jacobian.T @ jacobian / len(inputs))


def test_a_smooth_function_is_fitted_to_three_digits():
    generator = torch.Generator().manual_seed(0)
    inputs = 2 * torch.rand(400, 2, generator=generator) - 1
    targets = torch.sin(2 * inputs[:, :1]) * inputs[:, 1:]
    network = TanhNetwork((2, 8, 8, 1), generator)
    fit(network, inputs, targets, torch.tensor([1e-6]), 8, generator)
    assert (network(inputs) - targets).square().mean().sqrt() < 1e-3


def test_a_seed_gives_one_surrogate(tmp_path, monkeypatch):
    for name, value in {
        "HIDDEN": (8, 8),
        "PASSES": 500,
        "HELD_OUT_PASSES": 100,
        "ROUNDS": 2,
    }.items():
        monkeypatch.setattr(surrogate, name, value)
    for name in ("first", "again"):
        surrogate.train_surrogate(load_scenario("reference"), 1, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()


def test_the_general_surrogate_beats_the_closed_forms_on_unseen_steered_vehicles():
    base = load_scenario("odyssey")
    missions = [
        with_drawn_steering(drawn_mission(base, 7, number, 150), 7, number, share=1)
        for number in range(64)
    ]
    responses = responses_of(missions, 2500, 7)
    errors = response_errors(responses, shipped("general").evaluate(responses.inputs))
    for error in errors.values():
        assert error["rms"] < 0.9 * error["closed_form_rms"]


def test_panels_that_never_turn_have_the_closed_form_s_drag():
    cool = ["limits.panel_temperature_c=900", "limits.panel_heat_rate_w_cm2=0"]
    responses = responses_of([load_scenario("odyssey-steered", cool)], 100, 7)
    assert len(responses.errors) >= 100
    assert abs(responses.errors[:, 0]).max() < 0.01
