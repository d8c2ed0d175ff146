"""The protocol by which a user's simulator supplies the dynamics. See docs/own-simulator.md.

The frame is inertial and centred on the planet: z along its pole, x at the node of its equator on
Earth's J2000 equator. Times are seconds since J2000."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ground.physics.gravity import Field
from ground.physics.trajectory import Floats
from ground.scenario import Scenario

__all__ = ["Atmosphere", "Controls", "Simulator", "Start", "State"]

Vector = Sequence[float] | Floats


class Start(NamedTuple):
    """What a simulator is built from, once for each case. The spacecraft is at apoapsis."""

    time_s: float
    position_km: Floats
    velocity_km_s: Floats
    mass_kg: float
    scenario: Scenario
    seed: int  # for the simulator's own random draws: 32 bits, from the run's seed and the case
    gravity: Field  # the scenario's true field in this case, for a simulator that wants it
    panel_share: float = 0.0  # the part of the face-on drag that turns, with this case's error


class Controls(NamedTuple):
    """What holds throughout one call of `Simulator.advance`."""

    mass_kg: float
    thrust_n: tuple[float, float, float] = (0.0, 0.0, 0.0)  # in the inertial frame
    panel_angle_deg: float = 90.0  # to the flow, errors included: 90 is face-on, and 0 feathered


class State(NamedTuple):
    """What a simulator reports. Each optional value is given always, or never."""

    position_km: Vector
    velocity_km_s: Vector
    drag_mps2: float  # the deceleration along the flow
    density_kg_m3: float | None = None
    heat_rate_w_cm2: float | None = None  # face-on; by default, it comes from the density
    panel_temperature_c: float | None = None  # by default, it is computed from the heat rate
    # The mean reading since the last call, errors included. The instrument's axis points along the
    # velocity while there is thrust, and otherwise along the drag.
    accelerometer_mps2: float | None = None


class Simulator(Protocol):
    """A user's simulator. `--truth MODULE:NAME` names a class or function that takes a `Start` and
    returns one. It may also have a method `set_atmosphere`, which takes an `Atmosphere`.
    One that acts on `Controls.panel_angle_deg` says so with the attribute `turns_panels = True`."""

    def advance(self, time_s: float, controls: Controls) -> State:
        """Integrate to `time_s`, which is never in the past, and report the state there."""


class Atmosphere(NamedTuple):
    """The scenario's true atmosphere in the coming pass, for a simulator that has none of its own.

    In second i, density = density_kg_m3[i] × exp((radius_km[i] − r) / scale_height_km), where r is
    the spacecraft's radius as that second begins. Outside these seconds the density is 0."""

    start_s: float  # when second 0 begins
    density_kg_m3: Floats
    radius_km: Floats
    scale_height_km: float
    tailwind_km_s: float  # beyond the atmosphere's rotation with the planet
    drag_area_m2: float  # this case's true drag coefficient × area, with the panels face-on
