"""The ground's side of the lock step: number a request, and repeat it until it is answered."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import count
from typing import Any, Protocol

from flightsw import packets
from flightsw.ccsds import Kind, Packet, Rejection, decode
from sil.bench.ground_end import WAIT_S

# A deadline of 10 s, counted in tries and not by the clock so that a suspended run wakes unharmed.
TRIES = 40
PIECE_BYTES = 60_000


class LinkError(Exception):
    """The flight side is silent, or gone."""


class Wire(Protocol):
    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes | None:
        """The next packet, or None once it is time to ask again."""


class Link:
    def __init__(self, wire: Wire, session: int) -> None:
        self.wire = wire
        self.tries = TRIES
        self.log: list[bytes] | None = None  # each request and its answer, once
        self._session, self._step = session, 0
        self._counts = {kind: count() for kind in packets.TABLE}

    def request(self, kind: Kind, values: Sequence[Any], tail: bytes = b"") -> Packet:
        """The answer to a new request. Raises `Rejection` if that is a refusal."""
        return self.ask(self.number(kind, values, tail))

    def number(self, kind: Kind, values: Sequence[Any], tail: bytes = b"") -> bytes:
        """The packet of the next step."""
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
                if kind is packets.ACKNOWLEDGEMENT and values[0]:
                    raise Rejection(packets.VERDICTS[values[0]], tail.decode())
                return packet
        raise LinkError(f"no answer from the flight side in {self.tries * WAIT_S:g} s")

    def upload(self, data: bytes | None) -> bytes:
        """Send a file up, and return the hash by which the flight side now knows it."""
        if data is None:
            return packets.NO_FILE
        digest = sha256(data).digest()
        for offset in range(0, max(len(data), 1), PIECE_BYTES):
            piece = data[offset : offset + PIECE_BYTES]
            self.request(packets.UPLOAD, (digest, len(data), offset), piece)
        return digest
