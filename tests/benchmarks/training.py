"""The flight recipe beside a tuned Stable-Baselines3 PPO, both on our own environment.

Each is judged at ten even points of its budget on the same validation cases, with no guard, and
its clock runs from before its networks are made. It takes about four minutes.
"""

import contextlib
import io
import math
import statistics
import tempfile
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from examples.stable_baselines import STEPS, Logits, make_learner
from flightsw.binding import lib
from ground.fleet import fly
from ground.scenario import load_scenario
from ground.training.learner import VALIDATION
from ground.training.order import Order, make_model
from ground.training.ppo import Recipe
from ground.training.session import private_seed, read_log

REFERENCE = load_scenario("reference")
SEEDS = range(5)


class Result(NamedTuple):
    steps_per_s: float  # over the whole training, validation included
    steps: float  # to the first validation with 99% reached and 1 km; infinite if none had
    seconds: float


def result_of(rows):
    good = (row for row in rows if row.get("reached", 0) >= 0.99 and row["error_km"] <= 1)
    first = next(good, {"steps": math.inf, "seconds": math.inf})
    return Result(rows[-1]["steps"] / rows[-1]["seconds"], first["steps"], first["seconds"])


def ours(seed, steps=None):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        make_model(Order("ppo", REFERENCE, steps=steps, seed=seed), Path(folder))
        return result_of(read_log(Path(folder)))


class Validation(BaseCallback):
    """Logs as our own training does, and stops at the first policy that is good enough."""

    def __init__(self, seed):
        super().__init__()
        self.seed, self.rows, self.began = private_seed(seed, VALIDATION), [], perf_counter()

    def _on_step(self):
        return not self.rows or math.isinf(result_of(self.rows).seconds)

    def _on_rollout_start(self):
        if self.num_timesteps * Recipe.validations >= (len(self.rows) + 1) * STEPS:
            self._on_training_end()

    @torch.no_grad()
    def _on_training_end(self):
        logits, features = Logits(self.model), self.training_env.get_attr("features")[0]
        cases = Recipe.validation_cases
        scores = fly(REFERENCE, cases, self.seed, features, lambda x: logits(torch.from_numpy(x)))
        self.rows.append(
            {
                "steps": self.num_timesteps,
                "seconds": perf_counter() - self.began,
                "reached": np.mean(scores["outcome"] == lib.AB_OUTCOME_REACHED),
                "error_km": abs(scores["apoapsis_error_km"]).mean(),
            }
        )


def theirs(seed):
    validation = Validation(seed)
    make_learner(REFERENCE, seed).learn(STEPS, validation)
    return result_of(validation.rows)


def environment_steps_per_s(count=1024, steps=300):
    """On one core, with the small burns that keep an episode going."""
    environment = gymnasium.make_vec("Aerobrake-v0", count, scenario=REFERENCE)
    environment.reset(seed=0)
    actions = np.random.default_rng(0).integers(5, 8, (steps, count))
    began = perf_counter()
    for row in actions:
        environment.step(row)
    return actions.size / (perf_counter() - began)


def main():
    torch.set_num_threads(1)  # the fastest for both, with networks this small
    ours(0, steps=1)  # torch imports much of itself on first use; neither should pay for that
    print(f"Vector environment: {environment_steps_per_s():,.0f} steps/s a core (goal: 200,000)")
    print("To 99% reached and 1 km. Goals: 2 million steps, 15 s, and 130,000 steps/s.")
    print("learner             seed    steps/s      steps  seconds")
    results = {"flight recipe": [], "Stable-Baselines3": []}
    for seed in SEEDS:
        for (name, found), learn in zip(results.items(), (ours, theirs), strict=True):
            found.append(result := learn(seed))
            print("{:<18}{:6}{:11,.0f}{:11,.0f}{:9.1f}".format(name, seed, *result), flush=True)
    own, rival = (
        Result(*map(statistics.median, zip(*found, strict=True))) for found in results.values()
    )
    print(f"Medians: {own.steps_per_s:,.0f} steps/s, {own.steps_per_s / rival.steps_per_s:.1f}x")
    print(f"{rival.seconds / own.seconds:.1f}x sooner than Stable-Baselines3 (goal: 5x)")


if __name__ == "__main__":
    main()
