"""The frames and time scales that navigators use, brought to ours."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from ground.physics import mars
from ground.physics.epoch import parse_utc, seconds_since_j2000
from ground.physics.trajectory import Floats

OWN_FRAME = "MME_OF_DATE"

_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)
# TT less each scale, by their definitions. TDB is within 2 ms of TT.
_BEHIND_TT_S = {"TT": 0.0, "TDB": 0.0, "TAI": 32.184, "GPS": 51.184}
_MARS = ("MARS", "MARSBARYCENTER", "499", "4")  # its moons move its centre by under a metre


def _earth_equator(state: Floats, time_s: float) -> Floats:
    return state @ mars.to_earth_equator(time_s)


def _ecliptic(state: Floats, time_s: float) -> Floats:
    return _earth_equator(state @ mars.axes(0, mars.OBLIQUITY_DEG).T, time_s)


def _mars_equator_of_j2000(state: Floats, time_s: float) -> Floats:
    return _earth_equator(state @ mars.to_earth_equator(0).T, time_s)


def _body_fixed(state: Floats, time_s: float) -> Floats:
    spin_rad_s = (mars.meridian_rad(mars.DAY_S) - mars.meridian_rad(0)) / mars.DAY_S
    moving = state + np.array([[0, 0, 0], np.cross([0, 0, spin_rad_s], state[0])])
    turned: Floats = moving @ mars.axes(math.degrees(mars.meridian_rad(time_s)), 0).T
    return turned


# Each takes a position and a velocity, as two rows, to Mars's frame.
FRAMES: dict[str, Callable[[Floats, float], Floats]] = {
    OWN_FRAME: lambda state, _: state,
    **dict.fromkeys(("EME2000", "J2000", "ICRF"), _earth_equator),
    "ECLIPJ2000": _ecliptic,
    **dict.fromkeys(("MCI", "MME2000", "MARSIAU"), _mars_equator_of_j2000),
    "IAU_MARS": _body_fixed,
}


def frame_number(name: str) -> int:
    """Its place in FRAMES. Raises ValueError."""
    for number, frame in enumerate(FRAMES):
        if _plain(frame) == _plain(name):
            return number
    raise ValueError(f"expected one of the frames {', '.join(FRAMES)}")


def in_own_frame(state: Floats, frame: int, time_s: float) -> Floats:
    return list(FRAMES.values())[frame](state.reshape(2, 3), time_s).ravel()


def require_mars(centre: str) -> float:
    """Raises ValueError."""
    if _plain(centre) not in _MARS:
        raise ValueError("the orbit is about another body; expected MARS")
    return 0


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
