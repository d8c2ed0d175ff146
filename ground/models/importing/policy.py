"""Give a foreign policy our interface, our metadata and check vectors."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from flightsw.errors import InputError
from flightsw.metadata import Metadata
from flightsw.model import Model, open_session, parse_model, read_model, tolerance
from flightsw.onnx_file import Array
from ground.models.importing.chain import NotDense, dense_network
from ground.models.writing import TENSOR_NAMES, dense_file, serialise, with_checks

_REAL = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_SAFE_IR_VERSION = 10  # writers stamp their newest, which onnxruntime may not know yet


def import_policy(path: Path, features: list[str], actions_mps: list[float], rows: Array) -> Model:
    """`rows` are those features as met in flight. A chain of dense layers is rewritten in our own
    form, which the C runs too; any other graph is kept, for onnxruntime alone."""
    data = read_model(path)
    model = _load(data, path)
    session = open_session(model.SerializeToString(), str(path))
    source = _source(session, features, path)
    result, scores = _scores(session, source, rows, len(actions_mps), path)
    recipe = {
        "imported_from": path.name,
        "sha256": hashlib.sha256(data).hexdigest(),
        "producer": f"{model.producer_name} {model.producer_version}".strip(),
    }
    metadata = Metadata("policy", actions_mps, recipe, features)
    _pin(model, source, result, len(features))
    try:
        data = _rewritten(model, metadata, rows, scores)
    except NotDense as obstacle:
        metadata = with_checks(replace(metadata, obstacle=str(obstacle)), rows, scores)
        data = serialise(_adapted(model, source, metadata), metadata)
    return Model(data, name=str(path))


def _load(data: bytes, path: Path) -> onnx.ModelProto:
    parse_model(data, str(path))
    try:
        model = onnx.load_model_from_string(data)
    except Exception as error:  # protobuf's own error
        raise InputError(f"{path}: damaged, or not an ONNX model ({error})") from error
    model.ir_version = min(model.ir_version, _SAFE_IR_VERSION)
    _strip_notes(model)
    return model


def _strip_notes(message: Any) -> None:
    """Exporters note each node's stack trace, which holds the paths of the machine they ran on."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(part)


def _described(values: list[Any]) -> str:
    return ", ".join(f"{value.name!r} {value.type} {value.shape}" for value in values) or "none"


def _shape(source: Any, width: int) -> list[int]:
    """With the batch, where it is left open, at 1."""
    *batch, last = source.shape or (None, None)
    return [size if isinstance(size, int) else 1 for size in batch] + [
        last if isinstance(last, int) else width
    ]


def _source(session: Any, features: list[str], path: Path) -> Any:
    inputs, count = session.get_inputs(), len(features)
    if len(inputs) != 1 or inputs[0].type not in _REAL or _shape(inputs[0], count)[-1] != count:
        raise InputError(
            f"{path}: its inputs are {_described(inputs)}; expected one, of floats, shaped "
            f"[1, {count}] for the {count} names in --features"
        )
    return inputs[0]


def _scores(session: Any, source: Any, rows: Array, actions: int, path: Path) -> tuple[str, Array]:
    """The output that scores the actions, and what it makes of each row."""
    shape = _shape(source, rows.shape[1])

    def run(row: Array) -> Any:
        feed = np.broadcast_to(row, shape).astype(_REAL[source.type])
        try:
            return session.run(None, {source.name: feed})
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(f"{path}: it fails on inputs shaped {shape}: {error}") from error

    outputs = session.get_outputs()
    fitting = [
        at
        for at, (output, value) in enumerate(zip(outputs, run(rows[0]), strict=True))
        if output.type in _REAL and value.shape[-1:] == (actions,)
        if value.size == np.prod(shape[:-1]) * actions
    ]
    if len(fitting) != 1:
        raise InputError(
            f"{path}: its outputs are {_described(outputs)}; expected one of floats, shaped "
            f"[1, {actions}]: a score for each of the {actions} actions, not the action chosen"
        )
    scores, again = (
        np.array([run(row)[fitting[0]].ravel()[:actions] for row in rows], np.float32)
        for _ in range(2)
    )
    if not np.isfinite(scores).all():
        raise InputError(f"{path}: it gives NaN or infinity in flight; expected finite scores")
    if not np.array_equal(scores, again):
        raise InputError(f"{path}: it gives random scores; expected the same for the same inputs")
    return outputs[fitting[0]].name, scores


def _pin(model: onnx.ModelProto, source: Any, result: str, width: int) -> None:
    """Leave `model` with one input, of a fixed shape, and one output."""
    graph = model.graph
    (kept,) = (value for value in graph.input if value.name == source.name)
    pinned = helper.make_tensor_value_info(
        source.name, kept.type.tensor_type.elem_type, _shape(source, width)
    )
    outputs = [value for value in graph.output if value.name == result]
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.append(pinned)
    graph.output.extend(outputs)
    model.ir_version = max(model.ir_version, 4)  # before that, weights had to be inputs too


def _rewritten(model: onnx.ModelProto, metadata: Metadata, rows: Array, scores: Array) -> bytes:
    network = dense_network(model, rows.shape[1])
    logits = network.evaluate(rows)
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_softmax = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    if logits.shape != scores.shape or not any(
        np.abs(candidate - scores).max() <= tolerance(logits, "float")
        for candidate in (logits, log_softmax, np.exp(log_softmax))
    ):
        raise NotDense("its layers give other scores when they are run as a plain float chain")
    return dense_file(network, with_checks(metadata, rows, logits))


def _adapted(model: onnx.ModelProto, source: Any, metadata: Metadata) -> onnx.ModelProto:
    """`model` between a float `features` and a float `logits`, of one row each."""
    model = onnx.compose.add_prefix(model, "imported/", rename_functions=False)
    graph, (features, logits) = model.graph, TENSOR_NAMES["policy"]
    inner, width = graph.input[0], metadata.input_shape[1]
    constants = {
        "flat": [width],
        "batch": _shape(source, width),
        "rows": [-1, metadata.output_shape[1]],
        "first": [0],
    }
    nodes = [
        helper.make_node("Cast", [features], ["cast"], to=inner.type.tensor_type.elem_type),
        helper.make_node("Reshape", ["cast", "flat"], ["row"]),
        helper.make_node("Expand", ["row", "batch"], [inner.name]),
        *graph.node,
        helper.make_node("Reshape", [graph.output[0].name, "rows"], ["table"]),
        helper.make_node("Gather", ["table", "first"], ["scores"]),
        helper.make_node("Cast", ["scores"], [logits], to=TensorProto.FLOAT),
    ]
    del graph.node[:], graph.input[:], graph.output[:]
    graph.node.extend(nodes)
    graph.initializer.extend(
        numpy_helper.from_array(np.array(value, np.int64), name)
        for name, value in constants.items()
    )
    graph.input.append(helper.make_tensor_value_info(features, TensorProto.FLOAT, (1, width)))
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, metadata.output_shape)
    graph.output.append(output)
    return model
