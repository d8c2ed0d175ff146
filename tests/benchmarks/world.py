"""The sampled pass: its errors against a fine-step solution, and what a step of the world costs."""

import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from flightsw.binding import lib
from tests.ground.climate_tables import rows, write
from tests.native.comparisons import KNOWN
from tests.native.flight import Flight
from tests.native.test_pass import ORBITS, errors

SEEDS, CASES = 8, 40
FLIGHTS = {"odyssey": ("odyssey",), "made smooth": ("odyssey", *KNOWN), "magellan": ("magellan",)}


def step_and_decision_us(case, *scenario):
    flight, step_s, decision_s = Flight(*scenario, case=case), 0, 0
    while flight.outcome == "flying":
        began = perf_counter()
        decision = flight.decide()
        decided = perf_counter()
        lib.ab_world_step(flight.world.pointer, flight.truth, decision, flight.record)
        step_s, decision_s = step_s + perf_counter() - decided, decision_s + decided - began
    return np.array([step_s, decision_s]) * 1e6 / flight.truth.score.passes


def main():
    found = [errors(orbit, seed) for orbit in ORBITS for seed in range(SEEDS)]
    worst = ", ".join(f"{key} {max(row[key] for row in found):.2g}" for key in found[0])
    print(f"{len(found)} passes against DOP853, worst (shares, s and K): {worst}")
    with tempfile.TemporaryDirectory() as folder:
        table = write(Path(folder) / "air.csv", rows())
        flights = FLIGHTS | {"with a grid": ("odyssey", f"atmosphere.file={table}")}
        times = [
            [step_and_decision_us(case, *x) for x in flights.values()] for case in range(CASES)
        ]
    for name, (step, decision) in zip(flights, np.median(times, 0), strict=True):
        print(f"{name}: a step {step:.1f} us, a decision {decision:.1f} us")


if __name__ == "__main__":
    main()
