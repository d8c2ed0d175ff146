"""The learning task, and the statistics of the inputs that a policy will see in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flightsw.binding import FEATURES, lib
from flightsw.metadata import Metadata
from flightsw.model import parse_model
from flightsw.network import Network
from ground.machine import core_count
from ground.scenario import Scenario
from ground.sim.fleet import Fleet
from ground.sim.reward import Rows, Values
from ground.training.session import Arrays, private_seed

POLICY = "policy.onnx"
TRAINING, VALIDATION, SURVEY = range(3)  # each purpose has its own seed
SURVEY_CASES = 128
CHECK_ROWS = 64

# The features that define a policy's envelope, each with its margin beyond the sampled range.
ENVELOPE_MARGINS = {
    "apoapsis_radius_km": 300,
    "inclination_deg": 2,
    "latitude_deg": 10,
    "log_ballistic": 0.5,
}


@dataclass(frozen=True)
class Task:
    missions: Sequence[Scenario]
    seed: int
    features: tuple[str, ...]
    reward: Callable[[Rows], Values]
    randomised: bool
    surrogate: Any = None  # if given, an `ab_network *` that replaces the integrator
    aims: tuple[float, ...] = ()  # heating margins to choose among (AIMS); empty to choose burns
    last_shares: tuple[float, ...] = ()  # each aim's plan for steered panels, if any has one
    first_policy: bytes | None = None  # an ONNX policy that gives the initial weights

    @property
    def burns(self) -> tuple[float, ...]:
        return self.missions[0].flight.actions_mps

    def fleet(self, size: int, purpose: int = TRAINING) -> Fleet:
        return Fleet(
            self.missions,
            size,
            private_seed(self.seed, purpose),
            self.features,
            guard=bool(self.aims),  # an aim is relative to the guard's limit, and relies on it
            randomised=self.randomised and purpose != VALIDATION,
            aims=self.aims,
            last_shares=self.last_shares,
            skips=bool(self.aims),
            surrogate=self.surrogate,
            threads=core_count(),
        )


def survey(task: Task) -> Arrays:
    """Return the input normaliser, self-test inputs and envelope, from corridor-law flights."""
    fleet, rows = task.fleet(SURVEY_CASES, SURVEY), []
    fleet.rest()
    while (flying := fleet.flying).any():
        flight = fleet.members["flight"]
        braking = np.isin(flight["mode"], (lib.AB_MODE_MAIN, lib.AB_MODE_WALK_OUT))
        rows.append(flight["features"][flying & braking])
        fleet.step(None)
    seen, envelope = np.concatenate(rows), {}
    for name, margin in () if len(task.missions) > 1 else ENVELOPE_MARGINS.items():
        values = seen[:, FEATURES.index(name)]
        envelope[name] = [float(values.min()) - margin, float(values.max()) + margin]
    sample = seen[:, [FEATURES.index(name) for name in task.features]]
    mean, spread = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
    if task.aims:  # use percentiles, or large solar perturbations at Venus would set the scale
        low, mean, high = np.percentile(sample, [16, 50, 84], axis=0)
        spread = np.maximum((high - low) / 2, spread / 4)
    checks = sample[np.linspace(0, len(sample) - 1, CHECK_ROWS, dtype=int)]
    return _as_survey(task.features, mean, np.where(spread > 1e-6, spread, 1), checks, envelope)


def survey_in(policy: bytes, name: str) -> Arrays:
    """Recover `survey`'s result from policy.onnx, for fine-tuning or a format 1 checkpoint."""
    file = parse_model(policy, name)
    metadata, network = Metadata.read(file, name), Network.read(file)
    scale = 1 / network.gain
    return _as_survey(
        metadata.features, network.mean, scale, metadata.check_inputs, metadata.envelope
    )


def with_features(surveyed: Arrays, features: Sequence[str]) -> Arrays:
    """Add any of `features` that a survey lacks. They are ratios of order 1, and are not scaled."""
    added = [name for name in features if name not in surveyed["features"]]
    after = 0, len(added)
    return surveyed | {
        "features": np.array([*surveyed["features"], *added]),
        "mean": np.pad(surveyed["mean"], after),
        "scale": np.pad(surveyed["scale"], after, constant_values=1),
        "checks": np.pad(surveyed["checks"], [(0, 0), after], "wrap"),
    }


def _as_survey(
    features: Sequence[str], mean: Any, scale: Any, checks: Any, envelope: dict[str, list[float]]
) -> Arrays:
    return {
        "features": np.array(features),
        "mean": np.asarray(mean, np.float32),
        "scale": np.asarray(scale, np.float32),
        "checks": np.asarray(checks, np.float32),
        "bounded": np.array(list(envelope)),
        "bounds": np.array(list(envelope.values())),
    }
