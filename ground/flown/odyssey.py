"""Mars Odyssey's aerobraking of 2001-02, as flown. data/README.md gives the credit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ground.epoch import DAY_S, parse_utc, seconds_since_j2000
from ground.flown.mission import read_fixes
from ground.physics.trajectory import Floats
from ground.schema.planet import Planet

STATES = Path(__file__).parent / "data" / "odyssey_nav_states.csv"
BURNS = STATES.with_name("odyssey_burns.csv")
EPOCH_UTC = "2001-11-06T19:00:32"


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

    @property
    def passes(self) -> int:
        return self.last_periapsis - self.first_periapsis + 1


FLOWN = (
    Span(10_038, 4_904, 127, 248, 15.9, 4.63, 0.0, 7, None),
    Span(28_533, 3_900, 20, 336, 65.5, 14.2, 1.194, 25, 19.82),
)


@dataclass(frozen=True)
class Heating:
    """A campaign's totals and heating between the apoapsis radii of HEATING_RADII_KM."""

    passes: float
    days: float
    burns: float
    delta_v_mps: float
    mean_heat_rate_w_cm2: float  # the mean of each pass's peak heat rate
    peak_heat_rate_w_cm2: float
    passes_above: tuple[float, ...]  # the number of passes above each of HEAT_LEVELS_W_CM2


# Heating data exist only for periapses 19 to 171. These are the apoapsis radii before 19 and after
# 171, interpolated between navigation states, and so accurate to about 100 km.
HEATING_RADII_KM = (28_900, 7_300)
HEAT_LEVELS_W_CM2 = (0.25, 0.32, 0.45)
FLOWN_HEATING = Heating(153, 49.0, 13, 2.92, 0.224, 0.514, (50, 18, 2))


def flown_span(start_radius_km: float, target_radius_km: float) -> Span | None:
    """Return the span that starts and ends within 2% of these apoapsis radii, if there is one."""
    for span in FLOWN:
        ratios = start_radius_km / span.from_radius_km, target_radius_km / span.to_radius_km
        if all(abs(ratio - 1) < 0.02 for ratio in ratios):
            return span
    return None


def flown_heating(start_radius_km: float, target_radius_km: float) -> Heating | None:
    """Return Odyssey's heating if a flight starts near 28,900 km and ends at or below 7,300 km."""
    high_km, low_km = HEATING_RADII_KM
    covered = 0.98 < start_radius_km / high_km < 1.05 and target_radius_km <= low_km
    return FLOWN_HEATING if covered else None


def flown_track() -> dict[str, Floats]:
    """The osculating orbit at each navigation state, with days counted from the first."""
    epoch_s = seconds_since_j2000(parse_utc(EPOCH_UTC))
    fixes = read_fixes(STATES, epoch_s, Planet.model_validate({"name": "mars"}))
    return {
        "periapsis": np.array([fix.after_periapsis for fix in fixes]),
        "days": np.array([(fix.time_s - epoch_s) / DAY_S for fix in fixes]),
        "apoapsis_radius_km": np.array([fix.orbit[0] for fix in fixes]),
        "periapsis_radius_km": np.array([fix.orbit[1] for fix in fixes]),
    }
