"""Fit the surrogate, a network that approximates the flight software's pass integrator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from flightsw.errors import InputError
from ground.models.writing import write_surrogate
from ground.scenario import Scenario, load_scenario
from ground.scenario.stored import stored
from ground.training.regression import TanhNetwork, fit
from ground.training.survey import (
    FLIGHTS,
    OUTPUTS,
    Survey,
    allowable_survey,
    column,
    difference,
    surrogate_errors,
    survey_of,
)

HIDDEN = (32, 32)
PASSES, HELD_OUT_PASSES, ROUNDS = 12_000, 4_000, 20
MOST_MISSIONS = 64
LEAST_USABLE = 0.1  # the fit is refused if `survey_of` keeps less than this share of PASSES
J2_ALONE = {"gravity.field": "j2", "gravity.sun": False}

# For each output: the `ab_pass` field that it corrects, and the RMS error that the fit aims for.
# Periapsis needs 5 mm: in an open-loop campaign, an error there moves the final apoapsis by about
# a million times as much.
CORRECTS = {
    "log_drop": ("apoapsis_radius_km", 2e-5),
    "log_heat_rate": ("peak_heat_rate_w_cm2", 2e-4),
    "log_drag": ("drag_delta_v_mps", 3e-4),
    "apoapsis": ("apoapsis_radius_km", 2e-4),
    "periapsis": ("periapsis_radius_km", 5e-6),
    "inclination": ("inclination_deg", 3e-5),
    "raan": ("raan_deg", 1e-4),
    "aop": ("aop_deg", 3e-5),
    "altitude": ("periapsis_altitude_km", 2e-3),
    "duration": ("duration_s", 0.2),
}


def ideal_outputs(survey: Survey) -> NDArray[np.float64]:
    """Return the fit's targets: the network outputs that would decode to the integrator's passes.

    Decoding trial outputs of 0.0 and 1.0 gives each offset and scale, without copying the C."""
    physics, vacuum = survey.propagate(), survey.in_vacuum().propagate()
    zeros = np.zeros((len(physics), len(OUTPUTS)), np.float32)
    guess = survey.decode(zeros)
    offsets = np.array([not name.startswith("log_") for name in OUTPUTS], np.float32)
    unit = survey.decode(zeros + offsets)
    start = physics.copy()
    start["next"] = survey.orbits

    def ideal(output: str) -> NDArray[np.float64]:
        field = CORRECTS[output][0]
        if output == "log_drop":
            return np.log(difference(physics, vacuum, field) / difference(guess, start, field))
        if output == "apoapsis":
            return difference(vacuum, start, field) / difference(unit, guess, field)
        if output.startswith("log_"):
            return np.log(column(physics, field) / column(guess, field))
        return difference(physics, guess, field) / difference(unit, guess, field)

    return np.column_stack([ideal(output) for output in OUTPUTS])


def _spread(values: NDArray[np.floating]) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each column's mean and scale: its standard deviation, or 1 if it is constant."""
    scale, mean = torch.std_mean(torch.tensor(values, dtype=torch.float32), dim=0)
    return mean, torch.where(scale > 0, scale, 1)


def train_surrogate(
    scenario: Scenario, seed: int, path: Path, command: str = "", drawn: Sequence[Scenario] = ()
) -> None:
    """Fit a surrogate and write it to `path`, with its errors on held-out passes in its recipe.

    With `drawn` (random) missions, fit to those, with drag and J2 as the only perturbations."""
    torch.set_num_threads(1)  # so that a seed gives one model on any number of cores
    missions = [load_scenario(each, J2_ALONE) for each in drawn[:MOST_MISSIONS]] or [scenario]
    flights = max(FLIGHTS // len(missions), 1)
    surveys = [survey_of(each, PASSES // len(missions), seed, flights) for each in missions]
    inputs = np.concatenate([survey.encode() for survey in surveys])
    if len(inputs) < LEAST_USABLE * PASSES:
        raise InputError(
            f"{scenario.name}: under the corridor law {len(inputs) / PASSES:.0%} of the passes "
            "are in the atmosphere and near the limits; expected a [start] and [vehicle] that "
            "can aerobrake"
        )
    outputs = np.concatenate([ideal_outputs(survey) for survey in surveys])
    (mean, scale), (output_mean, output_scale) = _spread(inputs), _spread(outputs)
    generator = torch.Generator().manual_seed(seed)
    network = TanhNetwork((len(mean), *HIDDEN, len(OUTPUTS)), generator)
    fit(
        network,
        (torch.tensor(inputs) - mean) / scale,
        ((torch.tensor(outputs) - output_mean) / output_scale).float(),
        torch.tensor([CORRECTS[output][1] for output in OUTPUTS]) / output_scale,
        ROUNDS,
        generator,
    )

    # Zero the weights of constant inputs, which the fit has left at their random initial values.
    network.layers(network.weights)[0][:, :-1] *= torch.tensor(np.ptp(inputs, axis=0) > 0)

    def predicted(rows: NDArray[np.float32]) -> NDArray[np.float32]:
        found = network((torch.tensor(rows) - mean) / scale) * output_scale + output_mean
        return found.numpy()

    count = HELD_OUT_PASSES // len(missions)
    held_out = [allowable_survey(each, count, seed + 1, flights) for each in missions]
    check_inputs = np.concatenate([survey.encode() for survey in held_out])
    errors = surrogate_errors(
        np.concatenate([survey.propagate() for survey in held_out]),
        np.concatenate([survey.decode(predicted(survey.encode())) for survey in held_out]),
    )
    write_surrogate(
        path,
        [
            (layer[:, :-1].numpy(), layer[:, -1].numpy())
            for layer in network.layers(network.weights)
        ],
        mean.numpy(),
        scale.numpy(),
        "tanh",
        output_mean.numpy(),
        output_scale.numpy(),
        scenario.flight.actions_mps,
        {
            "command": command,
            "scenario": stored(scenario),
            "seed": seed,
            "rounds": ROUNDS,
            "passes": len(inputs),
            "held_out_errors": errors,
        },
        check_inputs,
        predicted(check_inputs),
    )
