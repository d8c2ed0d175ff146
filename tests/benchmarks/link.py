"""A pass through the whole loop, and one step of a steered pass, beside a bare ZeroMQ round trip.

Each pair of processes shares one core."""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from time import perf_counter

import psutil
import zmq

from flightsw import packets
from sil.bench.harness import Harness
from tests.flying import setup_of, steered

ROUNDS, CASES, TRIPS = 15, 20, 2000

# REQ and REP are the cheapest way to a round trip from Python: one call each to send and receive.
ECHO = """
import sys, zmq
socket = zmq.Context().socket(zmq.REP)
socket.bind(sys.argv[1])
while True:
    socket.send(socket.recv())
"""


@contextmanager
def echo():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, zmq.Context() as context:
        address = f"ipc://{folder}/echo"
        with subprocess.Popen([sys.executable, "-c", ECHO, address]) as process:
            try:
                with context.socket(zmq.REQ) as socket:
                    socket.linger = 0
                    socket.connect(address)
                    yield socket
            finally:
                process.kill()


def bare_us(socket, kind):
    message, began = bytes(kind.size), perf_counter()
    for _ in range(TRIPS):
        socket.send(message)
        socket.recv()
    return (perf_counter() - began) / TRIPS * 1e6


def pass_us(harness, batch):
    """All that the harness does for a case, its start and its result included."""
    first, began = CASES * batch, perf_counter()
    passes = sum(len(harness.fly(case).records) for case in range(first, first + CASES))
    return (perf_counter() - began) / passes * 1e6


def step_us(harness, case):
    """A whole steered case over its steps, so the truth's ticks and the decisions are included."""
    began = perf_counter()
    steps = sum(timing[0] for timing in harness.fly(case).step_timings)
    return (perf_counter() - began) / steps * 1e6


def measure(socket, setup, timed_us, kind):
    """Median times over rounds that take turns, their median ratio, and the flight side's MiB."""
    with Harness(setup) as harness:
        rounds = [(timed_us(harness, n), bare_us(socket, kind)) for n in range(ROUNDS)]
        memory_mib = psutil.Process(harness.flight.process.pid).memory_info().rss / 2**20
    whole, bare = map(statistics.median, zip(*rounds, strict=True))
    return whole, bare, statistics.median(a / b for a, b in rounds), memory_mib


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("Guard on. Goals: at most 3.5 round trips a pass, and under 70 MiB.")
    print("scenario   back end      pass, us  bare trip, us  round trips  flight process, MiB")
    with echo() as socket:
        for scenario in ("reference", "odyssey"):
            for backend in ("onnxruntime", "native"):
                setup = setup_of(scenario, backend=backend)
                whole, bare, ratio, mib = measure(socket, setup, pass_us, packets.SENSORS)
                print(
                    f"{scenario:<11}{backend:<13}{whole:9.1f}{bare:15.1f}{ratio:13.2f}{mib:21.1f}"
                )
        step, bare, ratio, _ = measure(socket, steered(passes=3), step_us, packets.SAMPLE)
        print(
            f"A step of odyssey-steered takes {step:.1f} us, and a bare trip {bare:.1f} us: "
            f"{ratio:.2f} round trips. Goal: at most 1.5."
        )


if __name__ == "__main__":
    main()
