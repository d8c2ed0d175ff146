"""An axis: its span, round numbers to mark along it, and where a value falls."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_STEPS = 6


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are logarithms to base 10 if `log` is set."""

    low: float
    high: float
    log: bool

    @classmethod
    def spanning(cls, values: ArrayLike, log: bool = False, margin: float = 0.03) -> "Axis":
        drawable = _scaled(values, log)
        drawable = drawable[np.isfinite(drawable)]
        low, high = (float(drawable.min()), float(drawable.max())) if drawable.size else (0.0, 1.0)
        if math.isclose(low, high):
            room = max(abs(high) / 10, 0.5)
            low, high = low - room, high + room
        room = (high - low) * margin
        return cls(low - room, high + room, log)

    def share(self, values: ArrayLike) -> NDArray[np.float64]:
        """How far along the axis each value lies, from 0 to 1."""
        return (_scaled(values, self.log) - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        """Each mark's share of the axis, and its label."""
        if not self.log:
            marks = _round_numbers(self.low, self.high)
        elif self.high - self.low < 1:
            marks = _round_numbers(10**self.low, 10**self.high)
        else:
            marks = _decades(self.low, self.high)
        return [(float(self.share(mark)), _label(mark)) for mark in marks]


def _scaled(values: ArrayLike, log: bool) -> NDArray[np.float64]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log10(values) if log else values, float)


def _round_numbers(low: float, high: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_STEPS))
    step = next(power * n for n in (1, 2, 5, 10, 20) if (high - low) / (power * n) <= MOST_STEPS)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _decades(low: float, high: float) -> list[float]:
    multiples = (1, 2, 5) if high - low < 2.2 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / MOST_STEPS))
    marks = [multiple * 10.0**power for power in powers for multiple in multiples]
    return [mark for mark in marks if low <= math.log10(mark) <= high]


def _label(value: float) -> str:
    text = f"{value / 1e6:g}M" if abs(value) >= 1e6 and value % 1e4 == 0 else f"{value:,.7g}"
    return text.replace("-", "−")
