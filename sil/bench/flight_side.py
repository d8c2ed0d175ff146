"""An executive, ours or a board's, linked and configured for one setup."""

import json
import secrets
from contextlib import ExitStack
from random import Random

from flightsw import packets
from flightsw.ccsds import Rejection
from flightsw.errors import InputError
from flightsw.model import BACKENDS
from ground.sim.onboard import flight_values
from sil.bench.case import PLANTED_FAULTS, RESTARTING_FAULTS, Setup
from sil.bench.flight_process import FlightProcess
from sil.bench.ground_end import GroundEnd
from sil.bench.link import TRIES, Link, LinkError
from sil.bench.lossy import LossyWire

START_UP_TRIES = 6 * TRIES  # a team's law may import large libraries


class FlightSide:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._lossy: LossyWire | None = None
        self.process: FlightProcess | None = None
        with ExitStack() as stack:
            if setup.flight is None:
                planted, restarting = (
                    bool(setup.fault_names & names) for names in (PLANTED_FAULTS, RESTARTING_FAULTS)
                )
                self.process = FlightProcess(setup.guidance.law, planted, restarting)
                stack.callback(self.process.close)
            self.end = self._connect()
            stack.callback(lambda: self.end.close())
            self.link = Link(self.end, secrets.randbits(32) if setup.flight else 1)
            self._configure()
            self.close = stack.pop_all().close

    def restart(self) -> None:
        """Kill the process and start another. What was in the old socket's queues goes with it."""
        self.end.close()
        self.end = self._connect()
        (self._lossy or self.link).wire = self.end

    def spoil_link(self, random: Random) -> None:
        if self._lossy is None:
            self.link.wire = self._lossy = LossyWire(self.end, random)

    def mend_link(self) -> dict[str, int]:
        """Returns how many packets met each fate while it was spoilt."""
        fates = dict(self._lossy.fates) if self._lossy else {}
        self.link.wire, self._lossy = self.end, None
        return fates

    def _connect(self) -> GroundEnd:
        if self.process is None:
            return GroundEnd(str(self._setup.flight), self._setup.keys)
        self.process.start()
        return GroundEnd(self.process.address, None, self.process.check)

    def _configure(self) -> None:
        setup, guidance, link = self._setup, self._setup.guidance, self.link
        config = json.dumps(flight_values(setup.scenario, guidance.corridor, setup.guard)).encode()
        try:
            self._greet()
            files = [link.upload(data) for data in (config, guidance.policy, guidance.surrogate)]
            link.request(
                packets.CONFIGURE, (*files, BACKENDS.index(setup.backend), bool(guidance.law))
            )
        except Rejection as error:
            raise InputError(f"{guidance.name}: the flight side refused it: {error}") from None
        except LinkError as error:
            if setup.flight is None:
                raise InputError(f"{guidance.name}: {error}") from None
            raise InputError(
                f"--flight {setup.flight}: {error}; expected `python -m flightsw serve` there, "
                "with the same keys"
            ) from None

    def _greet(self) -> None:
        setup = self._setup
        usual = self.link.tries
        self.link.tries = usual if setup.flight else START_UP_TRIES
        *_, (allows_faults,), law = self.link.request(packets.HELLO, (packets.TABLE_CRC,))
        self.link.tries = usual
        if setup.guidance.law not in (None, law.decode()):
            raise InputError(f"--flight {setup.flight}: start it with --law {setup.guidance.law}")
        if setup.fault_names & PLANTED_FAULTS and not allows_faults:
            raise InputError(f"--flight {setup.flight}: start it with --allow-faults")
