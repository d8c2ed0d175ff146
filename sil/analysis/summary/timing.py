"""The spread of a time taken, held as counts in bins of equal ratio."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BINS_A_DECADE = 120  # so a percentile is good to 1%
EDGES_US = np.logspace(-1, 8, 9 * BINS_A_DECADE + 1)


@dataclass(frozen=True)
class Timing:
    p50_us: float
    p99_us: float
    p999_us: float
    max_us: float
    counts: NDArray[np.int64]  # between EDGES_US


class TimingTally:
    def __init__(self) -> None:
        self.counts = np.zeros(len(EDGES_US) - 1, np.int64)
        self._most_us = 0.0

    def add(self, times_us: NDArray[Any]) -> None:
        timed = np.sort(times_us[times_us > 0])  # a decision that was never answered has no time
        below = np.searchsorted(timed, EDGES_US[1:-1])  # the end bins take in all beyond
        self.counts += np.diff(below, prepend=0, append=len(timed))
        self._most_us = float(timed[-1:].max(initial=self._most_us))

    def result(self) -> Timing | None:
        if not self.counts.any():
            return None
        below = np.cumsum(self.counts) / self.counts.sum()
        bins = np.searchsorted(below, [0.5, 0.99, 0.999])
        middles = np.minimum(np.sqrt(EDGES_US[bins] * EDGES_US[bins + 1]), self._most_us)
        p50, p99, p999 = middles.tolist()
        return Timing(p50, p99, p999, self._most_us, self.counts)
