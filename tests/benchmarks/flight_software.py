"""Time `FlightSoftware.decide`, and the part of that time that is not the decision itself.

python -m tests.benchmarks.flight_software
"""

from time import perf_counter

import numpy as np

import aerobrake
from flightsw import packets
from tests.sil.test_flight_software import logged, sensors_of

ROUNDS = 30


def timed(function, times_s):
    def call(*arguments):
        began = perf_counter()
        function(*arguments)
        times_s.append(perf_counter() - began)

    return call


def main():
    scenario, ((start, _), *log) = logged("odyssey")
    calls = [sensors_of(values) for (kind, values), _ in log if kind is packets.SENSORS]
    flight, whole_s, inner_s = aerobrake.FlightSoftware(scenario), [], []
    flight._onboard.decide = timed(flight._onboard.decide, inner_s)
    decide = timed(flight.decide, whole_s)
    for _ in range(ROUNDS):
        flight.start(**start[1])
        for sensors in calls:
            decide(sensors)
    whole_us, more_us = 1e6 * np.median([whole_s, np.subtract(whole_s, inner_s)], axis=1)
    print(f"decide: median {whole_us:.0f} µs, of which {more_us:.0f} µs checks and converts values")


if __name__ == "__main__":
    main()
