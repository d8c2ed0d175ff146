"""Fly the same cases against Basilisk and against our own truth, with no fix after the first.

    python -m tests.benchmarks.basilisk [SEED [SCENARIO=CASES ...]]

Both truths get the whole scenario: its true gravity field with each case's unknown terms, the Sun,
its atmosphere with all its variability, and the errors of the burns and the accelerometer. Basilisk
adds radiation pressure, which is unknown on board, and burns that last 10 s. The accelerometer's
errors have the same sizes in both, but other draws. With steering, Basilisk is stepped second by
second, with the drag and the lift of the panels' angle. Of ten cases, all must reach the target.
"""

import sys
from collections import Counter
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import aerobrake

NO_FIXES = {"flight.fix_interval_passes": 0, "flight.fix_interval_days": 0}
CAMPAIGNS = "odyssey=50", "venus-express=10", "odyssey-steered=10"
LEAST_REACHED, MOST_DIFFERENCE = 49 / 50, 0.05


def fly(scenario, cases, seed, truth):
    """Print a line on one campaign, and return its outcomes and its mean days over every case."""
    began = perf_counter()
    with TemporaryDirectory() as folder:
        options = {"settings": NO_FIXES, "truth": truth, "in_process": True, "report": False}
        table = aerobrake.run(scenario, cases=cases, seed=seed, out=folder, **options).cases
    outcomes, days = Counter(table["outcome"].to_pylist()), np.mean(table["days"])
    assert not np.any(table["fixes"])
    print(
        f"{scenario}, {truth or 'our own truth'}: {dict(outcomes)}; {days:.2f} days, "
        f"{np.mean(table['delta_v_mps']):.2f} m/s of trim, worst timing error "
        f"{np.max(table['worst_timing_error_s']):.0f} s; flown in {perf_counter() - began:.0f} s",
        flush=True,
    )
    return outcomes, days


def main(seed="2031", *campaigns):
    for scenario, cases in (campaign.split("=") for campaign in campaigns or CAMPAIGNS):
        _, our_days = fly(scenario, int(cases), int(seed), None)
        outcomes, days = fly(scenario, int(cases), int(seed), "basilisk")
        reached, mistimed, more = outcomes["reached"], outcomes["mistimed"], days / our_days - 1
        met = (
            reached / int(cases) >= LEAST_REACHED and not mistimed and abs(more) <= MOST_DIFFERENCE
        )
        print(
            f"{scenario}, seed {seed}: {reached} of {cases} reached (goal: {LEAST_REACHED:.0%}), "
            f"{mistimed} lost to timing (goal: 0), days {more:+.1%} (goal: within "
            f"{MOST_DIFFERENCE:.0%}): {'met' if met else 'NOT MET'}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
