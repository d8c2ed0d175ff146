"""Tune the corridor law by the cross-entropy method, minimising the same cost as a policy does."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from ground.machine import core_count
from ground.models.guidance import CORRIDOR_FORMAT
from ground.scenario import Scenario
from ground.sim.fleet import Fleet
from ground.sim.onboard import UNTUNED_CORRIDOR
from ground.sim.reward import Costs, Rows, Values
from ground.training.session import Session, private_seed

# Each setting's minimum, maximum, and initial standard deviation in the search.
SEARCH = {
    "set_point": (0.1, 2, 0.1),
    "upper_band": (0, 1, 0.08),
    "lower_band": (0, 3, 0.3),
    "period_slope": (-1, 1, 0.15),
    "limit_share": (0.2, 1, 0.1),
    "final_drop": (0.1, 10, 0.25),
    "approach": (0, 1, 0.1),
    "end_upper_band": (0, 1, 0.1),
    "end_lower_band": (0, 3, 0.3),
    "ahead_weight": (-0.5, 2, 0.3),
    "ahead_fade": (0, 1.5, 0.2),
}
GENERATIONS, CANDIDATES, ELITE = 20, 32, 8
SMOOTHING = 0.6  # the share of the covariance that each generation replaces


def tune_corridor(missions: Sequence[Scenario], seed: int, steps: int, session: Session) -> None:
    """Spend about `steps` passes on the search, and write `corridor.json`.

    A generation's candidates all fly the same cases, and each generation flies new ones."""
    low, high, spread = np.array(list(SEARCH.values())).T
    cost = Costs(missions)
    passes = Fleet(missions, 16, private_seed(seed, 0), guard=True).finish(None)["passes"].mean()
    cases = max(round(steps / (GENERATIONS * CANDIDATES * max(passes, 1))), 1)
    size = max(cases, len(missions))
    fleets = [Fleet(missions, size, 0, guard=True) for _ in range(min(core_count(), CANDIDATES))]
    first = {"mean": np.array([UNTUNED_CORRIDOR[name] for name in SEARCH]), "done": np.array(0)}
    flown, saved = session.load()
    state = saved or first | {"covariance": np.diag(spread**2)}

    for generation in range(int(state["done"]), GENERATIONS):
        began, flown_before = time.perf_counter(), flown
        random = np.random.default_rng([seed, generation])
        drawn = random.multivariate_normal(state["mean"], state["covariance"], CANDIDATES)
        candidates = drawn.clip(low, high)
        with ThreadPoolExecutor(len(fleets)) as pool:
            fly = partial(_fly, seed=private_seed(seed, generation))
            scores = np.concatenate(
                [*pool.map(fly, fleets, np.array_split(candidates, len(fleets)))]
            )
        costs = [cost.of_cases(row).mean() for row in scores]
        flown += int(scores["passes"].sum())
        # Take the covariance about the old mean, to widen the search in the direction that helped.
        moves = candidates[np.argsort(costs)[:ELITE]] - state["mean"]
        state = {
            "mean": state["mean"] + moves.mean(axis=0),
            "covariance": (1 - SMOOTHING) * state["covariance"]
            + SMOOTHING * moves.T @ moves / ELITE,
            "done": np.array(generation + 1),
        }
        speed = (flown - flown_before) / (time.perf_counter() - began)
        session.log({"steps": flown, "median_cost": float(np.median(costs)), "steps_per_s": speed})
        session.save(flown, state)

    tuned = {
        "format": CORRIDOR_FORMAT,
        "tuning": _tuning(state["mean"]),
        "recipe": session.settings,
    }
    session.write("corridor.json", json.dumps(tuned, indent=1).encode())


def _fly(fleet: Fleet, candidates: Values, seed: int) -> Rows:
    """Return one row for each candidate tuning, with the `ab_score` of each case."""
    rows = []
    for candidate in candidates:
        for config in fleet.configs:
            config.corridor = _tuning(candidate)
        fleet.restart(seed)
        rows.append(fleet.finish(None).copy())
    return np.array(rows)


def _tuning(values: Any) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in zip(SEARCH, values, strict=True)}
