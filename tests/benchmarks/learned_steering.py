"""What the networks change in steered flight, against the closed forms, on the same cases.

    python -m tests.benchmarks.learned_steering [--cases N] [--seed S] [--models A,B] [SCENARIO ...]

Each model flies with its surrogate's corrections for steered panels, and with them set to 0."""

import argparse
from dataclasses import replace

import numpy as np

from flightsw.binding import dtype_of, ffi, lib, pointer
from flightsw.model import parse_model
from flightsw.network import Network
from ground import load_scenario
from ground.models.guidance import resolve
from ground.models.in_process import onboard_guidance
from ground.sim.reward import Cost
from ground.sim.world import World
from ground.training.response import FIRST_OUTPUT


def without_steering(network):
    *hidden, last = network.layers
    kept = np.arange(len(last.biases)) < FIRST_OUTPUT
    last = replace(last, weights=last.weights * kept, biases=last.biases * kept)
    return replace(network, layers=(*hidden, last))


def flown(scenario, model, cases, seed, corrected=True):
    """Return each case's `ab_score`, and its `ab_record` of each pass."""
    onboard, world = (
        onboard_guidance(resolve(model, scenario), scenario, True, "native"),
        World(scenario),
    )
    surrogate = Network.read(parse_model(onboard.surrogate.data, model))
    surrogate = (surrogate if corrected else without_steering(surrogate)).to_c()[0]
    networks = onboard.policy and ffi.new(
        "ab_networks *", [onboard.policy.network[0], surrogate[0]]
    )
    scores, records = np.zeros(cases, dtype_of("ab_score")), []
    rows = np.zeros(world.max_passes + 1, dtype_of("ab_record"))
    for case in range(cases):
        pointer("ab_score", scores)[case] = lib.ab_fly_case(
            world.pointer,
            onboard.config,
            networks,
            ffi.NULL,
            seed,
            case,
            pointer("ab_record", rows),
        )
        records.append(rows[: scores["passes"][case]].copy())
    return scores, records


def figures(scenario, scores):
    return {
        "cost": Cost(scenario).of_cases(scores),
        "days": scores["days"],
        "reached %": 100.0 * (scores["outcome"] == lib.AB_OUTCOME_REACHED),
        "burns": scores["burns"],
        "m/s": scores["delta_v_mps"] + scores["exit_delta_v_mps"],
        "error km": abs(scores["apoapsis_error_km"]),
        "risk in 1,000": 1000 * scores["expected_losses"],
    }


def burns_changed(ours, theirs):
    """Return the share of cases in which any burn differs, and of decisions that first differ."""
    changed = alike = 0
    for first, second in zip(ours, theirs, strict=True):
        count = min(len(first), len(second))
        burns = (rows["decision"]["delta_v_mps"][:count] for rows in (first, second))
        differs = np.flatnonzero(abs(np.subtract(*burns)) > 0.01)
        changed += len(differs) > 0
        alike += differs[0] if len(differs) else count
    return changed / len(ours), changed / (changed + alike)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=["odyssey-steered"])
    parser.add_argument("--models", default="general")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    for name in given.scenarios:
        scenario, first = load_scenario(name, given.set), None
        for model in given.models.split(","):
            for corrected in (False, True) if scenario.steering.panel_area_m2 else (True,):
                scores, records = flown(scenario, model, given.cases, given.seed, corrected)
                found = figures(scenario, scores)
                first = first or (found, records)
                print(f"{name}, {model}{'' if corrected else ', closed forms'}:")
                for key, values in found.items():
                    change = values - first[0][key]
                    error = change.std() / len(change) ** 0.5
                    print(
                        f"  {key} {values.mean():.3f} ({change.mean():+.3f} ± {error:.3f})", end=""
                    )
                cases, decisions = burns_changed(records, first[1])
                print(f"\n  other burns in {cases:.1%} of cases, {decisions:.2%} of decisions")


if __name__ == "__main__":
    main()
