"""Convert between NumPy and Arrow arrays by their buffers, in Arrow's columnar format.

pyarrow's own conversions import pandas if it is installed, which costs each process 0.3 s."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_NUMPY_TYPES = {
    pa.from_numpy_dtype(kind): kind
    for kind in (np.int32, np.int64, np.float32, np.float64, np.bool_)
}


def to_arrow(column: NDArray[Any]) -> pa.Array:
    """Convert a column. One of objects must hold strings."""
    if type(column) is not np.ndarray or column.dtype.kind not in "biufO":  # masked, or of dates
        return pa.array(column)
    if column.dtype == object:
        words = list(map(str.encode, column.tolist()))
        offsets = np.cumsum([0, *map(len, words)], dtype=np.int32)
        kind, buffers = pa.string(), [offsets, b"".join(words)]
    else:
        data = np.packbits(column, bitorder="little") if column.dtype == bool else column
        kind, buffers = pa.from_numpy_dtype(column.dtype), [np.ascontiguousarray(data)]
    return pa.Array.from_buffers(kind, len(column), [None, *map(pa.py_buffer, buffers)])


def to_numpy(array: pa.Array) -> NDArray[Any]:
    kind = _NUMPY_TYPES.get(array.type)
    if kind is None or array.null_count:
        return np.asarray(array)
    data, rows = array.buffers()[1] or b"", slice(array.offset, array.offset + len(array))
    if kind is np.bool_:
        return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")[rows].view(kind)
    return np.frombuffer(data, kind, rows.stop)[rows]
