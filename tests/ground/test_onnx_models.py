import numpy as np
import onnx
import pytest

from flightsw.binding import lib
from flightsw.model import Model
from ground.models.writing import write_surrogate
from tests.random_networks import ACTIONS_MPS, MEAN, SCALE, forward, random_layers, random_policy

INPUTS, OUTPUTS = lib.AB_SURROGATE_INPUTS, lib.AB_SURROGATE_OUTPUTS


def shape(value):
    return [size.dim_value for size in value.type.tensor_type.shape.dim]


def write(path, layers, error=0.0):
    rows = np.random.default_rng(0).normal(MEAN, SCALE, (30, INPUTS))
    shift, stretch = np.arange(OUTPUTS), np.linspace(0.1, 3, OUTPUTS)
    expected = forward(layers, "tanh", rows) * stretch + shift
    normalisation = np.full(INPUTS, MEAN), np.full(INPUTS, SCALE)
    write_surrogate(
        path,
        layers,
        *normalisation,
        "tanh",
        shift,
        stretch,
        ACTIONS_MPS,
        {},
        rows,
        expected + error,
    )
    return rows, expected


def test_a_policy_is_in_the_form_that_embedded_tools_take(tmp_path):
    model = onnx.load_from_string(random_policy(tmp_path / "policy.onnx")[0])
    (source,), (result,) = model.graph.input, model.graph.output
    assert (model.ir_version, model.opset_import[0].version) == (7, 13)
    assert (source.name, shape(source)) == ("features", [1, 7])
    assert (result.name, shape(result)) == ("logits", [1, 13])
    assert {node.op_type for node in model.graph.node} == {"Sub", "Mul", "Gemm", "Tanh"}


def test_a_surrogate_takes_one_row_per_action_and_has_no_denormal(tmp_path):
    layers = random_layers([INPUTS, 32, OUTPUTS])
    layers[0][0][0, 0] = 1e-42
    rows, expected = write(tmp_path / "surrogate.onnx", layers)
    model = onnx.load(tmp_path / "surrogate.onnx")
    assert shape(model.graph.input[0]) == [13, INPUTS]
    assert onnx.numpy_helper.to_array(model.graph.initializer[2])[0, 0] == 0
    assert Model(model.SerializeToString()).evaluate(rows) == pytest.approx(expected, abs=1e-4)


def test_a_file_that_differs_from_the_trained_network_is_not_kept(tmp_path):
    with pytest.raises(ValueError, match="does not reproduce"):
        write(tmp_path / "surrogate.onnx", random_layers([INPUTS, 32, OUTPUTS]), error=0.01)
    assert not any(tmp_path.iterdir())
