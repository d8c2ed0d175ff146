import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from flightsw.errors import InputError
from flightsw.model import Model
from ground.models.importing.policy import import_policy
from tests.flying import fly, setup_of
from tests.random_networks import ACTIONS_MPS, MEAN, SCALE, forward, random_layers

FEATURES = ["log_distance", "log_heat_ratio", "log_drop"]
LAYERS = random_layers([3, 20, 13])
ROWS = np.random.default_rng(0).normal(MEAN, SCALE, (40, 3)).astype(np.float32)
EXPECTED = forward(LAYERS, "tanh", ROWS)
node = helper.make_node

NORMALISE = [node("Sub", ["x", "mean"], ["centred"]), node("Div", ["centred", "scale"], ["z"])]
HIDDEN = [node("Gemm", ["z", "w0", "b0"], ["sum"], transB=1), node("Tanh", ["sum"], ["h"])]
LAST = [node("Gemm", ["h", "w1", "b1"], ["y"], transB=1)]
PLAIN = NORMALISE + HIDDEN + LAST
MATMULS = [
    *NORMALISE,
    node("Transpose", ["w0"], ["t0"]),
    node("MatMul", ["z", "t0"], ["p0"]),
    node("Add", ["b0", "p0"], ["sum"]),
    node("Tanh", ["sum"], ["h"]),
    node("Transpose", ["w1"], ["t1"]),
    node("MatMul", ["h", "t1"], ["p1"]),
    node("Add", ["p1", "b1"], ["y"]),
]
SOFT_SIGN = [*NORMALISE, HIDDEN[0], node("Softsign", ["sum"], ["h"]), *LAST]


def written(tmp_path, nodes, shape=("batch", 3), outputs=("y",), opset=20, dtype=np.float32):
    (w0, b0), (w1, b1) = LAYERS
    values = {"mean": MEAN, "scale": SCALE, "w0": w0, "b0": b0, "w1": w1, "b1": b1}
    values |= {"low": -1, "high": 1}
    tensors = [numpy_helper.from_array(np.array(v, dtype), name) for name, v in values.items()]
    source = helper.make_tensor_value_info("x", tensors[0].data_type, shape)
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "theirs", [source], results, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    onnx.save(model, tmp_path / "theirs.onnx")
    return tmp_path / "theirs.onnx"


def imported(path, features=FEATURES, actions=ACTIONS_MPS):
    return import_policy(path, features, actions, ROWS[:, : len(features)])


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": PLAIN},
        {"nodes": PLAIN, "shape": (32, 3), "opset": 11},
        {"nodes": MATMULS, "shape": (3,)},
        {"nodes": MATMULS, "dtype": np.float64},
        {"nodes": [*PLAIN, node("Softmax", ["y"], ["p"])], "outputs": ["p"]},
        {"nodes": [*PLAIN, node("ReduceMax", ["h"], ["value"])], "outputs": ["value", "y"]},
    ],
)
def test_dense_layers_however_spelt_become_our_own_form(tmp_path, options):
    policy = imported(written(tmp_path, **options))
    assert onnx.load_from_string(policy.data).opset_import[0].version == 13
    assert Model(policy.data, "native").evaluate(ROWS) == pytest.approx(EXPECTED, abs=1e-5)


def test_clipped_inputs_stay_clipped(tmp_path):
    clip = [node("Div", ["centred", "scale"], ["n"]), node("Clip", ["n", "low", "high"], ["z"])]
    policy = imported(written(tmp_path, NORMALISE[:1] + clip + HIDDEN + LAST))
    expected = forward(LAYERS, "tanh", np.clip(ROWS, MEAN - SCALE, MEAN + SCALE))
    assert Model(policy.data, "native").evaluate(ROWS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"shape": (8, 3)}, {"opset": 9}])
def test_any_other_graph_flies_on_onnxruntime_and_names_what_the_c_lacks(tmp_path, options):
    policy = imported(written(tmp_path, SOFT_SIGN, **options))
    (w0, b0), (w1, b1) = LAYERS
    sums = (ROWS - MEAN) / SCALE @ w0.T + b0
    assert policy.evaluate(ROWS) == pytest.approx(sums / (1 + abs(sums)) @ w1.T + b1, abs=1e-5)
    policy.flip_bit(1000)
    assert not policy.self_test()
    with pytest.raises(InputError, match="the C cannot run it: it uses Softsign"):
        Model(policy.data, "native")


def test_a_skip_connection_is_not_taken_for_a_chain(tmp_path):
    skip = [HIDDEN[0], node("Tanh", ["sum"], ["t"]), node("Add", ["t", "sum"], ["h"])]
    assert "two branches" in imported(written(tmp_path, NORMALISE + skip + LAST)).metadata.obstacle


def test_wrong_inputs_are_refused_with_what_was_found_and_expected(tmp_path):
    with pytest.raises(
        InputError, match=r"'x' tensor\(float\) \['batch', 3\]; expected .*\[1, 2\]"
    ):
        imported(written(tmp_path, PLAIN), FEATURES[:2])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (node("ArgMax", ["y"], ["out"], axis=1), r"tensor\(int64\).*expected .*\[1, 13\]"),
        (node("Identity", ["h"], ["out"]), r"20\]; expected .*\[1, 13\]"),
        (node("Log", ["y"], ["out"]), "NaN"),
        (node("RandomNormalLike", ["y"], ["out"]), "random"),
        (node("Unheard", ["y"], ["out"]), "onnxruntime cannot load it.*Unheard"),
    ],
)
def test_wrong_outputs_are_refused(tmp_path, last, message):
    with pytest.raises(InputError, match=f"theirs.onnx: .*{message}"):
        imported(written(tmp_path, [*PLAIN, last], outputs=["out"]))


def test_the_command_makes_a_folder_that_flies_and_overwrites_nothing(tmp_path, aerobrake):
    command = "import", written(tmp_path, PLAIN), "--out", tmp_path / "model", "--features"
    misspelt = aerobrake(*command, "log_distance,heat,log_drop")
    assert (misspelt.returncode, "no feature 'heat'" in misspelt.stderr) == (2, True)
    assert not (tmp_path / "model").exists()
    assert aerobrake(*command, ", ".join(FEATURES)).returncode == 0
    (result,) = fly(setup_of(guidance=str(tmp_path / "model")))
    assert result.score["passes"] > result.score["fallback_passes"]
    assert aerobrake(*command, ",".join(FEATURES)).returncode == 2
