"""Convert states from the reference frames that navigators use to the planet's frame."""

import math
import re
from collections.abc import Callable

import numpy as np

from ground.epoch import DAY_S
from ground.physics.body import OBLIQUITY_DEG, axes, meridian_rad, to_earth_equator
from ground.physics.trajectory import Floats
from ground.schema.bodies import BODIES
from ground.schema.planet import Planet

OWN_FRAME = "EQUATOR_OF_DATE"

# Earth's mean equator and the ecliptic of J2000, as CCSDS, SPICE and GMAT name them. The ICRF's
# axes are within 0.03 arcseconds of EME2000's, so the two are treated as one.
_EARTH_EQUATOR = "EME2000", "J2000", "ICRF", "ICRF2", "ICRF3", "MJ2000Eq"
_ECLIPTIC = "ECLIPJ2000", "MJ2000Ec"


class Frames:
    """The frames available at one planet, by number. Frame 0 is its equator of date."""

    def __init__(self, planet: Planet) -> None:
        self._planet, self.title = planet, planet.name.title()
        names = BODIES.get(planet.name, {}).get("names", {})
        self._centres = [planet.name, *names.get("centres", [])]
        self.fixed_name = f"IAU_{planet.name.upper()}"
        # For each frame, a function of time that returns its rotation to Earth-equator J2000.
        self._axes: dict[str, Callable[[float], Floats]] = dict.fromkeys(
            [*names.get("of_date", []), OWN_FRAME], self._equator
        )
        if planet.has_pole:
            self._axes |= dict.fromkeys(_EARTH_EQUATOR, lambda _: np.eye(3))
            self._axes |= dict.fromkeys(_ECLIPTIC, lambda _: axes(0, OBLIQUITY_DEG))
            self._axes |= dict.fromkeys(names.get("of_j2000", []), lambda _: self._equator(0))
        if planet.meridian_deg:
            self._axes[self.fixed_name] = self._body_fixed
        self.names = list(self._axes)
        self._numbers = {_plain(name): number for number, name in enumerate(self.names)}

    def __contains__(self, name: str) -> bool:
        return _plain(name) in self._numbers

    def number(self, name: str) -> int:
        """Return the frame's index in `names`. Raises ValueError if this planet lacks the frame."""
        if name not in self:
            more = "" if self._planet.has_pole else "; others need the planet's pole"
            raise ValueError(f"expected one of the frames {', '.join(self.names)}{more}")
        return self._numbers[_plain(name)]

    def alike(self, one: int, other: int) -> bool:
        """Return whether two frame numbers are aliases of the same frame."""
        return self._axes[self.names[one]] == self._axes[self.names[other]]

    def require_centre(self, centre: str) -> float:
        """Raise ValueError unless `centre` names this planet. Return a dummy 0, so that this can
        also serve as the `Column.parse` of a table's `center` column."""
        if _plain(centre) not in map(_plain, self._centres):
            raise ValueError(f"the orbit is about another body; expected {self.title.upper()}")
        return 0

    def turning(self, numbers: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
        return np.equal(numbers, self._numbers.get(_plain(self.fixed_name), -1))

    def spin_velocity(self, positions: Floats) -> Floats:
        """Return ω × r, which is added to a body-fixed velocity to give the inertial one."""
        spin_rad_s = (meridian_rad(self._planet, DAY_S) - meridian_rad(self._planet, 0)) / DAY_S
        return np.asarray(np.cross([0, 0, spin_rad_s], positions), np.float64)

    def in_own_frame(self, state: Floats, frame: int, frame_time_s: float, time_s: float) -> Floats:
        """Rotate a state from `frame` at `frame_time_s` to the planet's frame at `time_s`."""
        turn = self._equator(time_s).T @ self._axes[self.names[frame]](frame_time_s)
        return (state.reshape(2, 3) @ turn.T).ravel()

    def _equator(self, time_s: float) -> Floats:
        return to_earth_equator(self._planet, time_s) if self._planet.has_pole else np.eye(3)

    def _body_fixed(self, time_s: float) -> Floats:
        return self._equator(time_s) @ axes(math.degrees(meridian_rad(self._planet, time_s)), 0)


def _plain(name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", name.upper())
