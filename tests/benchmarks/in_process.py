"""Time `run --in-process` against `run` on the same cases, as whole commands on every core.

    python -m tests.benchmarks.in_process odyssey 4000 [OPTION ...]

It checks that the two write the same tables, byte for byte, but for latency.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ground.machine import core_count
from tests.benchmarks.processes import measure
from tests.sil.test_in_process import results_in

GOAL = 2.5


def timed(*options):
    with TemporaryDirectory() as folder:
        return measure("run", *options, "--out", folder).seconds, results_in(Path(folder))


def main(scenario="odyssey", cases="4000", *options):
    linked_s, linked = timed(scenario, "--cases", cases, *options)
    here_s, here = timed(scenario, "--cases", cases, *options, "--in-process")
    assert here == linked, "the tables differ"
    print(
        f"{scenario}, {int(cases):,} cases on {core_count()} cores, with the same tables: "
        f"{linked_s:.1f} s over the link, {here_s:.1f} s in process: "
        f"{linked_s / here_s:.2f} times (goal: {GOAL})"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
