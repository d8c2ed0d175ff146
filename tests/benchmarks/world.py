"""The sampled pass: its errors against a fine-step solution, and what a step of the world costs."""

from time import perf_counter

import numpy as np

from flightsw.binding import lib
from tests.native.flight import Flight
from tests.native.test_pass import ORBITS, errors

SEEDS, CASES = 8, 40

# `odyssey` with none of the structure, the drawn gravity or the record.
SMOOTH = (
    "variation={scale_height_share=0, gradient_per_1000_km=0, pass_wave_share=0, wind_mps=0}",
    "truth.gravity_rms=[0, 0]",
    "accelerometer.count_mm_s=0",
    "flight={fix_interval_passes=1, zonal_degree=4}",
)


def step_and_decision_us(case, *changes):
    flight, step_s, decision_s = Flight("odyssey", *changes, case=case), 0, 0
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
    times = [
        [step_and_decision_us(case, *changes) for changes in ((), SMOOTH)] for case in range(CASES)
    ]
    for name, (step, decision) in zip(("odyssey", "made smooth"), np.median(times, 0), strict=True):
        print(f"{name}: a step {step:.1f} us, a decision {decision:.1f} us")


if __name__ == "__main__":
    main()
