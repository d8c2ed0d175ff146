"""elementary.h against libm, to the accuracies that it states."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

NATIVE = Path(__file__).parents[2] / "native"
COUNT = 200_000
CALLS = {
    "wrap": "ab_wrap(a[i])",
    "cos": "ab_cos_sin(a[i]).cos",
    "sin": "ab_cos_sin(a[i]).sin",
    "atan2": "ab_atan2(a[i], b[i])",
    "exp": "ab_exp(a[i])",
    "min": "ab_min(a[i], b[i])",
    "max": "ab_max(a[i], b[i])",
}


@pytest.fixture(scope="module", params=["-ffp-contract=off", "-ffp-contract=fast -march=native"])
def call(request, tmp_path_factory):
    """Built as the hand-off builds it, and with the fused multiply-adds of the host's kernels."""
    library = tmp_path_factory.mktemp("elementary") / "elementary.so"
    source = '#include "orbit/elementary.h"\n' + "".join(
        f"void each_{name}(int n, double *a, double *b, double *out) "
        f"{{ for (int i = 0; i < n; i++) out[i] = {expression}; }}\n"
        for name, expression in CALLS.items()
    )
    options = ["-std=c11", "-O2", "-shared", "-fPIC", f"-I{NATIVE}", *request.param.split()]
    subprocess.run(["cc", *options, "-xc", "-", "-o", library], input=source, text=True, check=True)
    loaded = ctypes.CDLL(library)

    def call(name, a, b=0.0):
        a, b, out = (np.array(each, float, ndmin=1) for each in np.broadcast_arrays(a, b, 0))
        loaded[f"each_{name}"](len(a), a.ctypes, b.ctypes, out.ctypes)
        return out

    return call


def spread(most, seed=0):
    return np.random.default_rng(seed).uniform(-most, most, COUNT)


@pytest.mark.parametrize(("name", "stated"), [("cos", 1e-14), ("sin", 2e-15)])
def test_cos_and_sin(call, name, stated):
    angles = np.append(spread(np.pi), np.arange(-4, 5) * np.pi / 4)
    assert np.abs(call(name, angles) - getattr(np, name)(angles)).max() <= stated
    turns = spread(1e4)  # wrapping adds the rounding of the angle itself
    error = np.abs(call(name, turns) - getattr(np, name)(turns))
    assert (error <= stated + 2 * np.spacing(np.abs(turns))).all()


def test_wrap_takes_off_whole_turns(call):
    angles = spread(1e4)
    assert call("wrap", angles) == pytest.approx(np.angle(np.exp(1j * angles)), abs=4e-12)


def test_atan2(call):
    angles, lengths = spread(np.pi), 10 ** spread(100, seed=1)
    angles[:17] = np.arange(-8, 9) * np.pi / 8  # the boundaries of the argument reduction
    y, x = lengths * np.sin(angles), lengths * np.cos(angles)
    assert np.abs(call("atan2", y, x) - np.arctan2(y, x)).max() <= 1e-15
    axes = call("atan2", [0, 0, 1, 0, -1], [0, 1, 0, -1, 0])
    assert axes.tolist() == [0, 0, np.pi / 2, np.pi, -np.pi / 2]


def test_exp(call):
    powers = np.append(spread(200), (np.arange(-288, 288) + 0.5) * np.log(2))  # the worst cases
    assert np.abs(call("exp", powers) / np.exp(powers) - 1).max() <= 3e-10
    held = call("exp", [-np.inf, -1e3, 1e3, np.inf]) / np.exp([-200, -200, 200, 200])
    assert held == pytest.approx(1, rel=3e-10)


def test_min_and_max_ignore_a_nan_first_argument(call):
    assert call("min", [1, 3, np.nan], 2).tolist() == [1, 2, 2]
    assert call("max", [1, 3, np.nan], 2).tolist() == [2, 3, 2]
