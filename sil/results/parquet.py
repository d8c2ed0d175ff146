"""Columns to Parquet and back. Words are strings in the file, and objects in an array."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from flightsw.errors import InputError
from sil.results.columns import Columns
from sil.results.upgrades import upgrades_for

_STAMP = b"aerobrake_part"


def encode(columns: Columns, stamp: str = "") -> bytes:
    return as_bytes(as_table(columns).replace_schema_metadata({_STAMP: stamp}))


def as_table(columns: Columns) -> pa.Table:
    return pa.table(
        {
            name: pa.array(column, pa.string() if column.dtype == object else None)
            for name, column in columns.items()
        }
    )


def as_bytes(table: pa.Table) -> bytes:
    repetitive = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=repetitive, write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(path: Path, wanted: Sequence[str] | None, stamp: str = "") -> Columns:
    """A file in a table's folder, with today's columns whichever release wrote it.

    It must bear the `stamp` that it was encoded with."""
    try:
        with pa.OSFile(str(path)) as source:
            metadata = pq.read_metadata(source)
            if (metadata.metadata or {}).get(_STAMP, b"") != stamp.encode():
                raise damaged(path, "it is another part, or another run's")
            words = [
                column.name for column in metadata.schema if column.physical_type == "BYTE_ARRAY"
            ]
            file = pq.ParquetFile(
                source, metadata=metadata, read_dictionary=words, page_checksum_verification=True
            )
            upgrades = upgrades_for(path.parent.stem, metadata.schema.names)
            table = file.read(None if upgrades else wanted, use_threads=False)
        columns = {name: _array(table[name]) for name in table.column_names}
        for upgrade in upgrades:
            columns |= upgrade(columns)
        return {name: columns[name] for name in wanted or columns}
    except (OSError, KeyError, pa.ArrowException) as error:
        raise damaged(path, str(error)) from None


def damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path}: expected a table as aerobrake wrote it ({why}); "
        "delete this file, and --resume flies its cases again"
    )


def _array(column: Any) -> NDArray[Any]:
    if not pa.types.is_dictionary(column.type):
        return np.asarray(column)
    words = column.combine_chunks()  # one Python string for each word, not for each row
    return np.take(np.array(words.dictionary.to_pylist(), object), np.asarray(words.indices))
