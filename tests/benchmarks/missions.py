"""Unseen drawn missions: `missions [MISSIONS [CASES [GUIDANCE...]]]`, with no link."""

import sys

import numpy as np

from flightsw.binding import OUTCOMES, lib
from ground.machine import core_count
from ground.models.guidance import resolve
from ground.scenario import load_scenario
from ground.sim.missions import drawn_mission
from ground.sim.reward import Cost
from sil.bench.case import Setup
from sil.bench.unlinked import fly_scores
from tests.flying import SEED

MOST_PASSES = 400
BASE = load_scenario("odyssey", ["model=general", "reward.burn=0.03"])


def main(missions="200", cases="50", *laws):
    drawn = [drawn_mission(BASE, SEED, number, MOST_PASSES) for number in range(int(missions))]
    accepted, costs = int(cases) * sum(mission.limits.loss_chance for mission in drawn), []
    for law in laws or ("ppo", "corridor"):
        setups = (Setup(each, SEED, resolve(law, each), backend="native") for each in drawn)
        flown = [fly_scores(setup, range(int(cases)), core_count()) for setup in setups]
        costs.append([Cost(m).of_cases(s).mean() for m, s in zip(drawn, flown, strict=True)])
        scores = np.concatenate(flown)
        outcomes = dict(zip(OUTCOMES, np.bincount(scores["outcome"]).tolist(), strict=False))
        overruled = scores["guard_overrides"].sum() + scores["fallback_passes"].sum()
        print(
            f"{law}: {np.mean(scores['outcome'] == lib.AB_OUTCOME_REACHED):.2%} reached "
            f"{ {name: count for name, count in outcomes.items() if count} }; "
            f"{scores['lost'].sum()} lost, {scores['expected_losses'].sum():.1f} summed and "
            f"{accepted:.1f} accepted; the guard or the fallback chose on "
            f"{overruled / scores['main_passes'].sum():.1%} of main-phase passes",
            flush=True,
        )
    if len(costs) > 1:
        print(f"The first costs less than the second on {np.mean(np.less(*costs[:2])):.0%}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
