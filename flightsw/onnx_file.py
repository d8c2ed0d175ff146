"""A minimal reader of ONNX's protobuf, so that the flight software needs no onnx package.

Field numbers are those of onnx.proto."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_DTYPES = {1: "<f4", 2: "u1", 3: "i1", 6: "<i4"}  # by TensorProto.DataType

# {message type: {field number: child type}}, walked to find tensors stored outside the file.
_CHILDREN = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}

Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class OnnxFile:
    graph: memoryview
    operators: tuple[str, ...]
    tensors: dict[str, Array]  # the initializers that are stored raw, as views of the file
    properties: dict[str, str]
    has_outside_data: bool


def parse(data: bytes) -> OnnxFile:
    """Raises ValueError if `data` is not an ONNX model."""
    try:
        model = _fields(memoryview(data))
        graph = _fields(model[7][0])
        tensors = [_fields(tensor) for tensor in graph[5]]
        return OnnxFile(
            graph=model[7][0],
            operators=tuple(_text(_fields(node)[4]) for node in graph[1]),
            tensors={_text(t[8]): _array(t) for t in tensors if t[9] and t[2][0] in _DTYPES},
            properties={_text(entry[1]): _text(entry[2]) for entry in map(_fields, model[14])},
            has_outside_data=any(t[13] or any(t[14]) for t in _tensors("model", model)),
        )
    except (IndexError, KeyError, TypeError, RecursionError) as error:
        raise ValueError("malformed protobuf") from error


def _tensors(message: str, fields: dict[int, list[Any]]) -> Iterator[dict[int, list[Any]]]:
    if message == "tensor":
        yield fields
        return
    for number, child in _CHILDREN[message].items():
        for value in fields[number]:
            yield from _tensors(child, _fields(value))


def _array(tensor: dict[int, list[Any]]) -> Array:
    return np.frombuffer(tensor[9][0], _DTYPES[tensor[2][0]]).reshape(_integers(tensor[1]))


def _integers(values: list[Any]) -> Any:
    """A repeated integer field, which a writer may or may not have packed."""
    if all(isinstance(value, int) for value in values):
        return values
    integers, at = [], 0
    while at < len(values[0]):
        integer, at = _varint(values[0], at)
        integers.append(integer)
    return integers


def _text(values: list[Any]) -> str:
    return str(values[0], "utf-8") if values else ""


def _fields(message: memoryview) -> dict[int, list[Any]]:
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        number, wire_type = divmod(key, 8)
        if wire_type == 0:
            value, at = _varint(message, at)
            fields[number].append(value)
            continue
        size, at = _varint(message, at) if wire_type == 2 else (_FIXED_BYTES[wire_type], at)
        if at + size > len(message):
            raise ValueError("cut short")
        fields[number].append(message[at : at + size])
        at += size
    return fields


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        byte = message[at + place]
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, at + place + 1
    raise ValueError("malformed protobuf")
