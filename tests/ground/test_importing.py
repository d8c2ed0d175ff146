import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

from flightsw.errors import InputError
from flightsw.model import Model
from ground import load_scenario
from ground.models.guidance import model_folder
from ground.models.importing import import_folder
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
LOG_SOFTMAX = [node("ReduceLogSumExp", ["y"], ["t"], axes=[1]), node("Sub", ["y", "t"], ["p"])]
ML = {"domain": "ai.onnx.ml"}
SCIKIT_LEARN = [
    node("Scaler", ["x"], ["z"], offset=[float(MEAN)], scale=[1 / SCALE], **ML),
    *HIDDEN,
    *LAST,
    node("Softmax", ["y"], ["p"]),
    node("ArgMax", ["p"], ["label"], axis=1),
    node("ZipMap", ["p"], ["chances"], classlabels_int64s=range(13), **ML),
]
MAPPED = node("ZipMap", ["y"], ["m"], classlabels_int64s=range(13), **ML)
COLUMN = [node("Constant", [], ["n"], value_ints=[-1, 1]), node("Reshape", ["y", "n"], ["column"])]
SOFT_SIGN = [*NORMALISE, HIDDEN[0], node("Softsign", ["sum"], ["h"]), *LAST]


def written(
    tmp_path, nodes, shape=("batch", 3), outputs=("y",), opset=20, dtype=np.float32, more=()
):
    (w0, b0), (w1, b1) = LAYERS
    values = {"mean": MEAN, "scale": SCALE, "w0": w0, "b0": b0, "w1": w1, "b1": b1}
    values |= {"low": -1, "high": 1}
    tensors = [numpy_helper.from_array(np.array(v, dtype), name) for name, v in values.items()]
    source = helper.make_tensor_value_info("x", tensors[0].data_type, shape)
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    others = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in more]
    graph = helper.make_graph(nodes, "theirs", [*others, source], results, tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(ML["domain"], 1)]
    model = helper.make_model(graph, opset_imports=opsets)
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
        {"nodes": [*PLAIN, node("Softmax", ["y"], ["p"])], "outputs": ["p", "y"]},
        {"nodes": [*PLAIN, node("ArgMax", ["y"], ["a"], axis=1)], "outputs": ["a"]},
        {"nodes": [*PLAIN, *LOG_SOFTMAX], "outputs": ["p"], "opset": 17},
        {"nodes": SCIKIT_LEARN, "outputs": ["label", "chances"], "opset": 17},
        {"nodes": [*PLAIN, MAPPED], "outputs": ["m"], "dtype": np.float64},
        {"nodes": [*PLAIN, *COLUMN], "outputs": ["column"]},
        {
            "nodes": [*PLAIN, node("Neg", ["state"], ["s"])],
            "outputs": ["y", "s"],
            "more": ["state"],
        },
        {"nodes": [*PLAIN, node("ReduceMax", ["h"], ["value"])], "outputs": ["value", "y"]},
    ],
)
def test_dense_layers_in_any_form_are_rewritten_for_the_c_kernel(tmp_path, options):
    policy = imported(written(tmp_path, **options))
    assert onnx.load_from_string(policy.data).opset_import[0].version == 13
    assert Model(policy.data, "native").evaluate(ROWS) == pytest.approx(EXPECTED, abs=1e-5)


def test_clipped_inputs_stay_clipped(tmp_path):
    clip = [node("Div", ["centred", "scale"], ["n"]), node("Clip", ["n", "low", "high"], ["z"])]
    policy = imported(written(tmp_path, NORMALISE[:1] + clip + HIDDEN + LAST))
    expected = forward(LAYERS, "tanh", np.clip(ROWS, MEAN - SCALE, MEAN + SCALE))
    assert Model(policy.data, "native").evaluate(ROWS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"shape": (8, 3)}, {"opset": 9}])
def test_any_other_graph_runs_on_onnxruntime_and_names_what_the_c_lacks(tmp_path, options):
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
        (node("ArgMin", ["y"], ["out"], axis=1), r"tensor\(int64\).*expected .*\[1, 13\]"),
        (node("Identity", ["h"], ["out"]), r"20\]; expected .*\[1, 13\]"),
        (node("Log", ["y"], ["out"]), "NaN"),
        (node("RandomNormalLike", ["y"], ["out"]), "random"),
        (node("Unheard", ["y"], ["out"]), "onnxruntime cannot load it.*Unheard"),
    ],
)
def test_wrong_outputs_are_refused(tmp_path, last, message):
    with pytest.raises(InputError, match=f"theirs.onnx: .*{message}"):
        imported(written(tmp_path, [*PLAIN, last], outputs=["out"]))


