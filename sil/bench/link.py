"""The ground's side of the lock step: number a request, and repeat it until it is answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from typing import Any, Protocol

from flightsw import packets
from flightsw.ccsds import FEWEST_BYTES, MAX_BYTES, Kind, Packet, Rejection, decode
from flightsw.errors import InputError
from flightsw.streams import USUAL_BAUD

WAIT_S = 0.25  # for an answer, before the request is sent again
# The deadline is counted in tries and not by the clock, so that a suspended run wakes unharmed.
TRIES = 40


@dataclass(frozen=True)
class LinkSettings:
    """They change no result."""

    timeout_s: float | None = None
    max_packet_bytes: int = MAX_BYTES
    baud: int = USUAL_BAUD

    def __post_init__(self) -> None:
        for name, low, high in (
            ("timeout_s", 0.001, 3600),
            ("max_packet_bytes", FEWEST_BYTES, MAX_BYTES),
            ("baud", 50, 10**8),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(
                    f"--{name.replace('_', '-')} {value}: expected {low:,} to {high:,}"
                )

    @property
    def wait_s(self) -> float:
        return self.timeout_s or WAIT_S


_ANSWERS = {packets.HELLO.apid: packets.IDENTITY, packets.SENSORS.apid: packets.DECISION}
_LABELLED = {
    kind: [(at, len(field.labels)) for at, field in enumerate(kind.fields) if field.labels]
    for kind in packets.DOWNLINK.values()
}


def _answers(packet: Packet, request: bytes) -> bool:
    """Whether it is of the right kind, with a label for each enumeration."""
    kind, values = packet[0], packet[3]
    for at, labels in _LABELLED[kind]:
        if not 0 <= values[at] < labels:
            return False
    return kind is _ANSWERS.get(request[1], packets.ACKNOWLEDGEMENT)


class LinkError(Exception):
    """The flight side is silent, or gone."""


class Wire(Protocol):
    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes | None:
        """The next packet, or None once it is time to ask again."""


class Link:
    def __init__(self, wire: Wire, session: int, wait_s: float = WAIT_S) -> None:
        self.wire, self._wait_s = wire, wait_s
        self.largest_bytes = MAX_BYTES
        self.tries = TRIES
        self.log: list[bytes] | None = None  # each request and its answer, once
        self._session, self._step = session, 0
        self._counts = {kind: count() for kind in packets.TABLE}

    def request(self, kind: Kind, values: Sequence[Any], tail: bytes = b"") -> Packet:
        """The answer to a new request. Raises `Rejection` if that is a refusal."""
        return self.ask(self.number(kind, values, tail))

    def number(self, kind: Kind, values: Sequence[Any], tail: bytes = b"") -> bytes:
        """The packet of the next step. Counts for which it has no room are sent ahead now."""
        if kind is packets.SENSORS and kind.size + len(tail) > self.largest_bytes:
            tail = self._send_ahead(tail)
        self._step += 1
        data = kind.encode(next(self._counts[kind]), self._session, self._step, values, tail)
        if self.log is not None:
            self.log.append(data)
        return data

    def ask(self, data: bytes) -> Packet:
        """Send the packet of the present step until that step is answered."""
        wire = self.wire
        for _ in range(self.tries):
            wire.send(data)
            while (received := wire.receive()) is not None:
                try:
                    packet = decode(received, packets.DOWNLINK)
                except Rejection:
                    continue
                kind, session, step, values, tail = packet
                if step != self._step or session != self._session:
                    continue
                if self.log is not None:
                    self.log.append(received)
                if kind is packets.ACKNOWLEDGEMENT and 0 < values[0] < len(packets.VERDICTS):
                    raise Rejection(packets.VERDICTS[values[0]], tail.decode(errors="replace"))
                if not _answers(packet, data):
                    raise LinkError(
                        f"the flight side's {kind.name} is out of turn, or out of range"
                    )
                return packet
        raise LinkError(f"no answer from the flight side in {self.tries * self._wait_s:g} s")

    def upload(self, data: bytes | None) -> bytes:
        """Send a file up, and return the hash by which the flight side now knows it."""
        if data is None:
            return packets.NO_FILE
        digest = sha256(data).digest()
        room = self._room(packets.UPLOAD)
        for offset in range(0, max(len(data), 1), room):
            self.request(packets.UPLOAD, (digest, len(data), offset), data[offset : offset + room])
        return digest

    def _send_ahead(self, counts: bytes) -> bytes:
        """Gives those that are left for the sensors' own packet."""
        ahead, room = len(counts) - self._room(packets.SENSORS), self._room(packets.RECORD)
        for offset in range(0, ahead, room):
            self.request(packets.RECORD, (offset,), counts[offset : min(offset + room, ahead)])
        return counts[ahead:]

    def _room(self, kind: Kind) -> int:
        """For its tail, in whole counts."""
        return (self.largest_bytes - kind.size) // 2 * 2
