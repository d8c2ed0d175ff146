"""Columns to Parquet and back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from flightsw.errors import InputError
from sil.results.columns import Columns


def encode(columns: Columns) -> bytes:
    table = pa.table(
        {
            name: pa.array(column, pa.string() if column.dtype == object else None)
            for name, column in columns.items()
        }
    )
    repetitive = [name for name, column in columns.items() if column.dtype.kind != "f"]
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=repetitive, write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(path: Path, wanted: Sequence[str] | None) -> Columns:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(wanted, use_threads=False)
        return {name: _array(table[name]) for name in wanted or table.column_names}
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(
            f"{path}: expected a table as `run` wrote it ({error}); "
            "delete this file, and `run --resume` flies its cases again"
        ) from None


def _array(column: Any) -> NDArray[Any]:
    if column.type != pa.string():
        return np.asarray(column)
    words = column.combine_chunks().dictionary_encode()  # one Python string a word, not one a row
    return np.take(np.array(words.dictionary.to_pylist(), object), np.asarray(words.indices))
