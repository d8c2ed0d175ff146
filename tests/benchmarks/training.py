"""The flight recipe beside a tuned Stable-Baselines3 PPO: `training [speed] [reference] [odyssey]`.

In a race each is judged on the same validation cases at even points of its budget. Both start with
the same short budget, and one that falls short starts again with twice as much, its clock running
on. That clock stops for validation. On `odyssey` the peer runs twice: on the environment as users
get it, and handed our own aims and reward.
"""

import contextlib
import io
import math
import statistics
import sys
import tempfile
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from examples.stable_baselines import Logits, Spacecraft, make_learner
from flightsw.binding import lib
from ground.machine import core_count
from ground.models.guidance import model_folder, read_corridor
from ground.scenario import load_scenario
from ground.sim.features import AIMS, RATIOS
from ground.sim.fleet import Fleet, fly
from ground.sim.reward import Cost
from ground.training.learner import Learner
from ground.training.request import Request, make_model
from ground.training.session import private_seed, read_log
from ground.training.task import VALIDATION

REFERENCE, ODYSSEY = load_scenario("reference"), load_scenario("odyssey")
SEED, CASES, LOOKS = private_seed(0, VALIDATION), 256, 5
GOOD_COST = 1.01  # of the shipped corridor law's


@dataclass(frozen=True)
class Race:
    scenario: object
    budgets: tuple[int, ...]
    seeds: range

    def is_good(self, features, policy, aims=()):
        """On `reference`, 99% reached and 1 km with no guard. On `odyssey`, the cost with it."""
        guard = self.scenario is ODYSSEY
        options = {"guard": guard, "aims": aims, "threads": core_count()}
        scores = fly(self.scenario, CASES, SEED, features, policy, **options)
        if guard:
            return Cost(ODYSSEY).of_cases(scores).mean() <= GOOD_COST * corridor_cost()
        reached = np.mean(scores["outcome"] == lib.AB_OUTCOME_REACHED)
        return reached >= 0.99 and abs(scores["apoapsis_error_km"]).mean() <= 1

    def run(self, learn, seed):
        """The steps and seconds to a good policy, or else those spent in vain and an infinity."""
        spent = np.zeros(2)
        for budget in self.budgets:
            good, *more = learn(self, seed, budget)
            spent += more
            if good:
                return (*spent, spent[1])
        return (*spent, math.inf)


@cache
def corridor_cost():
    tuning = read_corridor(model_folder(ODYSSEY.model))
    scores = fly(ODYSSEY, CASES, SEED, guard=True, corridor=tuning, threads=core_count())
    return Cost(ODYSSEY).of_cases(scores).mean()


class Good(Exception):
    pass


