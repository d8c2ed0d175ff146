"""Drawn scenarios, judged in the truth: `survival [SCENARIOS [CASES [SEED [steered]]]]`.

With `steered`, every vehicle steers its panels. It exits 1 if more are lost than twice the
accepted chance allows, storms apart.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from flightsw.binding import OUTCOMES, REASONS
from tests.benchmarks.scoring import SEED
from tests.drawn import fly_drawn


def main(scenarios="2000", cases="10", seed=SEED, steered=""):
    with ProcessPoolExecutor() as pool:
        fly = partial(fly_drawn, int(seed), count=int(cases), steered=bool(steered))
        flights = list(enumerate(pool.map(fly, range(int(scenarios)), chunksize=4)))
    flown = [(number, *flight) for number, flight in flights if flight[1] is not None]
    print(f"{len(flights) - len(flown)} of {len(flights):,} scenarios refused")
    scores = np.concatenate([scores for *_, scores in flown])
    endings = Counter((OUTCOMES[s["outcome"]], REASONS[s["stop_reason"]]) for s in scores)
    for (outcome, reason), count in endings.most_common():
        print(f"{count:7,} {outcome}" + f", {reason}" * (reason != "none"))
    for odd in "error", "out_of_propellant":
        numbers = [number for number, _, s in flown if OUTCOMES.index(odd) in s["outcome"]]
        print(f"Scenarios with a case that ended as {odd}: {numbers}")
    for stormy in True, False:
        part = [f for f in flown if stormy == any(x.name == "dust-storm" for x in f[1].faults)]
        losses = {number: int(s["lost"].sum()) for number, _, s in part if s["lost"].any()}
        accepted = sum(len(s) * scenario.limits.loss_chance for _, scenario, s in part)
        print(
            f"{'With' if stormy else 'Without'} a storm, of {len(part) * int(cases):,} cases: "
            f"{sum(losses.values())} lost, {sum(s['expected_losses'].sum() for *_, s in part):.1f} "
            f"summed and {accepted:.1f} accepted. By scenario: {losses}"
        )
    sys.exit(sum(losses.values()) > 2 * accepted)


if __name__ == "__main__":
    main(*sys.argv[1:])
