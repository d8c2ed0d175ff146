"""The conversions by buffer, against pyarrow's own."""

import numpy as np
import pyarrow as pa
import pytest

from sil.bench.results.arrays import to_arrow, to_numpy

COLUMNS = [
    np.arange(22.0)[::2],
    np.arange(11, dtype=np.int32),
    np.arange(11, dtype=np.uint8),
    np.arange(11) % 3 == 0,
    np.array(["", "ΔV", "walk_in", "a\0b"], object),
]


@pytest.mark.parametrize("column", [*COLUMNS, *(column[:0] for column in COLUMNS)])
def test_a_column_converts_as_pyarrow_converts_it(column):
    theirs = pa.array(column, pa.string() if column.dtype == object else None)
    assert to_arrow(column).equals(theirs)
    back = to_numpy(theirs[3:])
    assert (back.dtype, back.tolist()) == (column.dtype, column[3:].tolist())
