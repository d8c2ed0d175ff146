"""What a policy is to learn, and a survey of the cases that it will meet there."""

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
TRAINING, VALIDATION, SURVEY = range(3)  # each has cases of its own
SURVEY_CASES = 128
CHECK_ROWS = 64

# The features that bound where a policy is trusted, and how far past the surveyed cases.
ENVELOPE_MARGINS = {
    "apoapsis_radius_km": 300,
    "inclination_deg": 2,
    "latitude_deg": 10,
    "log_ballistic": 0.5,
}


@dataclass(frozen=True)
class Task:
    """What to learn to fly, and from what."""

    missions: Sequence[Scenario]
    seed: int
    features: tuple[str, ...]
    reward: Callable[[Rows], Values]
    randomised: bool
    surrogate: Any = None  # an `ab_network *`: the surrogate, in place of the physics
    aims: tuple[float, ...] = ()  # what the policy chooses among, if not the burns
    first_policy: bytes | None = None  # to start from

    @property
    def burns(self) -> tuple[float, ...]:
        return self.missions[0].flight.actions_mps

    def fleet(self, size: int, purpose: int = TRAINING) -> Fleet:
        return Fleet(
            self.missions,
            size,
            private_seed(self.seed, purpose),
            self.features,
            guard=bool(self.aims),  # between spaced burns, only it can keep the limits
            randomised=self.randomised and purpose != VALIDATION,
            aims=self.aims,
            skips=bool(self.aims),
            surrogate=self.surrogate,
            threads=core_count(),
        )


def survey(task: Task) -> Arrays:
    """The normaliser, check vectors and envelope, from cases on the untuned corridor law."""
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
    if task.aims:  # the Sun's kilometres a pass at Venus must not drown the waves of Mars
        low, mean, high = np.percentile(sample, [16, 50, 84], axis=0)
        spread = np.maximum((high - low) / 2, spread / 4)
    checks = sample[np.linspace(0, len(sample) - 1, CHECK_ROWS, dtype=int)]
    return _as_survey(task.features, mean, np.where(spread > 1e-6, spread, 1), checks, envelope)


def survey_in(policy: bytes, name: str) -> Arrays:
    """The survey that a policy was trained with, which a version 1 checkpoint left out."""
    file = parse_model(policy, name)
    metadata, network = Metadata.read(file, name), Network.read(file)
    scale = 1 / network.gain
    return _as_survey(
        metadata.features, network.mean, scale, metadata.check_inputs, metadata.envelope
    )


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
