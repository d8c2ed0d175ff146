import subprocess
import sys
import weakref

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flightsw.errors import InputError
from flightsw.model import BACKENDS, MAX_MODEL_BYTES, Model, parse_model, read_model
from tests.random_networks import random_policy


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return random_policy(tmp_path_factory.mktemp("model") / "policy.onnx", (4, 16, 13))


@pytest.mark.parametrize("backend", BACKENDS)
def test_run_turns_the_input_buffer_into_the_output_buffer(policy, backend):
    data, rows, expected = policy
    model = Model(data, backend)
    run, inputs, outputs = model.run, model.inputs, model.outputs
    weights = weakref.ref(model._weights[2])
    del model
    assert weights() is not None  # `run` alone keeps them alive
    inputs[:] = rows[5]
    run()
    assert outputs[0] == pytest.approx(expected[5], abs=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_self_test_catches_any_flipped_bit_of_the_weights_that_run(policy, backend):
    data, rows, _ = policy
    model = Model(data, backend)
    clean, mattered = model.evaluate(rows[:3]), 0
    bits = range(0, 32 * (4 + 4 + 4 * 16 + 16 + 16 * 13 + 13), 7)
    for bit in bits:
        model.flip_bit(bit)
        assert not model.self_test()
        mattered += not np.array_equal(model.evaluate(rows[:3]), clean)
        model.flip_bit(bit)
    assert model.self_test()
    assert mattered > len(bits) / 2


@given(st.data())
def test_a_damaged_file_is_refused_or_flies_unchanged(policy, draws):
    data, rows, expected = policy
    damaged = bytearray(data)
    damaged[draws.draw(st.integers(0, len(data) - 1))] ^= draws.draw(st.integers(1, 255))
    size = draws.draw(st.just(len(data)) | st.integers(0, len(data)))
    try:
        model = Model(bytes(damaged[:size]), draws.draw(st.sampled_from(BACKENDS)))
    except InputError as error:
        assert str(error).startswith("policy.onnx: ")
    else:
        assert model.evaluate(rows[:3]) == pytest.approx(expected[:3], abs=1e-5)


def test_a_missing_or_oversized_file_is_named(tmp_path):
    path = tmp_path / "policy.onnx"
    with pytest.raises(InputError, match=r"policy\.onnx: no such file"):
        read_model(path)
    with path.open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="33,554,433 bytes; expected at most 33,554,432"):
        read_model(path)


@pytest.mark.parametrize(
    ("properties", "message"),
    [({}, "`aerobrake import` adds that"), ({"aerobrake_format": "4"}, "is '4'; expected")],
)
def test_a_file_of_another_format_is_refused(policy, properties, message):
    model = onnx.load_from_string(policy[0])
    onnx.helper.set_model_props(model, properties)
    with pytest.raises(InputError, match=message):
        Model(model.SerializeToString())


@pytest.mark.parametrize("nested", [False, True])
def test_a_file_that_points_to_outside_data_is_refused(policy, nested):
    model = onnx.load_from_string(policy[0])
    tensor = model.graph.initializer[2]
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    if nested:
        constant = onnx.helper.make_node("Constant", [], ["c"], value=tensor)
        branch = onnx.helper.make_graph([constant], "branch", [], [])
        del model.graph.initializer[2]
        model.graph.node.append(onnx.helper.make_node("If", ["x"], ["y"], then_branch=branch))
    with pytest.raises(InputError, match="stored outside it"):
        parse_model(model.SerializeToString(), "policy.onnx")


def test_the_native_back_end_needs_neither_onnx_nor_onnxruntime(tmp_path):
    random_policy(tmp_path / "policy.onnx")
    script = (
        "import sys; from flightsw.model import Model; "
        "Model(open(sys.argv[1], 'rb').read(), 'native'); "
        "assert not {'onnx', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "policy.onnx"], check=True)
