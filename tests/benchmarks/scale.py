"""Fly `odyssey` over the link on every core, report included, for each number of cases given.

    python -m tests.benchmarks.scale 10000 100000

The tables go to the temporary folder, and take about 23 kB a case.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ground.machine import core_count
from tests.benchmarks.processes import measure

GOAL_S_A_CASE = 120 / 10_000  # on two cores


def main(sizes):
    for cases in sizes:
        with TemporaryDirectory() as folder:
            cost = measure("run", "odyssey", "--cases", cases, "--out", folder, "--json")
            disk_mb = sum(path.stat().st_size for path in Path(folder).rglob("*")) / 1e6
        law = json.loads(cost.output)["laws"]["ppo"]
        print(
            f"{cases:,} cases, {law['passes']['count']:,} passes on {core_count()} cores: "
            f"{cost.seconds:.1f} s (goal: {cases * GOAL_S_A_CASE:.0f}), "
            f"{cost.peak_mib:.0f} MiB in all processes (goal: the same at any size), "
            f"{disk_mb:,.0f} MB on disk, {law['scores']['outcomes']['reached']:,} reached"
        )


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [2000])
