"""Fit the surrogate, train every policy on it, and fly them all."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flightsw.binding import lib
from flightsw.model import Model, read_model
from ground.folders import require_inside
from ground.models.guidance import resolve
from ground.scenario import Scenario, load_scenario
from ground.sim.fleet import fly
from ground.sim.open_loop import Replay, replay_open_loop
from ground.training.request import Request, make_model
from ground.training.session import Session, read_log
from sil.analysis.summary import Scores, summarise_scores
from sil.bench.campaign.driver import Workers, resume, start
from sil.bench.campaign.progress import showing_progress
from sil.bench.harness import Setup
from sil.bench.results import Run, plan_of

SCENARIO = "reference"
RUN_SEED = 2027


@dataclass(frozen=True)
class Trained:
    """Results of checking one trained policy. The checks run in-process, with no packet link."""

    replays: list[Replay]
    study_stop: Scores  # flown with full physics, until the first apoapsis at or below the target


@dataclass(frozen=True)
class Findings:
    run: Run  # the corridor law and one policy per training configuration, with the guard
    unguarded: Run  # every policy, without the guard
    surrogate: Model
    logs: dict[str, list[dict[str, float]]]
    trained: dict[str, Trained]


def redo_study(out: Path, seeds: int, steps: int | None, cases: int, resuming: bool) -> Findings:
    scenario = load_scenario(SCENARIO)
    Session(out, {"seeds": seeds, "steps": steps, "cases": cases}, resuming)
    requests = {
        "ppo-study": Request("ppo", scenario, "study", steps=steps),
        "ddqn": Request("ddqn", scenario, "study", steps=steps),
        "ppo-flight": Request("ppo", scenario, "flight", steps=steps),
    }
    requests |= {
        f"ppo-study-{seed}": replace(requests["ppo-study"], seed=seed) for seed in range(1, seeds)
    }
    for name in ("surrogate", *requests, "run", "run-no-guard"):
        require_inside(out, name)
    for name, request in ({"surrogate": Request("surrogate", scenario)} | requests).items():
        print(f"Training {name}", flush=True)
        make_model(request, out / name, (out / name).exists(), lender=out / "surrogate")

    surrogate = _model(out / "surrogate" / "surrogate.onnx")
    policies = {name: str(out / name) for name in requests}
    laws = {name: policies[name] for name, request in requests.items() if request.seed == 0}
    return Findings(
        _fly(out / "run", scenario, laws | {"corridor": "corridor"}, cases, guard=True),
        _fly(out / "run-no-guard", scenario, policies, cases, guard=False),
        surrogate,
        {name: read_log(out / name) for name in requests},
        {
            name: _check(scenario, surrogate, _model(out / name / "policy.onnx"), cases)
            for name, request in requests.items()
            if request.recipe == "study"
        },
    )


def _model(path: Path) -> Model:
    return Model(read_model(path), "native", str(path))


def _fly(folder: Path, scenario: Scenario, laws: dict[str, str], cases: int, guard: bool) -> Run:
    setups = [
        Setup(scenario, RUN_SEED, replace(resolve(law, scenario), name=name), guard)
        for name, law in laws.items()
    ]
    with showing_progress(scenario.name, cases * len(setups)) as progress:
        plan = plan_of(setups, cases)
        if not (folder / "run.json").exists():
            return start(folder, plan, Workers(), progress)
        if (run := Run.open(folder)).missing():
            run.check_same(plan.record)
            resume(run, Workers(), progress)
        return run


def _check(scenario: Scenario, surrogate: Model, policy: Model, cases: int) -> Trained:
    replays = replay_open_loop(scenario, surrogate, policy, cases, RUN_SEED)
    return Trained(replays, fly_to_study_stop(scenario, policy, cases))


def fly_to_study_stop(scenario: Scenario, policy: Model, cases: int) -> Scores:
    """Fly until apoapsis <= target, as the study did, then score with the scenario's tolerance."""
    strict = load_scenario(scenario, ["target.tolerance_km=1e-9"])
    scores = fly(strict, cases, RUN_SEED, policy.metadata.features, policy.evaluate)
    within = np.abs(scores["apoapsis_error_km"]) <= scenario.target.tolerance_km
    scores["outcome"][within & (scores["outcome"] == lib.AB_OUTCOME_MISSED)] = (
        lib.AB_OUTCOME_REACHED
    )
    return summarise_scores(scores)
