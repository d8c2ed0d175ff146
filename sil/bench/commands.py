"""Send the scenario's ground commands to the executive during a case."""

from typing import Any

from flightsw import packets
from flightsw.binding import lib
from flightsw.ccsds import Rejection
from ground.schema.operations import Command
from sil.bench.remote_executive import RemoteExecutive

_SWITCHES = {
    "inhibit-burns": (lib.AB_COMMAND_INHIBIT_BURNS, 1, 0),
    "allow-burns": (lib.AB_COMMAND_INHIBIT_BURNS, 0, 0),
    "enter-safe-mode": (lib.AB_COMMAND_SAFE_MODE, 1, 0),
    "leave-safe-mode": (lib.AB_COMMAND_SAFE_MODE, 0, 0),
}


def is_due(command: Command, score: Any) -> bool:
    if command.at_day is not None:
        return bool(score.days >= command.at_day)
    return bool(score.passes + 1 >= command.at_pass)


def send(command: Command, flight: RemoteExecutive, briefing: Any) -> str:
    """Send a command, and return "accepted" or the reason for its rejection.
    An accepted target or corridor is copied to `briefing`, against which the case is scored."""
    link = flight.link
    try:
        if command.model is not None:
            flight.load_model(command.model)
        elif command.corridor_w_cm2 is not None:
            link.request(packets.COMMAND, (lib.AB_COMMAND_SET_CORRIDOR, *command.corridor_w_cm2))
            briefing.corridor_floor_w_cm2, briefing.corridor_top_w_cm2 = command.corridor_w_cm2
        elif command.apoapsis_radius_km is not None:
            kept = command.tolerance_km is None
            target = (
                command.apoapsis_radius_km,
                briefing.tolerance_km if kept else command.tolerance_km,
            )
            link.request(packets.COMMAND, (lib.AB_COMMAND_SET_TARGET, *target))
            briefing.target_radius_km, briefing.tolerance_km = target
        else:
            link.request(packets.COMMAND, _SWITCHES[command.name])
    except Rejection as rejection:
        return f"rejected ({rejection.verdict}): {rejection}".removesuffix(": ")
    return "accepted"
