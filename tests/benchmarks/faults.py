"""Each single fault on shipped scenarios: `faults [CASES [SCENARIO...]]`, by default on them all.

It exits 1 if more are lost than twice the accepted chance allows, storms apart.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from flightsw.binding import OUTCOMES
from ground.models.guidance import resolve
from ground.scenario import SHIPPED, load_scenario
from ground.schema.operations import FAULTS
from sil.bench.case import Setup
from sil.bench.unlinked import fly_scores
from tests.benchmarks.survival import SEED


def fly(scenario, cases, fault):
    faults = (fault,) * bool(fault)
    setup = Setup(scenario, SEED, resolve("ppo", scenario), backend="native", faults=faults)
    return fly_scores(setup, range(cases))


def row(fault, scores, clean):
    outcomes = Counter(OUTCOMES[outcome] for outcome in scores["outcome"])
    days = scores["days"][scores["outcome"] == OUTCOMES.index("reached")]
    mean_days = f"{days.mean():7.1f}" if days.size else "      -"
    return (
        f"{fault or 'none':<21}{outcomes.pop('reached', 0):8}{scores['lost'].sum():6}"
        f"{1000 * scores['expected_losses'].mean():15.2f}{mean_days}"
        f"{np.sum(scores == clean):10}  " + ", ".join(f"{n} {name}" for name, n in outcomes.items())
    )


def main(cases="50", *names):
    lost, accepted, faults = 0, 0, (None, *FAULTS)
    with ProcessPoolExecutor() as pool:
        for scenario in map(load_scenario, names or SHIPPED):
            print(f"{scenario.name:<22}reached  lost  risk in 1,000   days  as clean")
            flights = list(pool.map(partial(fly, scenario, int(cases)), faults))
            for fault, scores in zip(faults, flights, strict=True):
                print(row(fault, scores, flights[0]), flush=True)
                if fault != "dust-storm":
                    lost += scores["lost"].sum()
                    accepted += len(scores) * scenario.limits.loss_chance
    print(f"Storms apart, {lost} were lost, and {accepted:.1f} accepted.")
    sys.exit(bool(lost > 2 * accepted))


if __name__ == "__main__":
    main(*sys.argv[1:])
