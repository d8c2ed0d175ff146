"""Load another tool's ONNX graph, inspect its tensors, and prune it to one output."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper, helper, numpy_helper

from flightsw.errors import InputError, shortened
from flightsw.model import MAX_MODEL_BYTES, open_session, parse_model
from flightsw.onnx_file import Array
from ground.models.writing import flushed

HOW_TO_EXPORT = "docs/hand-off.md shows how to export the scores alone"
_REAL = ("tensor(float)", "tensor(double)", "tensor(float16)")
_SAFE_IR_VERSION = 10  # exporters write their newest version, which onnxruntime may not know
_SIDECARS = ("data", ".bin", ".weights")


def load(data: bytes, path: Path) -> onnx.ModelProto:
    """Return the model with its external weights loaded, and no annotations or denormals."""
    try:
        model = onnx.load_model_from_string(data)
    except Exception as error:  # protobuf's own error
        raise InputError(f"{path}: damaged, or not an ONNX model ({error})") from error
    _load_external_weights(model, path)
    parse_model(model.SerializeToString(), str(path))
    # At least 4: earlier IR versions require every weight to be a graph input, which `cut` undoes.
    model.ir_version = min(max(model.ir_version, 4), _SAFE_IR_VERSION)
    _tidy(model)
    _bypass_zip_maps(model.graph)
    return model


def _bypass_zip_maps(graph: onnx.GraphProto) -> None:
    """Bypass scikit-learn's ZipMap nodes, because onnxruntime cannot make a map of doubles."""
    for node in graph.node:
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", node.input, node.output))
            for output in graph.output:
                if output.name in node.output:
                    output.ClearField("type")


def _load_external_weights(model: onnx.ModelProto, path: Path) -> None:
    """Load weights only from a file beside the model, so that it cannot pull in arbitrary files."""
    room = MAX_MODEL_BYTES
    for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
        place = {entry.key: entry.value for entry in tensor.external_data}
        name = place.get("location", "")
        sidecar = path.parent / name
        is_ours = sidecar.name == name and (name.startswith(path.stem) or name.endswith(_SIDECARS))
        if not is_ours or sidecar.is_symlink() or not sidecar.is_file():
            raise InputError(
                f"{path}: its weights are in {name[:80]!r}; expected that to be a plain file "
                f"beside it, with a name such as {path.name}.data"
            )
        try:
            room -= int(place.get("length") or sidecar.stat().st_size)
            if room < 0 or sidecar.stat().st_size > MAX_MODEL_BYTES:
                raise ValueError(f"expected at most {MAX_MODEL_BYTES:,} bytes of weights")
            external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
        except Exception as error:  # onnx's checker has errors of its own
            raise InputError(f"{sidecar}: {error}") from error
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]


def _tidy(message: Any) -> None:
    """Flush denormals, and strip annotations, whose stack traces reveal the exporter's paths."""
    if isinstance(message, TensorProto) and message.data_type == TensorProto.FLOAT:
        try:
            weights = flushed(numpy_helper.to_array(message))
        except ValueError as error:
            raise InputError(f"the weights {message.name!r} are damaged: {error}") from error
        message.CopyFrom(numpy_helper.from_array(weights, message.name))
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                _tidy(part)


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def cut(model: onnx.ModelProto, result: str) -> onnx.ModelProto:
    """Return a copy whose only output is the tensor `result`, with the unneeded nodes removed."""
    needed, nodes, graph = {result}, [], model.graph
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(_reads(node))
            nodes.append(node)
    weights = [tensor for tensor in graph.initializer if tensor.name in needed]
    needed -= {tensor.name for tensor in weights}
    inputs = [value for value in graph.input if value.name in needed]
    output = helper.make_empty_tensor_value_info(result)
    part = onnx.ModelProto()
    part.CopyFrom(model)
    part.graph.CopyFrom(helper.make_graph(nodes[::-1], graph.name, inputs, [output], weights))
    return part


def described(values: list[Any]) -> str:
    listed = ", ".join(f"{value.name!r} {value.type} {value.shape}" for value in values)
    return shortened(listed or "none", 200)


def shape_of(source: Any, width: int) -> list[int]:
    """Return an input's shape, with dynamic dimensions set to 1, or to `width` for the last."""
    *batch, last = source.shape or (None, None)
    return [size if isinstance(size, int) else 1 for size in batch] + [
        last if isinstance(last, int) else width
    ]


class Probe:
    """Runs a graph and exposes every intermediate tensor. Inputs other than features are zero."""

    def __init__(self, model: onnx.ModelProto, width: int, path: Path) -> None:
        self._path = path
        own = open_session(model.SerializeToString(), str(path))
        self.inputs, self.outputs = own.get_inputs(), own.get_outputs()
        fitting = [i for i in self.inputs if i.type in _REAL and shape_of(i, width)[-1] == width]
        if not fitting:
            raise InputError(
                f"{path}: its inputs are {described(self.inputs)}; expected one of floats, shaped "
                f"[1, {width}] for the {width} names in --features"
            )
        self.source = max(fitting, key=lambda value: value.shape[-1:] == [width])
        self.shape = shape_of(self.source, width)
        elements = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
        self._feed = {
            value.name: np.zeros(
                self.shape if value is self.source else shape_of(value, 1)[: len(value.shape)],
                helper.tensor_dtype_to_np_dtype(elements[value.name] or TensorProto.FLOAT),
            )
            for value in self.inputs
        }
        opened = onnx.ModelProto()
        opened.CopyFrom(model)
        self._names = [name for node in model.graph.node for name in node.output if name]
        del opened.graph.output[:]
        opened.graph.output.extend(map(helper.make_empty_tensor_value_info, self._names))
        self._session = open_session(opened.SerializeToString(), str(path))

    def tensors(self, rows: Array, count: int) -> dict[str, Array]:
        """Return the tensors that have `count` floats for each row, in the order of the graph."""
        names = [
            name
            for name, value in zip(self._names, self._run(rows[0], self._names), strict=True)
            if isinstance(value, np.ndarray) and value.dtype.kind == "f"
            if value.shape[-1:] == (count,) and value.size == np.prod(self.shape[:-1]) * count
        ]
        found = [[value.ravel()[:count] for value in self._run(row, names)] for row in rows]
        return {name: np.float32([row[at] for row in found]) for at, name in enumerate(names)}  # type: ignore[misc, arg-type]

    def _run(self, row: Array, names: list[str]) -> list[Any]:
        self._feed[self.source.name][...] = row
        try:
            return list(self._session.run(names, self._feed)) if names else []
        except Exception as error:  # onnxruntime's errors share no other base
            reason = shortened(str(error), 250)
            raise InputError(
                f"{self._path}: it fails on inputs shaped {self.shape}: {reason}"
            ) from error
