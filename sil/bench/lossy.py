"""The `lossy-link` fault: a link that drops, repeats, reorders and corrupts packets."""

from collections import Counter, deque
from collections.abc import Callable
from random import Random
from typing import Any

from sil.bench.link import TRIES, LinkError, Wire

LOSS = 0.1  # the probability that a packet is disturbed, in each direction
FATES = ("dropped", "repeated", "reordered", "corrupted")


class Crossing:
    """One direction of the link. It counts each packet's fate in `fates`. A corrupted packet comes
    out as `damage` leaves it; without `damage`, it is discarded as its CRC would have it."""

    def __init__(
        self, random: Random, fates: Counter[str], damage: Callable[[bytes], bytes] | None = None
    ) -> None:
        self._random, self._fates, self._damage = random, fates, damage
        self._late: list[Any] = []

    def cross(self, packet: Any) -> list[Any]:
        """Send one packet, and return those that emerge. A late one comes after the next."""
        fate = self._random.choice(FATES) if self._random.random() < LOSS else "delivered"
        self._fates[fate] += 1
        if fate == "reordered":
            self._late.append(packet)
        if fate == "corrupted" and self._damage is not None:
            packet = self._damage(packet)
        elif fate in ("dropped", "reordered", "corrupted"):
            return []
        late, self._late = self._late, []
        return [packet] * (2 if fate == "repeated" else 1) + late


class LossyWire:
    """Wraps a reliable `wire`. The executive answers each packet exactly once, so `send` collects
    the replies itself, and `receive` reports a lost packet without waiting for a timeout."""

    def __init__(self, wire: Wire, random: Random) -> None:
        self.wire = wire
        self.fates: Counter[str] = Counter()
        self._random = random
        self._up, self._down = (Crossing(random, self.fates, self._damaged) for _ in range(2))
        self._arrived: deque[bytes] = deque()

    def send(self, data: bytes) -> None:
        for request in self._up.cross(data):
            self._arrived.extend(self._down.cross(self._answer(request)))

    def receive(self) -> bytes | None:
        return self._arrived.popleft() if self._arrived else None

    def _answer(self, request: bytes) -> bytes:
        self.wire.send(request)
        for _ in range(TRIES):
            if (reply := self.wire.receive()) is not None:
                return reply
        raise LinkError("no answer from the executive by the deadline")

    def _damaged(self, data: bytes) -> bytes:
        damaged = bytearray(data)
        damaged[self._random.randrange(len(data))] ^= self._random.randrange(1, 256)
        return bytes(damaged)
