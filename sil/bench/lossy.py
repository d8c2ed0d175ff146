"""The `lossy-link` fault: a link that drops, repeats, reorders and corrupts packets."""

from collections import Counter, deque
from random import Random

from sil.bench.link import TRIES, LinkError, Wire

LOSS = 0.1  # the probability that a packet is disturbed, in each direction
FATES = ("dropped", "repeated", "reordered", "corrupted")


class LossyWire:
    """Wraps a reliable `wire`. The executive answers each packet exactly once, so `send` collects
    the replies itself, and `receive` reports a lost packet without waiting for a timeout."""

    def __init__(self, wire: Wire, random: Random) -> None:
        self.wire = wire
        self.fates: Counter[str] = Counter()
        self._random = random
        self._late_up: list[bytes] = []
        self._late_down: list[bytes] = []
        self._arrived: deque[bytes] = deque()

    def send(self, data: bytes) -> None:
        for request in self._cross(data, self._late_up):
            self._arrived.extend(self._cross(self._answer(request), self._late_down))

    def receive(self) -> bytes | None:
        return self._arrived.popleft() if self._arrived else None

    def _answer(self, request: bytes) -> bytes:
        self.wire.send(request)
        for _ in range(TRIES):
            if (reply := self.wire.receive()) is not None:
                return reply
        raise LinkError("no answer from the executive by the deadline")

    def _cross(self, data: bytes, late: list[bytes]) -> list[bytes]:
        """Pass `data` through one direction of the link, and return the packets that emerge."""
        fate = self._random.choice(FATES) if self._random.random() < LOSS else "delivered"
        self.fates[fate] += 1
        if fate == "reordered":
            late.append(data)
        if fate in ("dropped", "reordered"):
            return []
        if fate == "corrupted":
            damaged = bytearray(data)
            damaged[self._random.randrange(len(data))] ^= self._random.randrange(1, 256)
            data = bytes(damaged)
        out = [data] * (2 if fate == "repeated" else 1) + late
        late.clear()
        return out