def test_ambiguous_scores_and_recurrent_policies_are_refused(tmp_path):
    with pytest.raises(InputError, match="both 'y' and 'n' could be its scores"):
        imported(written(tmp_path, [*PLAIN, node("Neg", ["y"], ["n"])], outputs=["y", "n"]))
    recurrent = [*PLAIN, node("Add", ["y", "state"], ["out"])]
    with pytest.raises(InputError, match=r"depend on the input 'state'.*how to export"):
        imported(written(tmp_path, recurrent, outputs=["out"], more=["state"]))


def test_an_opset_that_is_too_new_is_named_in_a_line(tmp_path):
    with pytest.raises(InputError, match=r"export it with opset \d+ or lower$"):
        imported(written(tmp_path, PLAIN, opset=onnx.defs.onnx_opset_version() + 5))


def with_sidecar(tmp_path, name):
    model = onnx.load(path := written(tmp_path, PLAIN))
    onnx.save(
        model, path, save_as_external_data=True, location="theirs.onnx.data", size_threshold=0
    )
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = name
    path.write_bytes(model.SerializeToString())
    return path


def test_weights_are_read_from_a_sidecar_and_from_no_other_file(tmp_path):
    (folder := tmp_path / "model").mkdir()
    policy = imported(with_sidecar(folder, "theirs.onnx.data"))
    assert policy.evaluate(ROWS) == pytest.approx(EXPECTED, abs=1e-5)
    weights = (folder / "theirs.onnx.data").read_bytes()
    for path in tmp_path / "other.data", folder / "notes.txt":
        path.write_bytes(weights)
    (folder / "link.data").symlink_to(tmp_path / "other.data")
    for name in "../other.data", str(tmp_path / "other.data"), "notes.txt", "link.data", "no.data":
        with pytest.raises(InputError, match="a plain file beside it"):
            imported(with_sidecar(folder, name))


def test_denormal_weights_of_a_kept_graph_become_zero(tmp_path):
    model = onnx.load(path := written(tmp_path, SOFT_SIGN))
    model.graph.initializer[3].CopyFrom(numpy_helper.from_array(np.full(20, 1e-40, "f"), "b0"))
    onnx.save(model, path)
    kept = onnx.load_from_string(imported(path).data).graph.initializer
    assert [numpy_helper.to_array(t).any() for t in kept if t.name.endswith("b0")] == [False]


class Agent(torch.nn.Module):
    """Returns an action, its log-probability and a value, like CleanRL's and SB3's agents."""

    def __init__(self, samples):
        super().__init__()
        self.samples, linear = samples, torch.nn.Linear
        self.actor = torch.nn.Sequential(linear(3, 16), torch.nn.Tanh(), linear(16, 13))
        self.critic = linear(3, 1)

    def forward(self, features):
        chances = torch.distributions.Categorical(logits=self.actor(features), validate_args=False)
        action = chances.sample() if self.samples else chances.probs.argmax(1)
        return action, chances.log_prob(action), self.critic(features)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("samples", [False, True])
def test_an_agent_that_gives_only_its_action_is_imported_from_its_logits(tmp_path, samples):
    agent, rows = Agent(samples), torch.from_numpy(ROWS)
    torch.onnx.export(agent, (rows[:1],), tmp_path / "agent.onnx", dynamo=False)
    policy = Model(imported(tmp_path / "agent.onnx").data, "native")
    assert policy.evaluate(ROWS) == pytest.approx(agent.actor(rows).detach().numpy(), abs=1e-5)


def test_a_policy_that_has_lost_its_normaliser_is_pointed_out(tmp_path):
    scenario = load_scenario("reference")
    shipped = model_folder("reference") / "policy.onnx"
    features, model = Model(shipped.read_bytes()).metadata.features, onnx.load(shipped)
    assert import_folder(shipped, features, scenario, tmp_path) == []
    (mean,) = (tensor for tensor in model.graph.initializer if tensor.name == "mean")
    mean.raw_data = bytes(len(mean.raw_data))
    onnx.save(model, tmp_path / "bare.onnx")
    (remark,) = import_folder(tmp_path / "bare.onnx", features, scenario, tmp_path)
    assert "is its normaliser in the file?" in remark


def test_the_command_makes_a_folder_that_flies_and_overwrites_nothing(tmp_path, aerobrake):
    command = "import", written(tmp_path, PLAIN), "--out", tmp_path / "model", "--features"
    misspelt = aerobrake(*command, "log_distance,heat,log_drop")
    assert (misspelt.returncode, "no feature 'heat'" in misspelt.stderr) == (2, True)
    assert not (tmp_path / "model").exists()
    assert aerobrake(*command, ", ".join(FEATURES)).returncode == 0
    (result,) = fly(setup_of(guidance=str(tmp_path / "model")))
    assert result.score["passes"] > result.score["fallback_passes"]
    assert aerobrake(*command, ",".join(FEATURES)).returncode == 2
