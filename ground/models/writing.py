"""Write networks as the simple ONNX that embedded importers accept: one file, opset 13 and static
shapes. Normalisation is inside the graph, so callers pass and receive raw values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from flightsw.binding import lib
from flightsw.metadata import Metadata
from flightsw.model import BACKENDS, Model, tolerance
from flightsw.network import NO_CLIP, Layer, Network
from flightsw.onnx_file import Array
from ground.folders import write_inside

OPSET = 13
IR_VERSION = 7
CHECK_ROWS = 13
TENSOR_NAMES = {"policy": ("features", "logits"), "surrogate": ("inputs", "outputs")}

Weights = Sequence[tuple[Array, Array]]  # each layer's weights [out, in] and biases [out]


def write_policy(
    path: Path,
    layers: Weights,
    mean: Array,
    scale: Array,
    activation: str,
    features: Sequence[str],
    actions_mps: Sequence[float],
    envelope: Mapping[str, Sequence[float]],
    recipe: dict[str, Any],
    check_inputs: Array,
    expected: Array,
    aims: Sequence[float] = (),
    last_shares: Sequence[float] = (),
) -> None:
    """Write a policy whose first layer takes (features - mean) / scale. The saved file must
    reproduce `expected`, the trainer's own outputs for `check_inputs`."""
    ranges = {feature: [float(low), float(high)] for feature, (low, high) in envelope.items()}
    burns = [] if aims else list(actions_mps)
    metadata = Metadata(
        "policy",
        burns,
        recipe,
        list(features),
        ranges,
        aims=list(aims),
        last_shares=list(last_shares),
    )
    _write(path, dense_network(layers, mean, scale, activation), metadata, check_inputs, expected)


def write_surrogate(
    path: Path,
    layers: Weights,
    mean: Array,
    scale: Array,
    activation: str,
    output_mean: Array,
    output_scale: Array,
    actions_mps: Sequence[float],
    recipe: dict[str, Any],
    check_inputs: Array,
    expected: Array,
) -> None:
    """Like `write_policy`, but output = last layer × `output_scale` + `output_mean`."""
    *hidden, (weights, biases) = layers
    last = weights * np.asarray(output_scale)[:, None], biases * output_scale + output_mean
    metadata = Metadata("surrogate", list(actions_mps), recipe)
    network = dense_network([*hidden, last], mean, scale, activation)
    _write(path, network, metadata, check_inputs, expected)


def with_checks(metadata: Metadata, inputs: Array, outputs: Array) -> Metadata:
    """Return `metadata` with up to CHECK_ROWS evenly spaced rows as its self-test vectors."""
    rows = np.unique(np.linspace(0, len(inputs) - 1, CHECK_ROWS).astype(int))
    inputs, outputs = (np.asarray(array, np.float32)[rows] for array in (inputs, outputs))
    return replace(metadata, check_inputs=inputs.tolist(), check_outputs=outputs.tolist())


def serialise(model: onnx.ModelProto, metadata: Metadata) -> bytes:
    helper.set_model_props(model, metadata.properties(model.graph.SerializeToString()))
    return bytes(model.SerializeToString())


def dense_file(network: Network, metadata: Metadata) -> bytes:
    """Return the network as an ONNX file, with the tensor names that `Network.read` expects."""
    source, result = TENSOR_NAMES[metadata.kind]
    graph = _Graph()
    value = graph.node("Sub", source, graph.tensor("mean", network.mean))
    value = graph.node("Mul", value, graph.tensor("gain", network.gain))
    if network.clip < NO_CLIP:
        low, high = np.float32(-network.clip), np.float32(network.clip)
        bounds = graph.tensor("clip_low", low), graph.tensor("clip_high", high)
        value = graph.node("Clip", value, *bounds)
    for k, layer in enumerate(network.layers):
        value = graph.layer(value, layer, k)
    graph.nodes[-1].output[0] = result
    inputs = [helper.make_tensor_value_info(source, onnx.TensorProto.FLOAT, metadata.input_shape)]
    outputs = [helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, metadata.output_shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, metadata.kind, inputs, outputs, graph.tensors),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="aerobrake",
    )
    onnx.checker.check_model(model, full_check=True)
    return serialise(model, metadata)


def surrogate_file(network: Network, metadata: Metadata) -> bytes:
    """Like `dense_file`. A surrogate of format 1 or 2 gains corrections of 0 for steered panels."""
    widths = lib.AB_SURROGATE_INPUTS, lib.AB_SURROGATE_OUTPUTS
    inputs, outputs = (
        [row + [0.0] * (width - len(row)) for row in rows]
        for rows, width in zip((metadata.check_inputs, metadata.check_outputs), widths, strict=True)
    )
    metadata = replace(metadata, check_inputs=inputs, check_outputs=outputs)
    return dense_file(network.widened(*widths), metadata)


def flushed(array: Array) -> Array:
    """Convert to float32 and flush denormals to zero, since many processors are slow on them."""
    single = np.asarray(array, np.float32)
    return np.where(np.abs(single) < np.finfo(np.float32).tiny, np.float32(0), single)


def dense_network(layers: Weights, mean: Array, scale: Array, activation: str) -> Network:
    activations = [activation] * (len(layers) - 1) + ["none"]
    dense = (
        Layer(flushed(weights).T, flushed(biases), after)
        for (weights, biases), after in zip(layers, activations, strict=True)
    )
    network = Network(flushed(mean), flushed(1 / np.asarray(scale)), tuple(dense))
    if not network.fits_kernel:
        raise ValueError(f"layers of {network.widths} are more than the C kernel takes")
    return network


def _write(
    path: Path, network: Network, metadata: Metadata, inputs: Array, expected: Array
) -> None:
    data = dense_file(network, with_checks(metadata, inputs, expected))
    for backend in BACKENDS:
        found = Model(data, backend, str(path)).evaluate(inputs)
        if not (np.abs(found - expected) <= tolerance(expected, "float")).all():
            raise ValueError(f"{path}: on {backend} it differs from the trained network")
    write_inside(path.parent, path.name, data)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []
        self._numbers = count()

    def tensor(self, name: str, value: Any) -> str:
        self.tensors.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator.lower()}_{next(self._numbers)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def layer(self, value: str, layer: Layer, k: int) -> str:
        weights = self.tensor(f"weights_{k}", layer.weights)
        biases = layer.biases
        if layer.weight_steps is not None:
            step = np.float32(layer.input_step)
            byte = self.tensor(f"input_step_{k}", step), self.tensor(f"input_zero_{k}", np.int8(0))
            value = self.node("DequantizeLinear", self.node("QuantizeLinear", value, *byte), *byte)
            steps = self.tensor(f"weight_steps_{k}", layer.weight_steps)
            zeros = self.tensor(f"weights_{k}_zero", np.zeros(len(biases), np.int8))
            weights = self.node("DequantizeLinear", weights, steps, zeros, axis=1)
            biases = biases.astype(np.float32) * (layer.weight_steps * step)  # stored as floats
        value = self.node("Gemm", value, weights, self.tensor(f"biases_{k}", biases))
        return value if layer.activation == "none" else self.node(layer.activation.title(), value)
