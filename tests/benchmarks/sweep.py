"""Time a one-point `sweep` against `run` on the same cases, as whole commands on every core.

    python -m tests.benchmarks.sweep odyssey 4000

It checks that the two give the same figures, and counts the cases that onnxruntime would change.
"""

import json
import sys
from dataclasses import replace
from tempfile import TemporaryDirectory

from ground.machine import core_count
from sil.bench.unlinked import fly_scores
from tests.benchmarks.processes import measure
from tests.flying import setup_of

GOAL = 3
MOST_ROUNDED = 1000  # cases flown on both back ends


def timed(*command):
    with TemporaryDirectory() as folder:
        cost = measure(*command, "--out", folder, "--json")
    return cost.seconds, json.loads(cost.output)


def main(scenario, cases):
    setup = setup_of(scenario, backend="native")
    same = f"vehicle.mass_kg={setup.scenario.vehicle.mass_kg}"
    run_s, ran = timed("run", scenario, "--set", same, "--cases", cases)
    sweep_s, swept = timed("sweep", scenario, "--vary", same, "--cases", cases)
    scores, (row,) = ran["laws"]["ppo"]["scores"], swept["rows"]
    for name in ("reached", "loss_chance", "days", "delta_v_mps"):
        assert row[name] == (scores["means_of_exits"] | scores)[name]["value"], name
    print(
        f"{scenario}, {cases:,} cases on {core_count()} cores, with the same figures: "
        f"run {cases / run_s:,.0f} a second, sweep {cases / sweep_s:,.0f}: "
        f"{run_s / sweep_s:.2f} times (goal: {GOAL})"
    )
    few = range(min(cases, MOST_ROUNDED))
    changed = fly_scores(setup, few) != fly_scores(replace(setup, backend="onnxruntime"), few)
    print(f"onnxruntime's rounding changes {changed.sum():,} of {len(few):,} cases")


if __name__ == "__main__":
    for name in sys.argv[1:2] or ["reference", "odyssey"]:
        main(name, int(sys.argv[2]) if sys.argv[2:] else 4000)
