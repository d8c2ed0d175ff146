"""What befalls one case: its faults and ground commands, each at its pass."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, get_args

from flightsw import packets
from flightsw.binding import lib
from flightsw.ccsds import Packet, Rejection
from ground.physics.epoch import DAY_S
from ground.scenario.operations import BadScores
from sil.bench import commands
from sil.bench.case import RESTARTING_FAULTS, Event, Setup
from sil.bench.cues import Cue
from sil.bench.flight_side import FlightSide
from sil.bench.lossy import FATES

OUTAGE_PASSES = 20

# Faults that hold a flag of `ab_faults` for some passes, and for how many unless the scenario says.
_LASTING = {
    "nav-dropout": ("nav_dropout", OUTAGE_PASSES),
    "frozen-fix": ("frozen_fix", math.inf),
    "stuck-accelerometer": ("stuck_accelerometer", OUTAGE_PASSES),
    "dead-accelerometer": ("dead_accelerometer", OUTAGE_PASSES),
    "lossy-link": ("", math.inf),
}
# And those that raise one, which the next burn or fix clears.
_ONCE = {"missed-burn": "miss_next_burn", "bad-burn": "bad_burn", "bad-fix": "bad_fix"}
_OF_FIXES = ("nav-dropout", "frozen-fix", "bad-fix")
_DETAILS = {
    "lossy-link": "one packet in ten is dropped, repeated, reordered or corrupted",
    "reboot": "the flight process is killed",
    "hang": "the executive stops answering",
    "bit-flip": "one bit of the loaded weights is flipped",
    "state-upset": "one bit of the state or the configuration is flipped",
    "nav-dropout": "no navigation fixes",
    "stuck-accelerometer": "the accelerometer repeats its last reading",
    "dead-accelerometer": "the accelerometer reads zero",
    "frozen-fix": "each fix repeats the last",
    "bad-fix": "the next fix will be grossly wrong",
    "bad-burn": "the next burn will be three times too large, or reversed",
    "missed-burn": "the next burn will not be delivered",
    "dust-storm": "the density starts to rise",
}


class Script:
    """While fewer than `quiet_passes` have been flown, the harness need not call `exchange`."""

    def __init__(self, setup: Setup, cues: list[Cue], flight: FlightSide, truth: Any) -> None:
        self.events: list[Event] = []
        self._flight, self._truth = flight, truth
        self._waiting = cues
        fixes = setup.scenario.flight
        self._has_fixes = bool(fixes.fix_interval_passes or fixes.fix_interval_days)
        self._ends: dict[str, float] = {}  # the first pass after each fault that lasts
        self._commands = list(setup.scenario.commands)
        self._look_ahead()

    def exchange(self, sensors: Sequence[Any], record: bytes) -> Packet:
        """Do what is due, then get the decision for these sensors."""
        now = self._truth.score.passes + 1
        self._send_commands()
        starting = [cue for cue in self._waiting if cue.is_due(self._truth)]
        for cue in starting:
            self._waiting.remove(cue)
            self._begin(cue, now)
        self._keep_up(now)
        self._look_ahead()
        restarts = {cue.fault.name: cue for cue in starting if cue.fault.name in RESTARTING_FAULTS}
        if "hang" in restarts:
            return self._after_hang(sensors, record)
        if "reboot" in restarts and self._flight.compiled:
            self._plant("reset")
        request = self._flight.link.number(packets.SENSORS, sensors, record)
        if "reboot" in restarts and not self._flight.compiled:
            self._reboot(request, restarts["reboot"].random)
        return self._flight.link.ask(request)

    def finish(self) -> None:
        """Leave the link clean for the next case, and own up to faults that found no victim."""
        self._mend_link()
        for number, event in enumerate(self.events):
            if event.kind == "fault" and (why := self._in_vain(event)):
                self.events[number] = event._replace(detail=f"no effect: {why}")

    def _in_vain(self, fault: Event) -> str:
        if fault.name in _OF_FIXES and not self._has_fixes:
            return "the scenario has no fix after the first"
        waiting = fault.name in _ONCE and getattr(self._truth.faults, _ONCE[fault.name])
        if waiting or (
            fault.name == "frozen-fix" and self._truth.last_fix_pass < fault.pass_number
        ):
            return f"no {'fix' if fault.name in _OF_FIXES else 'burn'} came after it"
        return ""

    def _mend_link(self) -> None:
        if fates := self._flight.mend_link():
            counts = ", ".join(f"{fates.get(fate, 0)} {fate}" for fate in FATES)
            self.note("response", "lossy-link", f"of {sum(fates.values())} packets: {counts}")

    def note(self, kind: Any, name: str, detail: str) -> None:
        self.events.append(Event(self._truth.score.passes + 1, kind, name, detail))

    def _look_ahead(self) -> None:
        coming = [
            *(cue.fault.at_pass or 1 for cue in self._waiting),
            *self._ends.values(),
            *(command.at_pass or 1 for command in self._commands),
        ]
        self.quiet_passes = min(coming, default=math.inf) - 1

    def _send_commands(self) -> None:
        for command in [c for c in self._commands if commands.is_due(c, self._truth.score)]:
            self._commands.remove(command)
            answer = commands.send(command, self._flight, self._truth.briefing)
            self.note("command", command.name, answer)

    def _begin(self, cue: Cue, now: int) -> None:
        name, faults = cue.fault.name, self._truth.faults
        detail = _DETAILS.get(name, "")
        try:
            if name == "bad-policy":
                scores = cue.fault.scores or cue.random.choice(get_args(BadScores))
                detail = f"the policy's scores are replaced: {scores}"
                self._plant(scores)
            elif name in ("bit-flip", "state-upset"):
                self._plant(name.replace("-", "_"))
        except Rejection as rejection:
            detail = f"no effect: {rejection}"
        if name in _ONCE:
            setattr(faults, _ONCE[name], 1)
        elif name == "dust-storm":
            faults.storm_start_s = self._truth.score.days * DAY_S
            faults.storm_factor, faults.storm_days = cue.fault.factor or 0, cue.fault.days or 0
        elif name == "lossy-link":
            self._flight.spoil_link(cue.random)
        if name in _LASTING:
            passes = cue.fault.passes or _LASTING[name][1]
            self._ends[name] = max(now + passes, self._ends.get(name, 0))
            detail += f", for {passes} passes" if passes < math.inf else ""
        self.note("fault", name, detail)

    def _keep_up(self, now: int) -> None:
        self._ends = {name: end for name, end in self._ends.items() if now < end}
        for name, (flag, _) in _LASTING.items():
            if flag:
                setattr(self._truth.faults, flag, name in self._ends)
        if "lossy-link" not in self._ends:
            self._mend_link()

    def _plant(self, injection: str) -> None:
        self._flight.link.request(packets.INJECT, [packets.INJECTIONS.index(injection)])

    def _reboot(self, request: bytes, random: Random) -> None:
        """Half the time the decision is made first, and its answer dies with the process."""
        link = self._flight.link
        if random.random() < 0.5:
            log, link.log = link.log, None
            link.ask(request)
            link.log = log
        self._flight.restart()

    def _after_hang(self, sensors: Sequence[Any], record: bytes) -> Packet:
        """The deadline passes in simulated time. The watchdog restarts the executive, which then
        reads this orbit's sensors but makes no burn, as the moment for one has gone."""
        link = self._flight.link
        if self._flight.compiled:
            self._plant("reset")
        else:
            self._plant("hang")
            self._flight.end.send(link.number(packets.SENSORS, sensors, record))
            self._flight.restart()
        try:
            link.request(packets.COMMAND, (lib.AB_COMMAND_SKIP_BURN, 0, 0))
            burn = "no burn"
        except Rejection:
            burn = "the capture or exit burn goes ahead"
        self.note("response", "watchdog", f"a restart after the deadline; {burn}")
        return link.request(packets.SENSORS, sensors, record)
