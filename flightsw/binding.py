"""The compiled C, with its enums as names and its structs as numpy types."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from flightsw._native import ffi, lib
from flightsw.errors import InputError

__all__ = [
    "EVENTS",
    "FEATURES",
    "ISA",
    "MODES",
    "OUTCOMES",
    "REASONS",
    "SOURCES",
    "STATUSES",
    "Member",
    "dtype_of",
    "fault_of",
    "ffi",
    "lib",
    "members",
    "names",
    "new_config",
    "pointer",
]


def names(enum: str) -> tuple[str, ...]:
    """The members of a C enum in order, in lower case: `AB_MODE_WALK_IN` gives `walk_in`."""
    prefix = f"{enum.upper()}_"
    members = sorted(ffi.typeof(enum).elements.items())
    return tuple(name[len(prefix) :].lower() for _, name in members if name.startswith(prefix))


EVENTS = names("ab_event")
FEATURES = names("ab_feature")
MODES = names("ab_mode")
OUTCOMES = names("ab_outcome")
REASONS = names("ab_reason")
SOURCES = names("ab_source")
STATUSES = names("ab_status")


def _chosen_isa() -> int:
    usable = names("ab_isa")[: lib.ab_isa_best() + 1]
    wanted = os.environ.get("AEROBRAKE_ISA", usable[-1])
    if wanted not in usable:
        raise InputError(f"AEROBRAKE_ISA is {wanted!r}; this processor runs {', '.join(usable)}")
    return usable.index(wanted)


ISA = _chosen_isa()


@cache
def dtype_of(ctype: Any) -> np.dtype[Any]:
    """Return the numpy dtype with the layout of a C type, given by name or as a cffi type."""
    if isinstance(ctype, str):
        return dtype_of(ffi.typeof(ctype))
    if ctype.kind == "pointer":
        return np.dtype(np.uintp)
    if ctype.kind == "array":
        return np.dtype((dtype_of(ctype.item), ctype.length))
    if ctype.kind == "struct":
        return np.dtype(
            {
                "names": [name for name, _ in ctype.fields],
                "formats": [dtype_of(field.type) for _, field in ctype.fields],
                "offsets": [field.offset for _, field in ctype.fields],
                "itemsize": ffi.sizeof(ctype),
            }
        )
    return np.dtype({"float": "float32"}.get(ctype.cname, ctype.cname.removesuffix("_t")))


class Member(NamedTuple):
    """A scalar or array member of a C struct."""

    path: str  # such as "limits.safe_s"
    code: str  # as in the `struct` module
    offset: int
    length: int


_CODES = {"double": "d", "float": "f", "int32_t": "i", "uint32_t": "I"}


def members(ctype: Any, prefix: str = "", start: int = 0) -> Iterator[Member]:
    """Yield a C struct's members in order, flattening nested structs and skipping pointers."""
    for name, field in (ffi.typeof(ctype) if isinstance(ctype, str) else ctype).fields:
        kind, path, offset = field.type, prefix + name, start + field.offset
        if kind.kind == "struct":
            yield from members(kind, f"{path}.", offset)
        elif kind.kind == "array":
            yield Member(path, _CODES[kind.item.cname], offset, kind.length)
        elif kind.kind != "pointer":
            yield Member(path, _CODES[kind.cname], offset, 1)


def fault_of(answer: Any) -> str:
    """Convert a C check's result to text: the name of what failed, or "" for NULL (no fault)."""
    return "" if answer == ffi.NULL else str(ffi.string(answer).decode())


def pointer(ctype: str, array: np.ndarray[Any, Any]) -> Any:
    """Return a C pointer to a contiguous array. The pointer keeps the array alive."""
    return ffi.from_buffer(f"{ctype}[]", array)


def new_config(values: dict[str, Any]) -> Any:
    """Build an `ab_flight_config *` from nested dicts, using this processor's instruction set."""
    config = ffi.new("ab_flight_config *", values)
    config.planet.isa = ISA
    return config
