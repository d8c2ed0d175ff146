"""The task of Karumanchi et al. (2024), "the study": its five inputs and its form of reward.

The study published no reward weights and had no heating limit, so `Weights` is ours."""

from dataclasses import dataclass

import numpy as np
import torch

from flightsw.binding import lib
from ground.scenario import Scenario
from ground.sim.reward import Rows, Values
from ground.training.ppo import Recipe

STATE = ("log_distance", "periapsis_altitude_km", "inclination_deg", "aop_deg", "raan_deg")
STEPS = 1_100_000


def recipe(steps: int) -> Recipe:
    """The network, the clip and the batch of 512 steps are the study's; the rest is our tuning."""
    processor = torch.cpu.get_capabilities()
    return Recipe(
        steps,
        hidden=(512, 512, 512, 512),
        activation="relu",
        clip=0.2,
        environments=32,
        horizon=16,
        epochs=2,
        minibatch=256,
        learning_rate=4e-4,
        discount=0.99,
        trace_decay=0.8,
        entropy=0.2,  # with much less, the policy stops trying the large burns needed at the end
        burn_prior=1.0,
        masked=False,
        bfloat16=bool(processor.get("avx512_bf16") or processor.get("amx_bf16")),
    )


@dataclass(frozen=True)
class Weights:
    distance: float = 0.07  # penalty per pass = this × distance to the target / initial distance
    burn_mps: float = 0.035
    heat: float = 1.0  # penalty per pass = this × clip(heat rate / corridor top - heat_onset, 0, 1)
    heat_onset: float = 0.88  # as a share of the corridor's top
    arrival: float = 4.0  # bonus at exit = this × 2^(-|error| / (error_halving × tolerance))
    error_halving: float = 1.2  # the final apoapsis error, in tolerances, that halves the bonus
    loss: float = 5.0  # the penalty for any ending other than the exit burn


class StudyReward:
    def __init__(self, scenario: Scenario, weights: Weights) -> None:
        self._weights, self._tolerance_km = weights, scenario.target.tolerance_km
        self._span_km = scenario.start.apoapsis_radius_km[1] - scenario.target.apoapsis_radius_km
        self._top_w_cm2 = scenario.limits.corridor_w_cm2[1]

    def __call__(self, transitions: Rows) -> Values:
        weights, outcome = self._weights, transitions["outcome"]
        distance_km = abs(transitions["next_apoapsis_km"] - transitions["target_radius_km"])
        excess = transitions["heat_rate_w_cm2"] / self._top_w_cm2 - weights.heat_onset
        penalty = (
            weights.distance * distance_km / self._span_km
            + weights.burn_mps * transitions["delta_v_mps"]
            + weights.heat * excess.clip(0, 1)
        )
        exited = (outcome == lib.AB_OUTCOME_REACHED) | (outcome == lib.AB_OUTCOME_MISSED)
        nearness = np.exp2(-distance_km / (weights.error_halving * self._tolerance_km))
        ending = np.where(exited, weights.arrival * nearness, -weights.loss)
        reward: Values = ending * (outcome != lib.AB_OUTCOME_FLYING) - penalty
        return reward
