"""Rates and means with their 95% confidence bounds."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959964

# Student's t at 97.5% for 1 to 4 degrees of freedom, where the series below is poor.
_FEW_DEGREES_T = (12.7062, 4.3027, 3.1824, 2.7764)


@dataclass(frozen=True)
class Estimate:
    """A figure and its two-sided 95% interval. One sample gives a mean no interval."""

    value: float
    low: float | None = None
    high: float | None = None

    def times(self, factor: float) -> "Estimate":
        if self.low is None or self.high is None:
            return Estimate(self.value * factor)
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def not_negative(self) -> "Estimate":
        """For a quantity that cannot be below zero, whatever the interval's formula says."""
        return Estimate(self.value, self.low and max(self.low, 0.0), self.high)


def rate(count: int, total: int) -> Estimate:
    """Wilson's score interval, which stays sensible when none or all of the cases count."""
    centre = count + Z_95**2 / 2
    half = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    low, high = ((centre + side) / (total + Z_95**2) for side in (-half, half))
    return Estimate(count / total, low if count else 0.0, high if count < total else 1.0)


def student_t(degrees: int) -> float:
    """The 97.5% point, by the Cornish-Fisher series (Abramowitz and Stegun 26.7.5)."""
    if degrees <= len(_FEW_DEGREES_T):
        return _FEW_DEGREES_T[degrees - 1]
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def percentile(values: NDArray[np.float64], share: float) -> Estimate:
    """With the distribution-free interval between two order statistics, by the normal
    approximation to the binomial. A sample that is too small to bound it gives no interval."""
    count, value = len(values), float(np.quantile(values, share))
    half = Z_95 * math.sqrt(count * share * (1 - share))
    ranks = [math.floor(count * share - half), math.ceil(count * share + half) + 1]
    if ranks[0] < 1 or ranks[1] > count:
        return Estimate(value)
    low, high = np.sort(values)[np.subtract(ranks, 1)].tolist()
    return Estimate(value, low, high)


def chance_bound(cases: float, mean: float, mean_square: float) -> float:
    """The upper bound that `Moments.chance` would give for so many cases with these moments."""
    return _gamma_point(cases * mean + 1, cases * mean_square + 1, Z_95) / cases


def _gamma_point(mean: float, variance: float, z: float) -> float:
    """The point of a gamma distribution that is `z` on a normal one, by Wilson and Hilferty."""
    if not variance:
        return mean
    spread = math.sqrt(variance) / mean / 3
    return mean * (1 - spread**2 + z * spread) ** 3


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two estimates with lopsided intervals, by Newcombe's square-and-add."""
    value = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(value)
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


class Moments:
    """The means, covariances and extremes of some columns, gathered a block of rows at a time."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        self.least = np.full(columns, np.inf)
        self.most = np.full(columns, -np.inf)
        self.means = np.zeros(columns)
        self._products = np.zeros((columns, columns))

    def add(self, rows: NDArray[np.float64]) -> Self:
        """Chan, Golub and LeVeque's update, which does not cancel as sums of squares do."""
        if not len(rows):
            return self
        means = rows.mean(axis=0)
        centred, shift = rows - means, means - self.means
        share = len(rows) / (self.count + len(rows))
        self._products += centred.T @ centred + np.outer(shift, shift) * self.count * share
        self.means += shift * share
        self.count += len(rows)
        self.least = np.minimum(self.least, rows.min(axis=0))
        self.most = np.maximum(self.most, rows.max(axis=0))
        return self

    def sigma(self, column: int) -> float:
        return math.sqrt(self._products[column, column] / (self.count - 1))

    def mean(self, column: int) -> Estimate:
        """With Student's interval."""
        value = float(self.means[column])
        if self.count < 2:
            return Estimate(value)
        half = student_t(self.count - 1) * self.sigma(column) / math.sqrt(self.count)
        return Estimate(value, value - half, value + half)

    def chance(self, column: int) -> Estimate:
        """The mean of each case's chance of a rare event, with Fay and Feuer's gamma interval.

        A few cases hold most of the sum, and a sample that lacks them looks safe and steady. So
        the upper bound allows for one more case, in which the event is certain."""
        total = float(self.means[column]) * self.count
        squares = float(self._products[column, column]) + total**2 / self.count
        low = _gamma_point(total, squares, -Z_95)
        high = _gamma_point(total + 1, squares + 1, Z_95)
        return Estimate(*(min(events / self.count, 1.0) for events in (total, low, high)))

    def varies(self, column: int) -> bool:
        return bool(self.most[column] > self.least[column])

    def correlation(self, first: int, second: int) -> float | None:
        """Pearson's coefficient, if both columns vary."""
        scale = math.sqrt(self._products[first, first] * self._products[second, second])
        if not (scale and self.varies(first) and self.varies(second)):
            return None
        return float(self._products[first, second] / scale)
