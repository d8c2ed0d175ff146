"""Propagate a batch of orbits through one pass each, in a scenario's mean atmosphere."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightsw.binding import STATUSES, dtype_of, ffi, lib, pointer
from flightsw.errors import InputError
from ground.machine import core_count
from ground.orbit_files.reading import BURN, DATE, ORBIT, read_orbits
from ground.physics.atmosphere import stamp_of
from ground.physics.planet import TruePlanet, drag_values, epoch_s, true_planet
from ground.physics.track import periapsis_places
from ground.physics.trajectory import Floats
from ground.scenario import Scenario, load_scenario

RESULTS = ("peak_heat_rate_w_cm2", "heat_load_j_cm2", "periapsis_altitude_km", "duration_s")
ORBITS_PER_TASK = 2500  # orbits given to one thread at a time


def propagate(
    scenario: Scenario | str | Path,
    orbits: ArrayLike | Path,
    delta_v_mps: ArrayLike = 0.0,
    time_s: ArrayLike | None = None,
) -> dict[str, NDArray[Any]]:
    """Apply a burn at apoapsis and propagate to the next apoapsis, for each orbit.

    `orbits` is an (n, 5) array, or an OPM, OEM or CSV file whose burns are added to `delta_v_mps`.
    `time_s` is in seconds since J2000; it defaults to the file's dates, or else to the middle of
    the scenario's start dates. Where `status` is not `ok`, the results cover a partial orbit."""
    scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    if isinstance(orbits, str | Path):
        table = read_orbits(Path(orbits), scenario)
        orbits = np.transpose([table[name] for name in ORBIT])
        delta_v_mps = _per_orbit("delta_v_mps", delta_v_mps, len(orbits)) + table[BURN.name]
        time_s = table[DATE.name] if time_s is None else time_s
    starts = _floats("orbits", orbits)
    if starts.ndim != 2 or starts.shape[1] != len(ORBIT):
        raise InputError(f"orbits has shape {starts.shape}; expected (n, 5): {', '.join(ORBIT)}")
    count, planet = len(starts), _planet(scenario)
    burns = _per_orbit("delta_v_mps", delta_v_mps, count)
    times = _per_orbit("time_s", epoch_s(scenario) if time_s is None else time_s, count)
    passes = np.empty(count, dtype_of("ab_pass"))
    if planet.grid and not planet.grid.is_global():
        places = periapsis_places(planet.pointer, starts, times)
        planet.grid.require_cover(places, "an orbit has its periapsis at")
    latitudes = ffi.new("ab_latitude_profile *", planet.latitude_profile)
    climatology = ffi.new("ab_climatology *", planet.climatology)
    drag = ffi.new("ab_drag *", drag_values(scenario))

    def fly(first: int) -> None:
        rows = slice(first, first + ORBITS_PER_TASK)
        lib.ab_propagate_in_climate(
            planet.pointer,
            latitudes,
            climatology,
            drag,
            len(starts[rows]),
            pointer("ab_orbit", starts[rows]),
            pointer("double", burns[rows]),
            pointer("double", times[rows]),
            pointer("ab_pass", passes[rows]),
        )

    if count <= ORBITS_PER_TASK:
        fly(0)
    else:
        with ThreadPoolExecutor(core_count()) as pool:
            list(pool.map(fly, range(0, count, ORBITS_PER_TASK)))
    return (
        dict(zip(ORBIT, starts.T, strict=True))
        | {f"next_{name}": passes["next"][name] for name in ORBIT}
        | {name: passes[name] for name in RESULTS}
        | {"status": np.array(STATUSES).take(passes["status"])}
    )


def _planet(scenario: Scenario) -> TruePlanet:
    """Return the scenario's planet from a cache, rebuilt if its gravity or density file changes."""
    files = scenario.gravity.file, scenario.atmosphere.file
    return _cached_planet(scenario, tuple(stamp_of(path) for path in files if path))


@lru_cache(maxsize=8)
def _cached_planet(scenario: Scenario, _stamps: tuple[object, ...]) -> TruePlanet:
    return true_planet(scenario)


def _floats(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected numbers: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{name}{place} is NaN or infinite; expected a finite number")
    return array


def _per_orbit(name: str, values: ArrayLike, count: int) -> Floats:
    array = _floats(name, values)
    if array.shape not in ((), (1,), (count,)):
        raise InputError(f"{name} has shape {array.shape}; expected one number, or {count}")
    return np.full(count, array)
