"""The header and trailer fields of every packet, in their order on the wire."""

from typing import NamedTuple

from flightsw.ccsds import Field, Kind


class Bits(NamedTuple):
    name: str
    size: int
    meaning: str


PRIMARY = (
    Bits("VERSION", 3, "0"),
    Bits("TYPE", 1, "1 to the spacecraft, 0 from it"),
    Bits("SEC_HDR_FLG", 1, "1"),
    Bits("PKT_APID", 11, "the kind of packet"),
    Bits("SEQ_FLGS", 2, "3: unsegmented"),
    Bits("SRC_SEQ_CTR", 14, "a wrapping count per APID; kept through restarts and in a repeat"),
    Bits("PKT_LEN", 16, "bytes after the first six, less one"),
)
TIME = Bits("TIME", 48, "downlink only: last `sensors` time (or 0), in 1/65,536 s of TAI from 1958")
TURN = (
    Bits("SESSION", 32, "chosen by the ground; a reply copies it from the request"),
    Bits("STEP", 64, "rises with each new request; a reply copies it from the request"),
)
CRC = Bits("CRC", 16, "covers all earlier bytes: polynomial 0x1021, seed 0xFFFF, no reflection")


def all_fields(kind: Kind) -> tuple[Field, ...]:
    return (*kind.fields, kind.tail) if kind.tail else kind.fields
