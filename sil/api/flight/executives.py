"""The two places where a `FlightSoftware` runs: in this process, and on a target processor."""

from typing import Any

from flightsw import packets
from flightsw.binding import ffi, lib
from flightsw.ccsds import Kind, Rejection
from flightsw.guidance import OnboardGuidance
from sil.api.flight.sensors import Values
from sil.bench.case import Setup
from sil.bench.link import LinkError
from sil.bench.remote_executive import RemoteExecutive


def briefing_of(values: Values) -> Any:
    briefing = ffi.new("ab_briefing *")
    packets.BRIEFING_MEMORY.pack_into(ffi.buffer(briefing), 0, *values)
    return briefing


class InProcess:
    """Takes the values of a request's packet, but calls the flight C directly."""

    def __init__(self, onboard: OnboardGuidance) -> None:
        self._onboard = onboard
        self._decision = ffi.buffer(onboard.decision)

    def request(self, kind: Kind, values: Values, record: bytes) -> Values:
        """Return the values of the C struct that answers it, if any. May raise `Rejection`."""
        onboard = self._onboard
        if kind is packets.SAMPLE:
            return onboard.step(values)
        if kind is packets.SENSORS:
            onboard.take_sensors(values, record)
            onboard.decide()
            return packets.DECISION_MEMORY.unpack_from(self._decision)
        if kind is packets.START:
            onboard.start(briefing_of(values))
        elif verdict := lib.aerobrake_command(onboard.memory, *values):
            raise Rejection(packets.VERDICTS[verdict], "")
        return ()

    def close(self) -> None:
        pass


class OnTarget:
    """Builds the exported C for a processor, starts it, and talks to it in packets."""

    def __init__(self, setup: Setup) -> None:
        executive = RemoteExecutive(setup)
        self._link, self._target, self.close = executive.link, setup.target, executive.close

    def request(self, kind: Kind, values: Values, record: bytes) -> Values:
        try:
            return self._link.request(kind, values, record)[3]
        except LinkError as error:
            raise ConnectionError(f"the flight software on {self._target}: {error}") from None
