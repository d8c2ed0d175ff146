"""The C network runner, against NumPy and onnxruntime."""

import numpy as np
import pytest

from flightsw.binding import lib
from flightsw.model import Model
from flightsw.network import Layer, Network, run_rows
from ground.models.quantise import int8_policy
from tests.random_networks import random_policy

SHAPES = [
    ((7, 64, 64, 13), "tanh"),
    ((16, 32, 32, 10), "tanh"),
    ((5, 200, 1024, 13), "relu"),
    ((1, 3), "relu"),
    ((9, 33, 17, 48, 1), "tanh"),
]


def on_every_isa(model, rows):
    results = []
    for isa in range(lib.ab_isa_best() + 1):
        model.network.isa = isa
        results.append(run_rows(model.network, rows))
    return results


@pytest.mark.parametrize(("widths", "activation"), SHAPES)
def test_float_layers_match_numpy_and_every_isa_gives_the_same_bits(tmp_path, widths, activation):
    data, rows, expected = random_policy(tmp_path / "policy.onnx", widths, activation)
    first, *others = on_every_isa(Model(data, "native"), rows)
    assert first == pytest.approx(expected, abs=1e-5)
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(("widths", "activation"), SHAPES)
def test_int8_layers_match_onnxruntime_and_stay_near_float(tmp_path, widths, activation):
    data, rows, expected = random_policy(tmp_path / "policy.onnx", widths, activation)
    int8 = int8_policy(Model(data), rows)
    first, *others = on_every_isa(Model(int8, "native"), rows)
    assert np.median(np.abs(first - Model(int8).evaluate(rows))) < 1e-6
    assert np.abs(first - expected).max() < 0.06 * np.abs(expected).max()
    assert all(np.array_equal(first, other) for other in others)


def one_unit(activation):
    one = np.ones(1, np.float32)
    return Network(0 * one, one, (Layer(one[None], 0 * one, activation),))


def test_tanh_is_good_to_single_precision_everywhere():
    x = np.concatenate([np.linspace(-12, 12, 100_001), [-np.inf, np.inf, 1e30]]).astype(np.float32)
    assert np.abs(one_unit("tanh").evaluate(x)[:, 0] - np.tanh(x.astype(float))).max() < 4e-7


@pytest.mark.parametrize("activation", ["tanh", "relu", "none"])
def test_nan_reaches_the_output_where_the_guard_sees_it(activation):
    assert np.isnan(one_unit(activation).evaluate(np.array([np.nan]))).all()