def train(scenario, seed, steps, folder):
    """The log, with the seconds spent learning so far in each row."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Good):
        make_model(Request("ppo", scenario, steps=steps, seed=seed), Path(folder))
    rows = read_log(Path(folder))
    spent = np.cumsum([rows[0]["steps"] / row["steps_per_s"] for row in rows])
    return [row | {"learning_s": seconds} for row, seconds in zip(rows, spent, strict=True)]


def ours(race, seed, steps):
    verdicts = []

    @torch.no_grad()
    def validate(learner, _):
        def policy(inputs):
            return learner.network(learner.normalised(inputs)).numpy()

        verdicts.append(race.is_good(learner.task.features, policy, learner.task.aims))
        return {}

    def stop_if_good(*_):
        if verdicts[-1]:
            raise Good

    changes = {"validate": validate, "_save": stop_if_good, "export": lambda _: None}
    with tempfile.TemporaryDirectory() as folder, patch.multiple(Learner, **changes):
        last = train(race.scenario, seed, steps, folder)[-1]
    return verdicts[-1], last["steps"], last["learning_s"]


class Aiming(Spacecraft):
    """Our own fleet, choices and reward, which the Gymnasium environment does not offer."""

    features, actions_mps = RATIOS, (0, *(1 + aim for aim in AIMS))

    def __init__(self, count):
        options = {"guard": True, "aims": AIMS, "threads": core_count()}
        self.fleet, self.env, self.cost = (
            Fleet(ODYSSEY, count, 0, RATIOS, **options),
            self,
            Cost(ODYSSEY),
        )
        observations = gymnasium.spaces.Box(-1e6, 1e6, (len(RATIOS),))
        self.render_mode = None
        super(Spacecraft, self).__init__(
            count, observations, gymnasium.spaces.Discrete(len(AIMS) + 1)
        )

    def reset(self):
        self.fleet.restart(self._seeds[0])
        return self.fleet.inputs.copy()

    def step_wait(self):
        self.fleet.act(self.actions)
        rewards = self.cost.reward_in_passes(self.fleet.transitions, 1)
        return self.fleet.inputs.copy(), rewards, self.fleet.ended, [{}] * self.num_envs


class Validation(BaseCallback):
    """Stops at the first policy that is good enough."""

    def __init__(self, race, steps, aims):
        super().__init__()
        self.race, self.steps, self.aims, self.looks, self.good = race, steps, aims, 0, False

    def _on_training_start(self):
        self.began = perf_counter()

    def _on_step(self):
        return not self.good

    def _on_rollout_start(self):
        if self.num_timesteps * LOOKS >= (self.looks + 1) * self.steps:
            self._on_training_end()

    @torch.no_grad()
    def _on_training_end(self):
        if self.good:
            return
        self.learning_s, self.looks = perf_counter() - self.began, self.looks + 1
        logits, features = Logits(self.model), self.training_env.get_attr("features")[0]
        self.good = self.race.is_good(features, lambda x: logits(torch.from_numpy(x)), self.aims)
        self.began = perf_counter() - self.learning_s


def theirs(race, seed, steps, spacecraft, aims=(), **settings):
    validation = Validation(race, steps, aims)
    make_learner(spacecraft(), seed, **settings).learn(steps, validation)
    return validation.good, validation.num_timesteps, validation.learning_s


# The best of a search, for each way of choosing.
BURNS = {"gamma": 0.95, "n_epochs": 4}
AIMING = {"gamma": 0.9, "n_epochs": 8, "gae_lambda": 0.5}
RACES = {
    "reference": (
        Race(REFERENCE, (200_000, 400_000, 800_000), range(3)),
        {"Stable-Baselines3": partial(theirs, spacecraft=partial(Spacecraft, REFERENCE, 128))},
    ),
    "odyssey": (
        Race(ODYSSEY, (25_000, 50_000, 100_000, 200_000), range(3)),
        {
            "Stable-Baselines3": partial(
                theirs, spacecraft=partial(Spacecraft, ODYSSEY, 128, guard=True), **BURNS
            ),
            "the same, aiming": partial(
                theirs, spacecraft=partial(Aiming, 128), aims=AIMS, **AIMING
            ),
        },
    ),
}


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


def speed():
    print(f"Vector environment: {environment_steps_per_s():,.0f} steps/s a core")
    print("The flight recipe on `reference` with its usual budget. Goal: 130,000 steps/s.")
    print("seed    steps/s  seconds in all  best validation: cost  error, km")
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            *_, last = rows = train(REFERENCE, seed, None, folder)
        best = min(rows, key=lambda row: row.get("validation_cost", math.inf))
        figures = last["steps"] / last["learning_s"], last["seconds"]
        quality = best["validation_cost"], best["error_km"]
        print("{:4}{:11,.0f}{:16.1f}{:23.2f}{:11.2f}".format(seed, *figures, *quality), flush=True)


def main(*parts):
    torch.set_num_threads(1)  # the fastest for both, with networks this small
    with tempfile.TemporaryDirectory() as folder:
        train(REFERENCE, 0, 1, folder)  # torch imports much of itself on first use
    for part in parts or ("speed", *RACES):
        if part == "speed":
            speed()
            continue
        race, peers = RACES[part]
        for name, learn in ({"ours": ours} | peers).items():
            steps, spent_s, good_s = zip(*(race.run(learn, s) for s in race.seeds), strict=True)
            print(
                f"{part}, {name}: steps {np.int64(steps)} in {np.round(spent_s, 1)} s; to a good "
                f"policy, a median of {statistics.median(good_s):.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
