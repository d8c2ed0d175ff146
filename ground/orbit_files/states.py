"""Cartesian states as a file gives them, and their osculating elements in the planet's frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightsw.errors import InputError
from ground.epoch import iso_utc
from ground.physics.frames import Frames
from ground.physics.trajectory import Floats, osculating
from ground.schema.planet import Planet
from ground.schema.plausibility import MAX_RADIUS_KM

Read = TypeVar("Read")


@dataclass(frozen=True)
class States:
    """The states read from one file. Each array has one row for each state."""

    path: Path
    lines: NDArray[np.int64]  # the line number in the file, or 0 if unknown
    times_s: Floats
    vectors: Floats  # position and inertial velocity, in km and km/s, on the axes of its frame
    frames: Floats  # frame numbers, as `Frames.number` returns them
    frame_times_s: Floats  # the epoch at which the frame's axes are evaluated
    usable_from_s: Floats  # OEM USEABLE_START_TIME; earlier states are interpolation padding

    def rows(self, chosen: ArrayLike) -> "States":
        arrays = (getattr(self, field.name) for field in fields(self)[1:])
        return States(self.path, *(array[chosen] for array in arrays))

    def where(self, row: int) -> str:
        line, date = self.lines[row], iso_utc(self.times_s[row])
        return f"{self.path}, line {line}" if line else f"{self.path}, the state at {date}"


def states_of(
    path: Path,
    known: Frames,
    lines: ArrayLike,
    times_s: ArrayLike,
    vectors: ArrayLike,
    frames: ArrayLike,
    frame_epochs_s: ArrayLike = math.nan,
    usable_from_s: ArrayLike = -math.inf,
) -> States:
    """Build `States`. Add ω × r to body-fixed velocities, unless a frame epoch fixes the axes."""
    states = np.array(vectors, np.float64).reshape(-1, 6)
    if not (count := len(states)):
        raise InputError(f"{path}: no usable state; expected at least one")
    times, numbers, epochs, usable = (
        np.full(count, values, np.float64)
        for values in (times_s, frames, frame_epochs_s, usable_from_s)
    )
    turning = known.turning(numbers) & np.isnan(epochs)
    states[turning, 3:] += known.spin_velocity(states[turning, :3])
    frame_times = np.where(np.isnan(epochs), times, epochs)
    return States(path, np.full(count, lines), times, states, numbers, frame_times, usable)


def keyword(path: Path, key: str, read: Callable[[str], Read], text: str) -> Read:
    """Return `read(text)`. A ValueError becomes an InputError that names the file and the key."""
    try:
        return read(text)
    except ValueError as error:
        raise InputError(f"{path}: {key} = {text[:60]}: {error}") from None


def elements_of(states: States, planet: Planet) -> Floats:
    """Return each state's five osculating elements and its true anomaly in degrees."""
    frames, mu = Frames(planet), planet.mu_km3_s2
    rows = np.empty((len(states.times_s), 6))
    for row, vector in enumerate(states.vectors):
        state = frames.in_own_frame(
            vector, int(states.frames[row]), states.frame_times_s[row], states.times_s[row]
        )
        radius_km, speed_km_s = math.hypot(*state[:3]), math.hypot(*state[3:])
        axis_inverse = 2 / max(radius_km, 1) - speed_km_s * speed_km_s / mu
        if not (radius_km > planet.polar_radius_km and axis_inverse > 2 / MAX_RADIUS_KM):
            fault = f"is no closed orbit of {frames.title}; is it about another body?"
        elif math.hypot(*np.cross(state[:3], state[3:])) ** 2 < mu * 1000:
            fault = "falls nearly straight down; are the units right?"
        else:
            elements, anomaly_rad = osculating(state, mu)
            rows[row] = *elements, math.degrees(anomaly_rad)
            continue
        found = f"{speed_km_s:.4g} km/s at a radius of {radius_km:.5g} km"
        raise InputError(f"{states.where(row)}: {found} {fault}")
    return rows
