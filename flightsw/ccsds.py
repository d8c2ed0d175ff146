"""CCSDS Space Packets (133.0-B-2): how any packet of the table is laid out on the wire."""

import struct
from binascii import crc_hqx
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from flightsw.binding import ffi

# The primary header's three words, then our secondary header: the session and the step.
HEADER = struct.Struct(">HHHIQ")
PRIMARY_BYTES = 6
CRC_BYTES = 2
MAX_BYTES = PRIMARY_BYTES + (1 << 16)
COUNTS = 1 << 14  # the sequence count wraps here

_TELECOMMAND, _SECONDARY_HEADER, _UNSEGMENTED = 0x1000, 0x0800, 0xC000
_CRC_START = 0xFFFF  # CRC-16-CCITT, the one that CCSDS links use
_C_CODES = {"double": "d", "float": "f", "int32_t": "i"}


class Rejection(Exception):
    """A packet that is not acted on: one of `packets.VERDICTS`, and the reason in words."""

    def __init__(self, verdict: str, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


class Field(NamedTuple):
    name: str
    code: str  # as in the `struct` module
    meaning: str = ""
    labels: tuple[str, ...] = ()  # of an enumeration's values


class Kind:
    """One row of the packet table. A `tail` fills whatever room the fixed fields leave."""

    def __init__(
        self,
        name: str,
        apid: int,
        meaning: str,
        fields: Iterable[Field] = (),
        *,
        uplink: bool,
        tail: Field | None = None,
    ) -> None:
        self.name, self.apid, self.meaning = name, apid, meaning
        self.fields, self.uplink, self.tail = tuple(fields), uplink, tail
        self.identity = _TELECOMMAND * uplink | _SECONDARY_HEADER | apid
        self.layout = struct.Struct(HEADER.format + "".join(field.code for field in self.fields))
        self.size = self.layout.size + CRC_BYTES

    def encode(
        self, count: int, session: int, step: int, values: Sequence[Any], tail: bytes = b""
    ) -> bytes:
        sequence = _UNSEGMENTED | count % COUNTS
        length = self.size + len(tail) - PRIMARY_BYTES - 1
        body = self.layout.pack(self.identity, sequence, length, session, step, *values) + tail
        return body + crc_hqx(body, _CRC_START).to_bytes(CRC_BYTES)


# Kind, session, step, the fixed fields' values, tail. A plain tuple: two are made on every pass.
Packet = tuple[Kind, int, int, tuple[Any, ...], bytes]


def decode(data: bytes, kinds: dict[int, Kind]) -> Packet:
    """The packet in `data`, which must be one of `kinds`, keyed by their identities."""
    size = len(data)
    if size < HEADER.size + CRC_BYTES:
        raise Rejection("bad_length", f"{size} bytes; expected {HEADER.size + CRC_BYTES} or more")
    if crc_hqx(data, _CRC_START):
        raise Rejection("bad_crc", "the CRC does not match")
    kind = kinds.get(data[0] << 8 | data[1])
    if kind is None:
        raise Rejection("unknown_packet", f"no packet that comes this way starts {data[:2].hex()}")
    if size < kind.size or (size > kind.size and kind.tail is None):
        raise Rejection("bad_length", f"{kind.name} of {size} bytes; expected {kind.size}")
    values = kind.layout.unpack_from(data)
    if (stated := values[2] + PRIMARY_BYTES + 1) != size:
        raise Rejection("bad_length", f"{size} bytes; the header says {stated}")
    if values[1] < _UNSEGMENTED:
        raise Rejection("unknown_packet", "a segment; expected a whole packet")
    return kind, values[3], values[4], values[5:], data[kind.layout.size : -CRC_BYTES]


def _members(ctype: Any, start: int = 0) -> Iterator[tuple[str, str, int]]:
    """The name, code and offset of each number in a C struct, and in the structs inside it."""
    for name, member in ctype.fields:
        if member.type.kind == "struct":
            yield from _members(member.type, start + member.offset)
        elif member.type.kind != "pointer":
            yield name, _C_CODES[member.type.cname], start + member.offset


def fields_of(ctype: str, **labels: tuple[str, ...]) -> list[Field]:
    """A C struct's members as fields, so that no packet can drift from the header."""
    members = _members(ffi.typeof(ctype))
    return [Field(name, code, labels=labels.get(name, ())) for name, code, _ in members]


def memory_layout(ctype: str) -> struct.Struct:
    """Moves the values of `fields_of(ctype)` into and out of the struct's own memory."""
    layout = "="
    for _, code, offset in _members(ffi.typeof(ctype)):
        layout += "x" * (offset - struct.calcsize(layout)) + code
    return struct.Struct(layout)
