"""What a user waits for: each command, from the help to the report of a large run.

The large runs are one part of 200 real cases, linked into the folder again and again. So their
tables have their true size, but come from the page cache and not from the disk.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from ground.models.guidance import resolve
from ground.physics.orbit_files import ORBIT
from ground.scenario import load_scenario
from sil.bench.harness import Setup
from sil.campaign.flyer import fly_parts
from sil.results import Run, plan_of
from sil.results.run import TABLES
from tests.benchmarks.processes import measure

REPEATS = 5


def large_run(folder, cases):
    scenario = load_scenario("odyssey")
    run = Run.create(folder, plan_of([Setup(scenario, 2027, resolve("ppo", scenario))], cases))
    first, *others = run.parts("ppo")
    for flown in fly_parts(run, [first], 0, lambda _: None):
        run.save(*flown)
    for table in TABLES:
        for part in others:
            run.path(table, part).hardlink_to(run.path(table, first))
    return folder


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
        peaks = []
        for cases in (10_000, 100_000):
            cost = measure("report", large_run(folder / str(cases), cases))
            peaks.append(cost.peak_mib)
            print(
                f"report on {cases:>7,} cases       {cost.seconds:5.2f} s, {cost.peak_mib:.0f} MiB"
            )
        print(f"memory for ten times the cases {peaks[1] / peaks[0]:.2f}×  (goal: the same)")


if __name__ == "__main__":
    main()
