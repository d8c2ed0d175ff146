"""Builds the binary images of native/flight/image.h: checkpoints and tables."""

import struct
from typing import Any
from zlib import crc32

from flightsw.binding import ffi, lib, members

CONFIG, STATE = "ab_flight_config", "ab_flight_state"


def layout_id(ctype: str) -> int:
    listing = (f"{member.path} {member.length}{member.code}\n" for member in members(ctype))
    return crc32("".join(listing).encode())


def packed_bytes(ctype: str) -> int:
    return sum(member.length * struct.calcsize(member.code) for member in members(ctype))


_FIELDS = {
    ctype: ffi.new(
        "ab_field[]", [(m.offset, m.length, struct.calcsize(m.code)) for m in members(ctype)]
    )
    for ctype in (CONFIG, STATE)
}
_LAYOUTS = {
    ctype: ffi.new("ab_layout *", (layout_id(ctype), packed_bytes(ctype), len(fields), fields))
    for ctype, fields in _FIELDS.items()
}
LAYOUTS = ffi.new("ab_layouts *", list(_LAYOUTS.values()))
CHECKPOINT_BYTES: int = lib.ab_checkpoint_bytes(LAYOUTS)


def save(memory: Any) -> bytes:
    image = ffi.new("uint8_t[]", CHECKPOINT_BYTES)
    lib.ab_save(LAYOUTS, memory, image)
    return bytes(ffi.buffer(image))


def table(kind: int, config: Any, more: bytes = b"") -> bytes:
    """Pack `config`, then `more`, as an uplink table. `isa` is set to suit any processor."""
    portable = ffi.new("ab_flight_config *", config[0])
    portable.planet.isa = lib.AB_ISA_PORTABLE
    size = lib.AB_IMAGE_FRAME_BYTES + LAYOUTS.config.packed_bytes + len(more)
    image = ffi.new("uint8_t[]", size)
    ffi.memmove(
        lib.ab_pack(LAYOUTS.config, portable, image + lib.AB_IMAGE_HEAD_BYTES), more, len(more)
    )
    lib.ab_frame_image(kind, LAYOUTS.config.id, image, size)
    return bytes(ffi.buffer(image))
