"""What a user waits for: each command, from the help to the report of a large run.

The large run is 200 real cases, copied under new numbers. `report.py` times a larger one.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from ground.orbit_files.reading import ORBIT
from sil.bench.campaign import fly
from tests.benchmarks.processes import measure
from tests.benchmarks.report import FLOWN, tiled
from tests.flying import setup_of

REPEATS = 5


def orbit_list(path, count):
    low, high = [4000, 3490, 0, 0, 0], [30000, 3530, 179, 360, 360]
    orbits = np.random.default_rng(0).uniform(low, high, (count, 5))
    np.savetxt(path, orbits, "%.3f", ",", header=",".join(ORBIT), comments="")
    return path


def other_commands(folder):
    for label, arguments in {
        "propagate, one orbit": ("propagate", "odyssey", orbit_list(folder / "one.csv", 1)),
        "propagate, a million": ("propagate", "odyssey", orbit_list(folder / "many.csv", 10**6)),
        "run, 100 cases": ("run", "--out", folder / "hundred"),
        "run odyssey-full, 100 cases": ("run", "odyssey-full", "--out", folder / "full"),
        "replay": ("replay", folder / "hundred", "--case", 7),
        "reconstruct": ("reconstruct",),
        "export": ("export", "--out", folder / "hand-off"),
        "verify": ("verify", folder / "hand-off"),
        "latency": ("latency",),
    }.items():
        cost = measure(*arguments)
        print(f"{label:<30}{cost.seconds:5.2f} s, {cost.peak_mib:.0f} MiB")


def main():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds = median(measure("--help").seconds for _ in range(REPEATS))
        print(f"--help                        {seconds:5.2f} s  (goal: under 0.3)")
        for name in ("reference", "odyssey"):
            one_case = "run", name, "--cases", 1, "--out"
            seconds = median(
                measure(*one_case, folder / f"{name}{n}").seconds for n in range(REPEATS)
            )
            print(f"run {name:<9} with one case   {seconds:5.2f} s  (goal: under 2)")
        other_commands(folder)
        small = fly(folder / "small", [setup_of()], FLOWN)
        cost = measure("report", tiled(small, folder / "large", 10_000).folder)
        print(f"report on 10,000 cases        {cost.seconds:5.2f} s, {cost.peak_mib:.0f} MiB")


if __name__ == "__main__":
    main()
