"""Time a stage call by call, and check each call's output."""

import gc
import time
from typing import Any

import numpy as np

from flightsw.onnx_file import Array
from sil.handoff.latency.stages import Stage

PAUSE_S = 1e-3
SWEEP_BYTES = 48 * 2**20  # more than most processors' caches
_BINS_A_DECADE = 10


class WrongOutput(Exception):
    """A timed call's output differs from the recorded one."""


def measure(stage: Stage, calls: int, paced_calls: int) -> dict[str, Any]:
    """One entry of the `results` that `latency --json` prints."""
    sweep = np.ones(SWEEP_BYTES, np.uint8)[::64]  # a byte of each cache line
    first_us = durations_us(stage, np.zeros(1, int), sweep)
    back_to_back_us = durations_us(stage, np.arange(calls) % len(stage.expected), None)
    spread = np.linspace(0, len(stage.expected) - 1, paced_calls).astype(int)
    return {
        "stage": stage.name,
        "backend": stage.backend,
        "precision": stage.precision,
        "load_us": stage.load_us,
        "first_us": float(first_us[0]),
        **_summary(back_to_back_us),
        "paced": _summary(durations_us(stage, spread, sweep)),
    }


def durations_us(stage: Stage, rows: Array, sweep: Array | None) -> Array:
    """Time one call per row. Given `sweep`, sleep and read it before each, to evict the caches."""
    durations_ns = np.empty(len(rows))
    call, clock = stage.call, time.perf_counter_ns
    gc.disable()
    try:
        for number, row in enumerate(rows.tolist()):
            for buffer, values in stage.feeds:
                buffer[...] = values[row]
            if sweep is not None:
                time.sleep(PAUSE_S)
                sweep.max()
            began = clock()
            call()
            durations_ns[number] = clock() - began
            if stage.result.tobytes() != stage.expected[row].tobytes():
                raise WrongOutput(f"{stage.name} on {stage.backend} gave other outputs when timed")
    finally:
        gc.enable()
    return durations_ns / 1e3


def _summary(times_us: Array) -> dict[str, Any]:
    p50, p99, p999 = np.percentile(times_us, [50, 99, 99.9], method="inverted_cdf").tolist()
    bins = np.floor(np.log10(np.maximum(times_us, 1e-3)) * _BINS_A_DECADE).astype(int)
    edges_us = 10 ** (np.arange(bins.min(), bins.max() + 2) / _BINS_A_DECADE)
    return {
        "calls": len(times_us),
        "p50_us": p50,
        "p99_us": p99,
        "p999_us": p999,
        "max_us": float(times_us.max()),
        "histogram": {
            "edges_us": edges_us.round(4).tolist(),
            "counts": np.bincount(bins - bins.min()).tolist(),
        },
    }
