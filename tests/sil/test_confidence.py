"""The intervals, against scipy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sil.summary.confidence import Moments, rate


@pytest.mark.parametrize(
    ("count", "total"), [(0, 1), (1, 1), (0, 10_000), (3, 10), (9_982, 10_000)]
)
def test_a_rate_has_wilsons_interval(count, total):
    expected = stats.binomtest(count, total).proportion_ci(method="wilson")
    found = rate(count, total)
    assert (found.value, found.low, found.high) == pytest.approx((count / total, *expected), 1e-6)


@pytest.mark.parametrize("count", [2, 3, 5, 6, 7, 30, 5000])
def test_a_mean_has_students_interval(count):
    values = np.random.default_rng(count).normal(size=count)
    expected = stats.t.interval(0.95, count - 1, values.mean(), stats.sem(values))
    found = Moments(1).add(values[:, None]).mean(0)
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-3 * stats.sem(values))


def test_one_value_gives_no_interval():
    found = Moments(1).add(np.array([[4.0]])).mean(0)
    assert (found.value, found.low, found.high) == (4.0, None, None)


@given(st.lists(st.integers(0, 60), max_size=5))
def test_moments_do_not_depend_on_the_blocks_or_on_a_large_offset(cuts):
    rows = np.random.default_rng(1).normal(size=(60, 2)) @ [[1, 0.5], [0, 1]]
    moments = Moments(2)
    for block in np.split(rows + 1e8, sorted(cuts)):
        moments.add(block)
    assert moments.sigma(1) == pytest.approx(rows[:, 1].std(ddof=1), rel=1e-6)
    assert moments.correlation(0, 1) == pytest.approx(np.corrcoef(rows.T)[0, 1], rel=1e-6)


def test_a_constant_correlates_with_nothing():
    rows = np.column_stack([np.full(30, 0.1), np.arange(30.0)])
    assert Moments(2).add(rows).correlation(0, 1) is None
