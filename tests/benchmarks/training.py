"""The flight recipe beside a tuned Stable-Baselines3 PPO, both on our own environment.

Each is judged at ten even points of its budget on the same validation cases, with no guard. In the
race both start with the same short budget, and one that falls short starts again with twice as
much, its clock running on. That clock stops for validation. It takes about three minutes.
"""

import contextlib
import io
import math
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from examples.stable_baselines import Logits, make_learner
from flightsw.binding import lib
from ground.scenario import load_scenario
from ground.sim.fleet import fly
from ground.training.learner import VALIDATION
from ground.training.ppo import Recipe
from ground.training.request import Request, make_model
from ground.training.session import private_seed, read_log

REFERENCE = load_scenario("reference")
SEEDS = range(5)
BUDGETS = 200_000, 400_000, 800_000


def first_good(rows):
    """The first validation with 99% reached and 1 km, or None."""
    return next(
        (row for row in rows if row.get("reached", 0) >= 0.99 and row["error_km"] <= 1), None
    )


def ours(seed, steps=None):
    """The log, with the seconds spent learning so far in each row."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        make_model(Request("ppo", REFERENCE, steps=steps, seed=seed), Path(folder))
        rows = read_log(Path(folder))
    spent = np.cumsum([rows[0]["steps"] / row["steps_per_s"] for row in rows])
    return [row | {"learning_s": seconds} for row, seconds in zip(rows, spent, strict=True)]


class Validation(BaseCallback):
    """Logs as our own training does, and stops at the first policy that is good enough."""

    def __init__(self, seed, steps):
        super().__init__()
        self.seed, self.steps, self.rows = private_seed(seed, VALIDATION), steps, []

    def _on_training_start(self):
        self.began = perf_counter()

    def _on_step(self):
        return first_good(self.rows) is None

    def _on_rollout_start(self):
        if self.num_timesteps * Recipe.validations >= (len(self.rows) + 1) * self.steps:
            self._on_training_end()

    @torch.no_grad()
    def _on_training_end(self):
        learning_s = perf_counter() - self.began
        logits, features = Logits(self.model), self.training_env.get_attr("features")[0]
        cases = Recipe.validation_cases
        scores = fly(REFERENCE, cases, self.seed, features, lambda x: logits(torch.from_numpy(x)))
        self.rows.append(
            {
                "steps": self.num_timesteps,
                "learning_s": learning_s,
                "reached": np.mean(scores["outcome"] == lib.AB_OUTCOME_REACHED),
                "error_km": abs(scores["apoapsis_error_km"]).mean(),
            }
        )
        self.began = perf_counter() - learning_s


def theirs(seed, steps):
    validation = Validation(seed, steps)
    make_learner(REFERENCE, seed).learn(steps, validation)
    return validation.rows


def race(learn, seed):
    """The steps and seconds to a good policy."""
    spent = np.zeros(2)
    for steps in BUDGETS:
        good = first_good(rows := learn(seed, steps))
        spent += [(good or rows[-1])[key] for key in ("steps", "learning_s")]
        if good:
            return spent
    return spent * math.inf


def environment_steps_per_s(count=1024, steps=300):
    """On one core, with the small burns that keep an episode going."""
    environment = gymnasium.make_vec(
        "Aerobrake-v0", count, scenario=REFERENCE, autoreset_mode="SameStep"
    )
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
    print("The flight recipe with its usual budget. Seconds include validation.")
    print("Goals: 130,000 steps/s, and 99% reached and 1 km within 2 million steps and 15 s.")
    print("seed    steps/s  good at step  at second  done at second")
    for seed in SEEDS:
        rows = ours(seed)
        good, last = first_good(rows) or {"steps": math.inf, "seconds": math.inf}, rows[-1]
        figures = (
            last["steps"] / last["learning_s"],
            good["steps"],
            good["seconds"],
            last["seconds"],
        )
        print("{:4}{:11,.0f}{:14,.0f}{:11.1f}{:16.1f}".format(seed, *figures), flush=True)

    print("The race to that quality.")
    print("seed  our steps  seconds  Stable-Baselines3 steps  seconds")
    races = []
    for seed in SEEDS:
        races.append([*race(ours, seed), *race(theirs, seed)])
        print("{:4}{:11,.0f}{:9.2f}{:25,.0f}{:9.2f}".format(seed, *races[-1]), flush=True)
    _, own_s, _, rival_s = map(statistics.median, zip(*races, strict=True))
    print(f"By the medians, {rival_s / own_s:.1f}x sooner than Stable-Baselines3 (goal: 5x)")


if __name__ == "__main__":
    main()
