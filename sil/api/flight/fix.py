"""A fix: the ground's orbit determination solution for one apoapsis."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from flightsw.errors import InputError
from ground.physics.frames import OWN_FRAME
from ground.scenario import Scenario, load_scenario
from ground.schema.plausibility import MAX_RADIUS_KM
from sil.api.flight.apsis import at_coming_apsis
from sil.api.flight.checks import finite_array, require_finite

# Each uncertainty of a fix, and the key under the scenario's `[errors]` that is its default.
SIGMAS = {
    "time_sigma_s": "fix_time_s",
    "apoapsis_sigma_km": "apoapsis_km",
    "periapsis_sigma_km": "periapsis_km",
    "angle_sigma_deg": "angle_deg",
}


class FixKind(StrEnum):
    """Which apoapsis a fix describes, and whether the flight software may reject it."""

    CURRENT = auto()  # the apoapsis of this decision
    LATE = auto()  # the previous apoapsis, before its burn
    IMPOSED = auto()  # as CURRENT, but it replaces the estimated orbit unchecked


@dataclass(frozen=True)
class Fix:
    """The osculating orbit at an apoapsis, before its burn, in the planet's equator of date.

    Before capture the orbit is a hyperbola. Its apoapsis radius is then a(1 + e), which is
    negative, and its time is that of periapsis.

    Attributes:
        apoapsis_time_s: In seconds since J2000.
        apoapsis_radius_km, periapsis_radius_km: From the planet's centre.
        inclination_deg, raan_deg, aop_deg: The inclination, the right ascension of the ascending
            node, and the argument of periapsis.
        time_sigma_s, apoapsis_sigma_km, periapsis_sigma_km, angle_sigma_deg: The stated 1σ errors.
            None takes the value in the scenario's `[errors]`.
    """

    apoapsis_time_s: float
    apoapsis_radius_km: float
    periapsis_radius_km: float
    inclination_deg: float
    raan_deg: float
    aop_deg: float
    _: KW_ONLY
    kind: FixKind = FixKind.CURRENT
    time_sigma_s: float | None = None
    apoapsis_sigma_km: float | None = None
    periapsis_sigma_km: float | None = None
    angle_sigma_deg: float | None = None

    def __post_init__(self) -> None:
        numbers = {
            name: value
            for name, value in vars(self).items()
            if name != "kind" and not (name in SIGMAS and value is None)
        }
        require_finite(numbers, numbers.values())
        apoapsis_km, periapsis_km = self.apoapsis_radius_km, self.periapsis_radius_km
        if self.kind not in _KINDS:
            self._refuse("kind", f"one of {', '.join(_KINDS)}")
        if not 0 < periapsis_km <= MAX_RADIUS_KM:
            self._refuse("periapsis_radius_km", f"0 to {MAX_RADIUS_KM:,.0f} km; is it in metres?")
        if 0 <= apoapsis_km < periapsis_km or apoapsis_km > MAX_RADIUS_KM:
            self._refuse("apoapsis_radius_km", f"the periapsis radius to {MAX_RADIUS_KM:,.0f} km")
        if not 0 <= self.inclination_deg <= 180:
            self._refuse("inclination_deg", "0 to 180")
        for name in SIGMAS:
            if numbers.get(name, 0) < 0:
                self._refuse(name, "0 or more")

    def _refuse(self, name: str, expected: str) -> None:
        raise InputError(f"{name} = {getattr(self, name)!r:.60}: expected {expected}")

    @classmethod
    def from_state(
        cls,
        scenario: str | Path | Scenario,
        time_s: float,
        position_km: ArrayLike,
        velocity_km_s: ArrayLike,
        *,
        frame: str = OWN_FRAME,
        kind: FixKind = FixKind.CURRENT,
        time_sigma_s: float | None = None,
        apoapsis_sigma_km: float | None = None,
        periapsis_sigma_km: float | None = None,
        angle_sigma_deg: float | None = None,
    ) -> Self:
        """Propagate a Cartesian state to the coming apoapsis, in the scenario's gravity.

        The state must be at apoapsis, or climbing to it and clear of the atmosphere. A state on an
        arrival hyperbola gives the fix for the capture burn.

        Args:
            time_s: The state's time, in seconds since J2000.
            frame: The planet-centred axes, by any name that an orbit file may use, as "EME2000".
        """
        require_finite(["time_s"], [time_s])
        position = finite_array("position_km", position_km, 3)
        state = np.append(position, finite_array("velocity_km_s", velocity_km_s, 3))
        scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        apsis_s, orbit = at_coming_apsis(scenario, time_s, state, frame)
        return cls(
            apsis_s,
            *orbit,
            kind=kind,
            time_sigma_s=time_sigma_s,
            apoapsis_sigma_km=apoapsis_sigma_km,
            periapsis_sigma_km=periapsis_sigma_km,
            angle_sigma_deg=angle_sigma_deg,
        )


_KINDS = tuple(FixKind)
