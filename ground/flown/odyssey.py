"""Mars Odyssey's aerobraking of 2001-02, as flown. data/README.md gives the credit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ground.flown.mission import read_fixes
from ground.physics.epoch import parse_utc, seconds_since_j2000
from ground.physics.mars import DAY_S
from ground.physics.trajectory import Floats

STATES = Path(__file__).parent / "data" / "odyssey_nav_states.csv"
BURNS = STATES.with_name("odyssey_burns.csv")
EPOCH_UTC = "2001-11-06T19:00:32"

_MU_KM3_S2 = 42828.37285
_SURFACE_KM = 3376.2


@dataclass(frozen=True)
class Span:
    """Part of the flight, between two apoapsis radii."""

    from_radius_km: float
    to_radius_km: float
    first_periapsis: int
    last_periapsis: int
    days: float
    delta_v_mps: float  # of the trim burns
    lowering_delta_v_mps: float
    burns: int
    exit_delta_v_mps: float | None
    hot_passes: int
    hot_above_w_cm2: float
    hot_among_passes: int
    peak_heat_rate_w_cm2: float | None

    @property
    def passes(self) -> int:
        return self.last_periapsis - self.first_periapsis + 1


FLOWN = (
    # The hot passes are Falcone and Putnam's count, from 10,038 km to the end of aerobraking.
    Span(10_038, 4_904, 127, 248, 15.9, 4.63, 0.0, 7, None, 9, 0.25, 210, None),
    # The heating is that of the main phase.
    Span(28_533, 3_900, 20, 336, 65.5, 14.2, 1.194, 25, 19.82, 18, 0.32, 153, 0.514),
)


def flown_span(start_radius_km: float, target_radius_km: float) -> Span | None:
    """The part of the flight that did the same task, to within 2% at each end."""
    for span in FLOWN:
        ratios = start_radius_km / span.from_radius_km, target_radius_km / span.to_radius_km
        if all(abs(ratio - 1) < 0.02 for ratio in ratios):
            return span
    return None


def flown_track() -> dict[str, Floats]:
    """The osculating orbit at each navigation state, with days counted from the first."""
    epoch_s = seconds_since_j2000(parse_utc(EPOCH_UTC))
    fixes = read_fixes(STATES, epoch_s, _MU_KM3_S2, _SURFACE_KM)
    return {
        "periapsis": np.array([fix.after_periapsis for fix in fixes]),
        "days": np.array([(fix.time_s - epoch_s) / DAY_S for fix in fixes]),
        "apoapsis_radius_km": np.array([fix.orbit[0] for fix in fixes]),
        "periapsis_radius_km": np.array([fix.orbit[1] for fix in fixes]),
    }
