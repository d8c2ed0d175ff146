"""The wire format of the link's packets: CCSDS Space Packets (133.0-B-2)."""

import struct
from binascii import crc_hqx
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from flightsw.binding import members

# The primary header's three words, then our secondary header: session ID and step (request number).
# In the downlink, a time code comes first in the secondary header, as 133.0-B-2 requires.
HEADER, TIMED_HEADER = struct.Struct(">HHHIQ"), struct.Struct(">HHH6sIQ")
PRIMARY_BYTES = 6
CRC_BYTES = 2
MAX_BYTES = PRIMARY_BYTES + (1 << 16)
FEWEST_BYTES = 512  # each end must accept packets of up to this size; shorter packets are valid
COUNTS = 1 << 14  # the sequence count wraps here

_TELECOMMAND, _SECONDARY_HEADER, UNSEGMENTED = 0x1000, 0x0800, 0xC000
CRC_START = 0xFFFF  # CRC-16-CCITT, the one that CCSDS links use

# CCSDS 301.0-B-4's unsegmented time code counts TAI from 1958. This is J2000 on that count.
J2000_S = 15_340.5 * 86_400 - 32.184
TICKS_A_SECOND = 1 << 16
NO_TIME = bytes(6)


def time_code(time_s: float) -> bytes:
    """Encode seconds since J2000 as that code (4 bytes + 2 of fraction); zeros if out of range."""
    ticks = (time_s + J2000_S) * TICKS_A_SECOND
    return int(ticks).to_bytes(6) if 0 <= ticks < 2**48 else NO_TIME


class Rejection(Exception):
    """A packet is refused. `verdict` is one of `packets.VERDICTS`, and the message says why."""

    def __init__(self, verdict: str, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


class Field(NamedTuple):
    name: str
    code: str  # as in the `struct` module
    meaning: str = ""
    labels: tuple[str, ...] = ()  # the names of an enumeration's values


class Kind:
    """One packet type. If `carries` names a C struct, `fields` begins with that struct's members.

    `tail` is a field of variable length that follows the fixed fields."""

    def __init__(
        self,
        name: str,
        apid: int,
        meaning: str,
        fields: Iterable[Field] = (),
        *,
        uplink: bool,
        tail: Field | None = None,
        carries: str = "",
    ) -> None:
        self.name, self.apid, self.meaning = name, apid, meaning
        self.fields, self.uplink, self.tail = tuple(fields), uplink, tail
        self.carries = carries
        self.identity = _TELECOMMAND * uplink | _SECONDARY_HEADER | apid
        header = HEADER if uplink else TIMED_HEADER
        self.layout = struct.Struct(header.format + "".join(field.code for field in self.fields))
        self.size = self.layout.size + CRC_BYTES

    def encode(
        self,
        count: int,
        session: int,
        step: int,
        values: Sequence[Any],
        tail: bytes = b"",
        time: bytes = NO_TIME,
    ) -> bytes:
        sequence = UNSEGMENTED | count % COUNTS
        length = self.size + len(tail) - PRIMARY_BYTES - 1
        secondary = (session, step) if self.uplink else (time, session, step)
        body = self.layout.pack(self.identity, sequence, length, *secondary, *values) + tail
        return body + crc_hqx(body, CRC_START).to_bytes(CRC_BYTES)


# (kind, session, step, values of the fixed fields, tail). It is a plain tuple for speed.
Packet = tuple[Kind, int, int, tuple[Any, ...], bytes]


def decode(data: bytes, kinds: dict[int, Kind]) -> Packet:
    """Decode a packet, or raise `Rejection`. `kinds` maps a packet's first word to its type."""
    size = len(data)
    if size < HEADER.size + CRC_BYTES:
        raise Rejection("bad_length", f"{size} bytes; expected {HEADER.size + CRC_BYTES} or more")
    if crc_hqx(data, CRC_START):
        raise Rejection("bad_crc", "the CRC does not match")
    kind = kinds.get(data[0] << 8 | data[1])
    if kind is None:
        raise Rejection("unknown_packet", f"no packet in this direction starts {data[:2].hex()}")
    if size < kind.size or (size > kind.size and kind.tail is None):
        raise Rejection("bad_length", f"{kind.name} of {size} bytes; expected {kind.size}")
    values = kind.layout.unpack_from(data)
    if (stated := values[2] + PRIMARY_BYTES + 1) != size:
        raise Rejection("bad_length", f"{size} bytes; the header says {stated}")
    if values[1] < UNSEGMENTED:
        raise Rejection("unknown_packet", "a segment; expected a whole packet")
    at = 3 if kind.uplink else 4
    return kind, values[at], values[at + 1], values[at + 2 :], data[kind.layout.size : -CRC_BYTES]


def fields_of(ctype: str, **labels: tuple[str, ...]) -> list[Field]:
    """Return a C struct's members as packet fields, so that the two cannot disagree."""
    named = [(member.path.rpartition(".")[2], member.code) for member in members(ctype)]
    return [Field(name, code, labels=labels.get(name, ())) for name, code in named]


def memory_layout(ctype: str) -> struct.Struct:
    """Return the format that packs the values of `fields_of(ctype)` into the struct's memory."""
    layout = "="
    for _, code, offset, _ in members(ctype):
        layout += "x" * (offset - struct.calcsize(layout)) + code
    return struct.Struct(layout)
