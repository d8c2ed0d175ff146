"""What PPO and Double DQN share: the network, its validation, its checkpoints and its export."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from flightsw.binding import FEATURES, lib
from ground.machine import core_count
from ground.models.writing import write_policy
from ground.scenario import Scenario
from ground.sim.fleet import Fleet, Floats
from ground.sim.reward import Cost
from ground.training.session import Arrays, Session, private_seed

Activation = Literal["tanh", "relu"]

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

    scenario: Scenario
    seed: int
    features: tuple[str, ...]
    randomised: bool
    surrogate: Any = None  # an `ab_network *`: the surrogate, in place of the physics

    def fleet(self, size: int, purpose: int = TRAINING) -> Fleet:
        return Fleet(
            self.scenario,
            size,
            private_seed(self.seed, purpose),
            self.features,
            randomised=self.randomised and purpose != VALIDATION,
            surrogate=self.surrogate,
            threads=core_count(),
        )


class Tanh(nn.Module):
    """By way of the logistic function, which torch computes several times faster on a CPU."""

    def forward(self, inputs: Tensor) -> Tensor:
        return 2 * torch.sigmoid(2 * inputs) - 1


def mlp(widths: Sequence[int], activation: Activation, last_gain: float) -> nn.Sequential:
    """Dense layers with orthogonal weights (Saxe et al. 2014) and no bias to begin with."""
    layers: list[nn.Module] = []
    for number, (inputs, outputs) in enumerate(pairwise(widths), start=2):
        dense = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(dense.weight, last_gain if number == len(widths) else 2**0.5)
        nn.init.zeros_(dense.bias)
        layers += [dense, Tanh() if activation == "tanh" else nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def survey(task: Task) -> Floats:
    """Every feature at every decision, as the untuned corridor law flies some training cases."""
    fleet, rows = task.fleet(SURVEY_CASES, SURVEY), []
    while (first := fleet.members["number"] < SURVEY_CASES).any():
        flight = fleet.members["flight"]
        braking = np.isin(flight["mode"], (lib.AB_MODE_MAIN, lib.AB_MODE_WALK_OUT))
        rows.append(flight["features"][first & braking])
        fleet.step(None)
    return np.concatenate(rows)


class Learner:
    """A network that scores the actions, with the best version of it seen so far."""

    def __init__(
        self, task: Task, session: Session, hidden: Sequence[int], activation: Activation
    ) -> None:
        torch.manual_seed(task.seed)
        self.task, self.session, self.activation = task, session, activation
        widths = len(task.features), *hidden, len(task.scenario.flight.actions_mps)
        self.network = mlp(widths, activation, last_gain=0.01)
        self._best, self._best_cost = copy.deepcopy(self.network), np.inf
        self._cost = Cost(task.scenario)
        self._surveyed = survey(task)
        self._sample = self._surveyed[:, [FEATURES.index(name) for name in task.features]]
        spread = self._sample.std(axis=0, dtype=np.float64)
        self._mean = self._sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._scale = np.where(spread > 1e-6, spread, 1).astype(np.float32)

    def normalised(self, inputs: Floats) -> Tensor:
        return torch.from_numpy((inputs - self._mean) / self._scale)

    @torch.no_grad()
    def validate(self, cases: int) -> dict[str, float]:
        """Fly the largest score with no guard, on cases that training never sees."""
        fleet = self.task.fleet(cases, VALIDATION)
        scores = fleet.finish(lambda inputs: self.network(self.normalised(inputs)).numpy())
        cost = float(self._cost.of_cases(scores).mean())
        if cost < self._best_cost:
            self._best_cost = cost
            self._best.load_state_dict(self.network.state_dict())
        return {
            "validation_cost": cost,
            "reached": float(np.mean(scores["outcome"] == lib.AB_OUTCOME_REACHED)),
            "error_km": float(abs(scores["apoapsis_error_km"]).mean()),
            "days": float(scores["days"].mean()),
            "delta_v_mps": float(scores["delta_v_mps"].mean()),
            "hot_passes": float(scores["expected_hot_passes"].mean()),
        }

    def save(self, steps: int, optimiser: torch.optim.Optimizer, **others: Arrays) -> None:
        """A checkpoint of this, of every weight that `optimiser` moves, and of `others`."""
        weights = optimiser.param_groups[0]["params"]
        groups: dict[str, dict[str, Any]] = {
            "weights": {str(number): weight.detach() for number, weight in enumerate(weights)},
            **{
                f"moments{number}": optimiser.state[weight] for number, weight in enumerate(weights)
            },
            "best": self._best.state_dict(),
            "learner": {"best_cost": self._best_cost, "random": torch.get_rng_state()},
            **others,
        }
        flat = {f"{name}/{key}": group[key] for name, group in groups.items() for key in group}
        self.session.save(steps, {key: np.asarray(value) for key, value in flat.items()})

    def resume(self, optimiser: torch.optim.Optimizer) -> tuple[int, dict[str, Arrays]]:
        """Undo `save`: the steps done and the `others`. With no checkpoint, 0 and none."""
        steps, arrays = self.session.load()
        groups: dict[str, Arrays] = {}
        for path, array in arrays.items():
            name, key = path.split("/")
            groups.setdefault(name, {})[key] = array
        if not groups:
            return steps, groups

        def tensors(name: str) -> dict[str, Tensor]:
            return {key: torch.from_numpy(array) for key, array in groups.pop(name).items()}

        weights, own = tensors("weights"), tensors("learner")
        for number, weight in enumerate(optimiser.param_groups[0]["params"]):
            weight.data.copy_(weights[str(number)])
            optimiser.state[weight] = tensors(f"moments{number}")
        self._best.load_state_dict(tensors("best"))
        self._best_cost = float(own["best_cost"])
        torch.set_rng_state(own["random"])
        return steps, groups

    @torch.no_grad()
    def export(self) -> None:
        """Write the best network as `policy.onnx`, checked against torch from the saved file."""
        dense = [layer for layer in self._best if isinstance(layer, nn.Linear)]
        checks = self._sample[np.linspace(0, len(self._sample) - 1, CHECK_ROWS, dtype=int)]
        envelope = {}
        for name, margin in ENVELOPE_MARGINS.items():
            seen = self._surveyed[:, FEATURES.index(name)]
            envelope[name] = [float(seen.min()) - margin, float(seen.max()) + margin]
        write_policy(
            self.session.folder / "policy.onnx",
            [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in dense],
            self._mean,
            self._scale,
            self.activation,
            self.task.features,
            self.task.scenario.flight.actions_mps,
            envelope,
            self.session.settings,
            checks,
            self._best(self.normalised(checks)).numpy(),
        )
