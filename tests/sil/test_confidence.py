"""The intervals, against scipy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sil.analysis.summary.confidence import Moments, difference, rate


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


def chance_of(risks):
    return Moments(1).add(np.asarray(risks, float)[:, None]).chance(0)


@pytest.mark.parametrize("lost", [0, 3, 40])
def test_a_chance_from_whole_losses_has_the_exact_poisson_interval(lost):
    found = chance_of(np.arange(1000) < lost)
    low, high = stats.gamma.ppf(0.025, lost) if lost else 0, stats.gamma.ppf(0.975, lost + 1)
    assert found.value * 1000 == pytest.approx(lost)
    assert found.high * 1000 == pytest.approx(high, rel=0.01)
    assert found.low * 1000 == pytest.approx(low, rel=0.03)


def test_a_chance_is_never_above_one():
    found = chance_of([1.3, 1.1])
    assert (found.value, found.high) == (1, 1)


@pytest.mark.parametrize("cases", [20, 1000])
def test_the_interval_of_a_heavy_tailed_chance_covers_the_truth_where_students_does_not(cases):
    """Each case's risk is Φ(x), x ~ N(−5, 1.2²), whose mean is Φ(−5/√(1 + 1.2²))."""
    truth = stats.norm.cdf(-5 / np.hypot(1, 1.2))
    samples = stats.norm.cdf(np.random.default_rng(0).normal(-5, 1.2, (400, cases)))
    moments = [Moments(1).add(sample[:, None]) for sample in samples]

    def covered(estimates):
        return np.mean([found.low <= truth <= found.high for found in estimates])

    assert covered(each.chance(0) for each in moments) >= 0.95
    assert covered(each.mean(0) for each in moments) < 0.9


def test_a_difference_has_newcombes_interval():
    found = difference(rate(56, 70), rate(48, 80))
    one, two = (stats.binomtest(*n).proportion_ci(method="wilson") for n in [(56, 70), (48, 80)])
    below = 1.96 * np.sqrt(one.low * (1 - one.low) / 70 + two.high * (1 - two.high) / 80)
    above = 1.96 * np.sqrt(one.high * (1 - one.high) / 70 + two.low * (1 - two.low) / 80)
    assert (found.low, found.high) == pytest.approx((0.2 - below, 0.2 + above), abs=1e-4)
