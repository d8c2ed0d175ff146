"""Give another tool's policy aerobrake's interface, metadata and self-test vectors."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from flightsw.errors import InputError
from flightsw.metadata import Metadata
from flightsw.model import Model, read_model, tolerance
from flightsw.onnx_file import Array
from ground.models.importing.chain import NotDense, dense_network
from ground.models.importing.graph import HOW_TO_EXPORT, Probe, cut, described, load
from ground.models.writing import TENSOR_NAMES, dense_file, serialise, with_checks

# The operators with which exporters turn scores into an action.
_CHOOSING = ("ArgMax", "Multinomial", "TopK")


def import_policy(path: Path, features: list[str], actions_mps: list[float], rows: Array) -> Model:
    """Import a policy, testing it on the sample features in `rows`. A chain of dense layers is
    rewritten so that the C can run it. Any other graph is kept, and runs only on onnxruntime."""
    data = read_model(path)
    model = load(data, path)
    probe = Probe(model, len(features), path)
    tensors, again = (probe.tensors(rows, len(actions_mps)) for _ in range(2))
    stable = {k: v for k, v in tensors.items() if np.array_equal(v, again[k], equal_nan=True)}
    result = _scores_in(model, probe, tensors, stable, len(actions_mps), path)
    recipe = {
        "imported_from": path.name,
        "sha256": hashlib.sha256(data).hexdigest(),
        "producer": f"{model.producer_name} {model.producer_version}".strip(),
    }
    metadata = Metadata("policy", actions_mps, recipe, features)
    model, obstacle = _pinned(cut(model, result), probe, path), ""
    made = {name for node in model.graph.node for name in node.output}
    # A final softmax or log-softmax keeps the scores' order, so try cutting the graph before it.
    for name in [n for n in reversed(stable) if n in made and _gives(stable[n], stable[result])]:
        try:
            return Model(_rewritten(cut(model, name), metadata, rows, stable[name]), name=str(path))
        except NotDense as error:
            obstacle = str(error)
    metadata = with_checks(replace(metadata, obstacle=obstacle), rows, stable[result])
    return Model(serialise(_adapted(model, probe.shape, metadata), metadata), name=str(path))


def _scores_in(
    model: onnx.ModelProto,
    probe: Probe,
    tensors: dict[str, Array],
    stable: dict[str, Array],
    actions: int,
    path: Path,
) -> str:
    """Name the tensor of action scores: an output, or else one that feeds a `_CHOOSING` node."""
    names: list[str] = [output.name for output in probe.outputs if output.name in tensors]
    if not names:
        outputs = {output.name for output in probe.outputs}
        chosen_from = (
            node.input[0]
            for node in model.graph.node  # scikit-learn's regressors end in a Reshape
            if node.op_type in _CHOOSING
            or (node.op_type == "Reshape" and node.output[0] in outputs)
        )
        for choice in filter(tensors.__contains__, chosen_from):
            before = {name for node in cut(model, choice).graph.node for name in node.output}
            finite = (n for n in stable if n in before and np.isfinite(stable[n]).all())
            names += [n for n in finite if np.ptp(stable[n], axis=0).any()][-1:]
    if not names:
        raise InputError(
            f"{path}: its outputs are {described(probe.outputs)}; expected one of floats, shaped "
            f"[1, {actions}]: a score for each of the {actions} actions. {HOW_TO_EXPORT}"
        )
    if not (names := [name for name in names if name in stable]):
        raise InputError(f"{path}: it gives random scores; expected the same for the same inputs")
    if not np.isfinite(stable[names[0]]).all():
        raise InputError(f"{path}: it gives NaN or infinity in flight; expected finite scores")
    for other in names[1:]:
        if not np.array_equal(stable[other].argmax(axis=1), stable[names[0]].argmax(axis=1)):
            raise InputError(
                f"{path}: both {names[0]!r} and {other!r} could be its scores, and they choose "
                f"differently; expected one. {HOW_TO_EXPORT}"
            )
    return names[0]


def _pinned(model: onnx.ModelProto, probe: Probe, path: Path) -> onnx.ModelProto:
    """Give the input a static shape. Refuse a model whose inputs are not just the features."""
    inputs = model.graph.input
    if others := [value.name for value in inputs if value.name != probe.source.name]:
        raise InputError(
            f"{path}: its scores depend on the input {others[0]!r} too, and flight has no memory "
            f"or mask to give it; expected only {probe.source.name!r}. {HOW_TO_EXPORT}"
        )
    if not inputs:
        raise InputError(f"{path}: its scores do not depend on {probe.source.name!r}")
    element = inputs[0].type.tensor_type.elem_type
    inputs[0].CopyFrom(helper.make_tensor_value_info(probe.source.name, element, probe.shape))
    return model


def _gives(logits: Array, scores: Array) -> bool:
    """Whether `scores` equals `logits`, softmax(`logits`) or ln softmax(`logits`)."""
    with np.errstate(all="ignore"):
        shifted = logits - logits.max(axis=1, keepdims=True)
        log_softmax = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    candidates = logits, log_softmax, np.exp(log_softmax)
    return any(np.abs(each - scores).max() <= tolerance(scores, "float") for each in candidates)


def _rewritten(model: onnx.ModelProto, metadata: Metadata, rows: Array, scores: Array) -> bytes:
    network = dense_network(model, rows.shape[1])
    logits = network.evaluate(rows)
    if logits.shape != scores.shape or not _gives(logits, scores):
        raise NotDense("its layers give other scores when they are run as a plain float chain")
    return dense_file(network, with_checks(metadata, rows, logits))


def _adapted(model: onnx.ModelProto, shape: list[int], metadata: Metadata) -> onnx.ModelProto:
    """Wrap `model` to take one float row named `features`, and give one named `logits`."""
    model = onnx.compose.add_prefix(model, "imported/", rename_functions=False)
    graph, (features, logits) = model.graph, TENSOR_NAMES["policy"]
    inner, width = graph.input[0], metadata.input_shape[1]
    constants = {
        "flat": [width],
        "batch": shape,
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
