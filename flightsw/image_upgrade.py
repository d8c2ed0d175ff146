"""A table or a checkpoint of an earlier version, in today's layout.

Members are carried over by name, and one that is given no value is zero. The ground does this, so
that the flight C reads only one layout."""

import struct
import tomllib
from collections.abc import Iterator
from functools import cache, reduce
from pathlib import Path
from zlib import crc32

from flightsw import images
from flightsw.binding import lib, members
from flightsw.errors import InputError
from flightsw.images import CONFIG, STATE
from flightsw.member_upgrade import Members, upgraded_config, upgraded_state

KINDS = {
    lib.AB_IMAGE_CONFIG: "configuration table",
    lib.AB_IMAGE_MODEL: "model table",
    lib.AB_IMAGE_CHECKPOINT: "checkpoint",
}
_HEAD = struct.Struct(">4I")
_FIRST_SUM, _WORD = 0x4145524F, 0xFFFFFFFF


def version_of(image: bytes) -> tuple[int, int]:
    """The kind and the version of an image whose frame is whole."""
    if len(image) < lib.AB_IMAGE_FRAME_BYTES or _HEAD.unpack_from(image)[0] not in KINDS:
        raise InputError("it is not an on-board image; expected a table or a checkpoint")
    kind, version, layout, size = _HEAD.unpack_from(image)
    if not 1 <= version <= lib.AB_IMAGE_VERSION:
        raise InputError(f"its version is {version}; expected 1 to {lib.AB_IMAGE_VERSION}")
    if size != len(image) or size % 4:
        raise InputError(f"it has {len(image):,} bytes; expected {size:,}, in whole words")
    if image[-4:] != _checksum(image[:-4]):
        raise InputError("its checksum is wrong; expected an undamaged file")
    if layout != (expected := _layout_id(kind, version)):
        raise InputError(f"its layout is {layout:08x}; expected version {version}'s {expected:08x}")
    return kind, version


def upgrade_image(image: bytes) -> bytes:
    """One that is of today's version already is returned as it is."""
    kind, version = version_of(image)
    if version == lib.AB_IMAGE_VERSION:
        return image
    config, state, networks = read_version_1(image)
    contents = _packed(CONFIG, upgraded_config(config, state))
    if state:
        contents += _packed(STATE, upgraded_state(state))
    size = lib.AB_IMAGE_FRAME_BYTES + len(contents + networks)
    head = _HEAD.pack(kind, lib.AB_IMAGE_VERSION, _layout_id(kind, lib.AB_IMAGE_VERSION), size)
    return head + contents + networks + _checksum(head + contents + networks)


def read_version_1(image: bytes) -> tuple[Members, Members, bytes]:
    """The configuration; the state, if it is a checkpoint; and whatever follows them."""
    rest = image[_HEAD.size : -4]
    found: dict[str, Members] = {CONFIG: {}, STATE: {}}
    for ctype in _structs_in(_HEAD.unpack_from(image)[0]):
        for path, code in _listing(ctype, 1):
            if len(rest) < (size := struct.calcsize(f">{code}")):
                raise InputError(f"it ends before {path}; expected a whole {ctype}")
            found[ctype][path], rest = list(struct.unpack(f">{code}", rest[:size])), rest[size:]
    return found[CONFIG], found[STATE], rest


def _packed(ctype: str, values: Members) -> bytes:
    """An array that has grown is filled out with zeros."""
    return b"".join(
        struct.pack(f">{length}{code}", *[*values.get(path, ()), *[0] * length][:length])
        for path, code, _, length in members(ctype)
    )


def _structs_in(kind: int) -> tuple[str, ...]:
    return (CONFIG, STATE) if kind == lib.AB_IMAGE_CHECKPOINT else (CONFIG,)


def _layout_id(kind: int, version: int) -> int:
    ids = (
        images.layout_id(ctype) if version == lib.AB_IMAGE_VERSION else _old_id(ctype, version)
        for ctype in _structs_in(kind)
    )
    return reduce(_add_word, ids)


def _old_id(ctype: str, version: int) -> int:
    return crc32("".join(f"{path} {code}\n" for path, code in _listing(ctype, version)).encode())


def _listing(ctype: str, version: int, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each member's path, and its length and type as the `struct` module writes them."""
    layouts = _layouts(version)
    for member in layouts[ctype].split():
        name, _, code = member.partition(":")
        if code in layouts:
            yield from _listing(code, version, f"{prefix}{name}.")
        else:
            yield prefix + name, (code or "d").rjust(2, "1")


@cache
def _layouts(version: int) -> dict[str, str]:
    path = Path(__file__).with_name(f"image_layouts_{version}.toml")
    return tomllib.loads(path.read_text("utf-8"))


def _checksum(data: bytes) -> bytes:
    words = struct.unpack(f">{len(data) // 4}I", data)
    return reduce(_add_word, words, _FIRST_SUM).to_bytes(4)


def _add_word(total: int, word: int) -> int:
    """`ab_add_word` of checksum.h."""
    mixed = total ^ (_rotated(word * 0xCC9E2D51, 15) * 0x1B873593)
    return (_rotated(mixed, 13) * 5 + 0xE6546B64) & _WORD


def _rotated(word: int, bits: int) -> int:
    return (word << bits | (word & _WORD) >> (32 - bits)) & _WORD
