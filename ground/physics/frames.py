"""The frames and time scales that navigators use, brought to ours."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from ground.physics.body import OBLIQUITY_DEG, axes, meridian_rad, to_earth_equator
from ground.physics.epoch import DAY_S, parse_utc, seconds_since_j2000
from ground.physics.trajectory import Floats
from ground.scenario.bodies import BODIES
from ground.scenario.physics import Planet

OWN_FRAME = "EQUATOR_OF_DATE"

_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)
# TT less each scale, by their definitions. TDB is within 2 ms of TT.
_BEHIND_TT_S = {"TT": 0.0, "TDB": 0.0, "TAI": 32.184, "GPS": 51.184}


class Frames:
    """Those that are known at one planet, by number. The first is its own."""

    def __init__(self, planet: Planet) -> None:
        self._planet, self.title = planet, planet.name.title()
        names = BODIES.get(planet.name, {}).get("names", {})
        self._centres = [planet.name, *names.get("centres", [])]
        self.fixed_name = f"IAU_{planet.name.upper()}"
        # Each takes a position and a velocity, as two rows, to the planet's frame.
        self._turns: dict[str, Callable[[Floats, float], Floats]] = dict.fromkeys(
            [*names.get("of_date", []), OWN_FRAME], lambda state, _: state
        )
        if planet.has_pole:
            self._turns |= dict.fromkeys(("EME2000", "J2000", "ICRF"), self._earth_equator)
            self._turns |= {"ECLIPJ2000": self._ecliptic}
            self._turns |= dict.fromkeys(names.get("of_j2000", []), self._equator_of_j2000)
        if planet.meridian_deg:
            self._turns[self.fixed_name] = self._body_fixed
        self.names = list(self._turns)

    def number(self, name: str) -> int:
        """Raises ValueError."""
        for number, frame in enumerate(self.names):
            if _plain(frame) == _plain(name):
                return number
        more = "" if self._planet.has_pole else "; others need the planet's pole"
        raise ValueError(f"expected one of the frames {', '.join(self.names)}{more}")

    def require_centre(self, centre: str) -> float:
        """Raises ValueError."""
        if _plain(centre) not in map(_plain, self._centres):
            raise ValueError(f"the orbit is about another body; expected {self.title.upper()}")
        return 0

    def in_own_frame(self, state: Floats, frame: int, time_s: float) -> Floats:
        return self._turns[self.names[frame]](state.reshape(2, 3), time_s).ravel()

    def _earth_equator(self, state: Floats, time_s: float) -> Floats:
        return state @ to_earth_equator(self._planet, time_s)

    def _ecliptic(self, state: Floats, time_s: float) -> Floats:
        return self._earth_equator(state @ axes(0, OBLIQUITY_DEG).T, time_s)

    def _equator_of_j2000(self, state: Floats, time_s: float) -> Floats:
        return self._earth_equator(state @ to_earth_equator(self._planet, 0).T, time_s)

    def _body_fixed(self, state: Floats, time_s: float) -> Floats:
        planet = self._planet
        spin_rad_s = (meridian_rad(planet, DAY_S) - meridian_rad(planet, 0)) / DAY_S
        moving = state + np.array([[0, 0, 0], np.cross([0, 0, spin_rad_s], state[0])])
        turned: Floats = moving @ axes(math.degrees(meridian_rad(planet, time_s)), 0).T
        return turned


def seconds_of(epoch: str, time_system: str) -> float:
    """Since J2000, in TT. Raises ValueError."""
    scale = _plain(time_system)
    if scale == "UTC":
        return seconds_since_j2000(parse_utc(epoch))
    if scale not in _BEHIND_TT_S:
        raise ValueError(f"expected one of the time systems UTC, {', '.join(_BEHIND_TT_S)}")
    return (parse_utc(epoch) - _J2000).total_seconds() + _BEHIND_TT_S[scale]


def _plain(name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", name.upper())
