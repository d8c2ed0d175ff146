"""The packet table. The codec, the XTCE dictionary and the interface page all come from it."""

from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from flightsw.binding import MODES, REASONS, SOURCES, ffi, lib, names
from flightsw.ccsds import Field, Kind, decode, fields_of, memory_layout
from flightsw.model import BACKENDS

COMMANDS = names("ab_command")
# The flight C's verdicts come first, so that its numbers are ours.
VERDICTS = (
    *names("ab_verdict"),
    "bad_length",
    "bad_crc",
    "unknown_packet",
    "wrong_version",
    "wrong_session",
    "stale_step",
    "not_ready",
    "bad_upload",
    "bad_file",
    "not_allowed",
    "failure",
)
INJECTIONS = ("hang", "bit_flip", "nan", "dive", "random")
NOTICES = ("none", "restarted", "reloaded", "fell_back", "law_failed", "checkpoint_failed")
NO_FILE = bytes(32)

_MODELS = (
    Field("policy_sha256", "32s", "an uploaded ONNX file; zeros for none"),
    Field("surrogate_sha256", "32s", "an uploaded ONNX file; zeros for none"),
)

HELLO = Kind(
    "hello",
    0x10,
    "Opens a session, and ends any other. Answered by `identity`.",
    [Field("table_crc", "I", "CRC-32 of this table: both ends must have the same")],
    uplink=True,
)
UPLOAD = Kind(
    "upload",
    0x11,
    "One piece of a file. The last piece is accepted only if the whole has its hash.",
    [
        Field("sha256", "32s", "of the whole file"),
        Field("size_bytes", "I", "of the whole file"),
        Field("offset_bytes", "I", "pieces come in order; 0 starts a file"),
    ],
    uplink=True,
    tail=Field("data", "bytes", "the piece"),
)
CONFIGURE = Kind(
    "configure",
    0x12,
    "Chooses the configuration and the models that each `start` begins with.",
    [
        Field("config_sha256", "32s", "an uploaded JSON file of `ab_flight_config` values"),
        *_MODELS,
        Field("backend", "B", "what runs the networks", tuple(BACKENDS)),
        Field("fly_law", "B", "1 flies the Python law named on the flight side's command line"),
    ],
    uplink=True,
)
START = Kind(
    "start", 0x13, "Begins a mission from an `ab_briefing`.", fields_of("ab_briefing"), uplink=True
)
SENSORS = Kind(
    "sensors",
    0x14,
    "The `ab_sensors` of one waking. Answered by `decision`.",
    fields_of("ab_sensors", fix_kind=names("ab_fix_kind")),
    uplink=True,
    tail=Field("counts", "bytes", "the accelerometer's record: an int16 for each `record_seconds`"),
)
COMMAND = Kind(
    "command",
    0x15,
    "A ground command.",
    [
        Field("command", "B", labels=COMMANDS),
        Field("first", "d", "corridor floor in W/cm², target radius in km, or 1 for on, 0 for off"),
        Field("second", "d", "corridor top in W/cm², or tolerance in km"),
    ],
    uplink=True,
)
LOAD_MODEL = Kind(
    "load_model",
    0x16,
    "Changes the models in flight. The old ones stay unless the new pass their self-test.",
    _MODELS,
    uplink=True,
)
INJECT = Kind(
    "inject",
    0x17,
    "Plants a fault. Rejected unless the flight side was started with `--allow-faults`.",
    [Field("fault", "B", labels=INJECTIONS)],
    uplink=True,
)
IDENTITY = Kind(
    "identity",
    0x20,
    "How the flight side was started.",
    [Field("allows_faults", "B", "1 with `--allow-faults`")],
    uplink=False,
    tail=Field("law", "text", "the `module:function` of `--law`, if any"),
)
ACKNOWLEDGEMENT = Kind(
    "acknowledgement",
    0x21,
    "Answers every other packet, and every rejected one.",
    [
        Field("verdict", "B", labels=VERDICTS),
        Field("rejections", "Q", "packets rejected since the process started"),
    ],
    uplink=False,
    tail=Field("explanation", "text", "why it was rejected"),
)
DECISION = Kind(
    "decision",
    0x22,
    "The burn and its telemetry: an `ab_decision`, and what the executive has to add.",
    [
        *fields_of("ab_decision", mode=MODES, source=SOURCES, reason=REASONS),
        Field("elapsed_us", "f", "taken by the decision"),
        Field("notice", "B", labels=NOTICES),
    ],
    uplink=False,
    tail=Field("remark", "text", "the notice in words"),
)

TABLE = (
    *(HELLO, UPLOAD, CONFIGURE, START, SENSORS, COMMAND, LOAD_MODEL, INJECT),
    *(IDENTITY, ACKNOWLEDGEMENT, DECISION),
)
UPLINK = {kind.identity: kind for kind in TABLE if kind.uplink}
DOWNLINK = {kind.identity: kind for kind in TABLE if not kind.uplink}
TABLE_CRC = crc32(
    repr(
        [(kind.apid, [(f.name, f.code, f.labels) for f in kind.fields]) for kind in TABLE]
    ).encode()
)

BRIEFING_MEMORY = memory_layout("ab_briefing")
SENSORS_MEMORY = memory_layout("ab_sensors")
DECISION_MEMORY = memory_layout("ab_decision")
COUNT = np.dtype(">i2")  # on the wire


def sensors_reader(sensors: Any) -> Callable[[], tuple[tuple[Any, ...], bytes]]:
    """What gives a packet's values and tail from that `ab_sensors *`, as it then stands."""
    memory, unpack = ffi.buffer(sensors), SENSORS_MEMORY.unpack_from
    counts = np.frombuffer(ffi.buffer(sensors.counts, 2 * lib.AB_RECORD_SAMPLES), np.int16)

    def read() -> tuple[tuple[Any, ...], bytes]:
        values = unpack(memory)
        return values, counts[: values[-1]].astype(COUNT).tobytes()

    return read


def read(data: bytes) -> tuple[Kind, dict[str, Any]]:
    """A logged packet's kind, and its values by name, with labels and text as strings."""
    kind, _, _, values, tail = decode(data, UPLINK | DOWNLINK)
    named = {
        field.name: field.labels[value] if field.labels else value
        for field, value in zip(kind.fields, values, strict=True)
    }
    if kind.tail is not None:
        named[kind.tail.name] = tail.decode() if kind.tail.code == "text" else tail
    return kind, named


def text(words: str) -> bytes:
    """Words as a packet's tail, cut to a length that always fits."""
    return words[:1000].encode(errors="replace")
