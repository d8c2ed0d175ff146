"""A quick codec for the two packets of a step, which are nearly all of a steered campaign's.

It gives the same bytes as `ccsds`. It says nothing about a packet that it cannot read: the caller
hands that one to `ccsds.decode`."""

from binascii import crc_hqx
from collections.abc import Callable
from struct import Struct
from typing import Any

from flightsw import packets
from flightsw.ccsds import COUNTS, CRC_BYTES, CRC_START, PRIMARY_BYTES, UNSEGMENTED, Kind


def _codec(kind: Kind) -> tuple[Callable[..., bytes], Callable[[bytes], tuple[Any, ...] | None]]:
    identity, size, length = kind.identity, kind.size, kind.size - PRIMARY_BYTES - 1
    pack, unpack = kind.layout.pack, Struct(f"{kind.layout.format}{CRC_BYTES}x").unpack

    def write(count: int, *values: Any) -> bytes:
        """`values` are the secondary header's fields, then the packet's own."""
        body = pack(identity, UNSEGMENTED | count % COUNTS, length, *values)
        return body + crc_hqx(body, CRC_START).to_bytes(CRC_BYTES)

    def read(data: bytes) -> tuple[Any, ...] | None:
        """Return those values, or None unless `data` is a sound packet of this kind."""
        if len(data) != size or crc_hqx(data, CRC_START):
            return None
        values = unpack(data)
        sound = values[0] == identity and values[1] >= UNSEGMENTED and values[2] == length
        return values[3:] if sound else None

    return write, read


write_sample, read_sample = _codec(packets.SAMPLE)
write_command, read_command = _codec(packets.PANEL_COMMAND)
