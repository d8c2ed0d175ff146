"""Recognise a chain of dense layers in an ONNX graph that uses only the `_KNOWN` operators."""

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from flightsw.binding import lib
from flightsw.model import open_session
from flightsw.network import NO_CLIP, Layer, Network
from flightsw.onnx_file import Array
from ground.models.writing import flushed

_SHAPING = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_AFFINE = {"Add", "Div", "Mul", "Sub"}
_KNOWN = _SHAPING | _AFFINE | {"Clip", "Gemm", "MatMul", "Relu", "Scaler", "Tanh"}


class NotDense(Exception):
    """The graph is not a chain of dense layers that the C can run. The message says why."""


def dense_network(model: onnx.ModelProto, inputs: int) -> Network:
    """Convert a single-input, single-output graph. The caller must test the result against it."""
    graph = _constants_folded(model).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = graph.node
    if unknown := sorted({node.op_type for node in nodes} - _KNOWN):
        raise NotDense(f"it uses {', '.join(unknown)}; the C has only Gemm, Relu and Tanh layers")
    chain = _Chain(np.ones(inputs), np.zeros(inputs))
    for node in nodes:
        operands = [constants.get(name) for name in node.input if name]
        if sum(operand is None for operand in operands) != 1:
            raise NotDense(f"its {node.op_type} joins two branches; the C runs a single chain")
        try:
            chain.add(node, operands)
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise NotDense(f"its {node.op_type} is not part of a plain dense layer") from error
    network = chain.finish()
    if not network.fits_kernel:
        raise NotDense(
            f"its layers are {network.widths[1:]} wide; the C takes at most "
            f"{lib.AB_MAX_LAYERS} of {lib.AB_MAX_WIDTH}"
        )
    return network


def _constants_folded(model: onnx.ModelProto) -> onnx.ModelProto:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        open_session(model.SerializeToString(), "the policy", options)
        return onnx.load(options.optimized_model_filepath)


@dataclass
class _Chain:
    """The layers read so far. The current tensor = scale × (last layer's output) + shift."""

    scale: Array
    shift: Array
    normalisation: tuple[Array, Array] | None = None
    clip: float = NO_CLIP
    layers: list[Layer] = field(default_factory=list)

    def add(self, node: onnx.NodeProto, operands: list[Any]) -> None:
        options = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        if node.op_type in _AFFINE:
            self._affine(node.op_type, *operands)
        elif node.op_type == "Scaler":  # scikit-learn's: (x - offset) × scale
            self._affine("Sub", None, options.get("offset", 0))
            self._affine("Mul", None, options.get("scale", 1))
        elif node.op_type in ("Gemm", "MatMul"):
            weights = operands[1].T if options.get("transB") else operands[1]
            biases = options.get("beta", 1) * np.ravel(operands[2]) if operands[2:] else 0
            self._dense(options.get("alpha", 1) * weights, biases)
        elif node.op_type in ("Relu", "Tanh"):
            self._close_layer(node.op_type.lower())
        elif node.op_type == "Clip":
            if self.normalisation or operands[1] != -operands[2]:
                raise ValueError("only the inputs are clipped, and evenly")
            self._normalise()
            self.clip = float(operands[2])

    def finish(self) -> Network:
        if self.normalisation is None or not self.layers:
            raise NotDense("it has no dense layer")
        if self.layers[-1].activation == "none":
            self._close_layer("none")
        layers = (
            replace(layer, weights=flushed(layer.weights), biases=flushed(layer.biases))
            for layer in self.layers
        )
        mean, gain = map(flushed, self.normalisation)
        return Network(mean, gain, tuple(layers), self.clip)

    def _affine(self, operator: str, left: Any, right: Any) -> None:
        constant = np.ravel(right if left is None else left)
        if operator in ("Mul", "Div"):
            factor = constant if operator == "Mul" else 1 / np.ravel(right)
            self.scale, self.shift = self.scale * factor, self.shift * factor
        elif operator == "Add" or left is None:
            self.shift = self.shift + (constant if operator == "Add" else -constant)
        else:
            self.scale, self.shift = -self.scale, constant - self.shift

    def _normalise(self) -> None:
        with np.errstate(all="ignore"):  # a zero scale gives NaN, which the caller rejects
            self.normalisation = -self.shift / self.scale, self.scale
        self._restart(len(self.scale))

    def _dense(self, weights: Array, biases: Any) -> None:
        if self.normalisation is None:
            self._normalise()
        layer = Layer(self.scale[:, None] * weights, self.shift @ weights + biases, "none")
        self.layers.append(layer)
        self._restart(len(layer.biases))

    def _close_layer(self, activation: str) -> None:
        last = self.layers.pop()
        if last.activation != "none":
            raise ValueError("one activation follows another")
        biases = last.biases * self.scale + self.shift
        self.layers.append(Layer(last.weights * self.scale, biases, activation))
        self._restart(len(biases))

    def _restart(self, width: int) -> None:
        self.scale, self.shift = np.ones(width), np.zeros(width)
