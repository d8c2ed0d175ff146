"""Convert columns to and from Parquet. String columns are object arrays in memory."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from flightsw.errors import InputError
from sil.bench.results.arrays import to_arrow, to_numpy
from sil.bench.results.columns import Columns
from sil.bench.results.stretches import Coded, Stretches, Telemetry
from sil.bench.results.upgrades import upgrades_for

_STAMP = b"aerobrake_part"
_ALL = range(256)  # column indices, to have pyarrow dictionary-encode every string column it reads


def encode(columns: Columns, stamp: str = "") -> bytes:
    return as_bytes(as_table(columns).replace_schema_metadata({_STAMP: stamp}))


def as_table(columns: Columns) -> pa.Table:
    return pa.table({name: to_arrow(column) for name, column in columns.items()})


def as_bytes(table: pa.Table) -> bytes:
    repetitive = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=repetitive, write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(path: Path, wanted: Sequence[str] | None, stamp: str = "") -> Columns:
    """Read one file of a table, adding any columns that an earlier release did not write.
    Reject the file unless its metadata holds `stamp`, the identifier from `Run.stamp`."""
    with _opened(path, stamp) as file:
        upgrades = upgrades_for(path.parent.stem, file.schema.names)
        columns = _arrays(file.read(None if upgrades else wanted, use_threads=False))
        for upgrade in upgrades:
            columns |= upgrade(columns)
        return {name: columns[name] for name in wanted or columns}


def decode_passes(path: Path, wanted: Collection[str], stamp: str) -> tuple[Columns, Stretches]:
    """Return the `wanted` numeric columns that a `passes` file has, and its telemetry.

    Telemetry is read as integer codes: making a Python string for each row would be slow."""
    with _opened(path, stamp) as file:
        words = Telemetry._fields
        numbers = {"case", "pass", *wanted}.intersection(file.schema.names).difference(words)
        table = file.read([*numbers, *words], use_threads=False)
        columns = _arrays(table.drop_columns(list(words)))
        return columns, Stretches.of_codes(columns, {name: _coded(table[name]) for name in words})


@contextmanager
def _opened(path: Path, stamp: str) -> Iterator[pq.ParquetFile]:
    try:
        with pa.memory_map(str(path)) as source:
            file = pq.ParquetFile(source, read_dictionary=_ALL, page_checksum_verification=True)
            if (file.metadata.metadata or {}).get(_STAMP, b"") != stamp.encode():
                raise damaged(path, "it is another part, or another run's")
            yield file
    except (OSError, KeyError, pa.ArrowException) as error:
        raise damaged(path, str(error)) from None


def damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path}: expected a table as aerobrake wrote it ({why}); "
        "delete this file, and --resume flies its cases again"
    )


def _arrays(table: pa.Table) -> Columns:
    return dict(zip(table.column_names, map(_array, table.columns), strict=True))


def _array(column: Any) -> NDArray[Any]:
    if not pa.types.is_dictionary(column.type):
        return to_numpy(_whole(column))
    codes, words = _coded(column)  # one Python string per distinct value, not per row
    return np.take(np.array(words, object), codes)


def _coded(column: Any) -> Coded:
    whole = _whole(column)
    return to_numpy(whole.indices), whole.dictionary.to_pylist()


def _whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 0:  # `combine_chunks` would import pandas
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
