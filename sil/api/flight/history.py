"""A saved flight: every request since its start. The flight software is deterministic, so making
them again rebuilds its state. That works on a target too, which has no packet for a checkpoint."""

import json
import struct
import zlib
from hashlib import sha256
from typing import NamedTuple

from flightsw import packets
from flightsw.ccsds import Kind
from flightsw.errors import InputError
from flightsw.guidance import OnboardGuidance
from flightsw.uploaded_files import models_of
from sil import __version__
from sil.api.flight.sensors import Values
from sil.bench.target.tables import config_table

FORMAT = 1
MAX_BYTES = 1 << 29  # when unpacked: over 30,000 passes, each with the longest record
_KINDS = {
    kind.name: kind for kind in (packets.START, packets.SENSORS, packets.COMMAND, packets.SAMPLE)
}


class Call(NamedTuple):
    kind: Kind
    values: Values
    record: bytes = b""
    burn_mps: float = 0.0  # the burn that was returned


def identity_of(onboard: OnboardGuidance) -> str:
    """Return a hash of the configuration and the models."""
    files = config_table(onboard), *(model.data for model in models_of(onboard))
    return sha256(b"".join(files)).hexdigest()


def encode(software: str, calls: list[Call]) -> bytes:
    """`software` is from `identity_of`."""
    rows = [(call.kind.name, call.values, call.record.hex(), call.burn_mps) for call in calls]
    saved = {"format": FORMAT, "version": __version__, "software": software, "calls": rows}
    return zlib.compress(json.dumps(saved, default=float).encode(), 1)


def decode(software: str, data: bytes) -> list[Call]:
    try:
        unpacker = zlib.decompressobj()
        saved = json.loads(unpacker.decompress(data, MAX_BYTES))
        ours = (saved["format"], saved["version"]) == (FORMAT, __version__)
        calls = [_call(*row) for row in saved["calls"]] if ours else []
        if not unpacker.eof or (ours and calls[0].kind is not packets.START):
            raise ValueError("incomplete")
        same = saved["software"] == software
    except (
        zlib.error,
        struct.error,
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        RecursionError,
    ):
        raise InputError("the saved flight is damaged; expected bytes from `save`") from None
    if not ours:
        raise InputError(
            f"it was saved by version {saved['version']!s:.20}; expected {__version__}"
        )
    if not same:
        raise InputError("it was saved with another scenario, guidance or guard; expected the same")
    return calls


def _call(name: str, values: Values, counts: str, burn_mps: float) -> Call:
    kind, record = _KINDS[name], bytes.fromhex(counts)
    kind.encode(0, 0, 0, values)  # raises unless each value fits its field
    if not packets.is_whole_record(values if kind is packets.SENSORS else (0, 0), record):
        raise ValueError("the record's length")
    return Call(kind, tuple(values), record, float(burn_mps))
