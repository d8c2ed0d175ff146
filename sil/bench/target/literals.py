"""Write Python values as C initialisers, with enough digits to reproduce each number exactly."""

import math
from typing import Any

import numpy as np

from flightsw.binding import ffi
from flightsw.network import c_type
from flightsw.onnx_file import Array

_ROW = 12  # numbers on each line of an array


def plain(data: Any) -> Any:
    """A C struct as nested dicts and lists, without its pointers."""
    if not isinstance(data, ffi.CData):
        return data
    ctype = ffi.typeof(data)
    if ctype.kind == "array" and ctype.item.cname == "float":
        return [_single(item) for item in data]
    if ctype.kind == "array":
        return [plain(item) for item in data]
    fields = (name for name, field in ctype.fields if field.type.kind != "pointer")
    return {name: plain(getattr(data, name)) for name in fields}


class Source:
    """A C file of constants. Each numpy array in a value becomes a static array of its own."""

    def __init__(self, summary: str, header: str) -> None:
        heading = f"/* {summary} Written by `aerobrake export`. */"
        self._parts = [f'{heading}\n#include <math.h>\n\n#include "{header}"']
        self._arrays: dict[tuple[str, bytes], str] = {}

    def define(self, declaration: str, value: Any) -> None:
        initialiser = self._initialiser(value, 0)
        self._parts.append(f"{declaration} = {initialiser};")

    def text(self) -> str:
        return "\n\n".join(self._parts) + "\n"

    def _initialiser(self, value: Any, depth: int) -> str:
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, dict):
            items = [
                f".{key} = {self._initialiser(item, depth + 1)}" for key, item in value.items()
            ]
        elif isinstance(value, list):
            items = [self._initialiser(item, depth + 1) for item in value]
        else:
            return value if isinstance(value, str) else _number(value)  # a string is C source
        if depth > 0 and not (isinstance(value, list) and isinstance(value[0], dict)):
            return f"{{{', '.join(items)}}}"
        indent = "    " * depth
        return "{\n" + "".join(f"{indent}    {item},\n" for item in items) + indent + "}"

    def _array(self, array: Array) -> str:
        """Return the name of a static array with these contents. Equal arrays are defined once."""
        key = array.dtype.name, array.tobytes()
        if key in self._arrays:
            return self._arrays[key]
        name = self._arrays[key] = f"array_{len(self._arrays)}"
        values = array.ravel().tolist()
        numbers = list(map(_single if array.dtype == np.float32 else str, values))
        lines = (", ".join(numbers[at : at + _ROW]) for at in range(0, len(numbers), _ROW))
        shape = " * ".join(map(str, array.shape))
        body = "".join(f"    {line},\n" for line in lines)
        self._parts.append(f"static const {c_type(array)} {name}[{shape}] = {{\n{body}}};")
        return name


def _number(value: float) -> str:
    if isinstance(value, np.float32):
        return _single(value)
    if math.isfinite(value):
        return repr(value)
    return "NAN" if math.isnan(value) else "-" * bool(value < 0) + "INFINITY"


def _single(value: float) -> str:
    return f"{value:.8e}f" if math.isfinite(value) else _number(float(value))
