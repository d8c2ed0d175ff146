"""The planet as only the truth knows it: its real or drawn gravity, and air from outside."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib, pointer
from ground.physics import atmosphere, gravity
from ground.physics.planet import TruePlanet, known_field, middle_km, true_planet, zonal_values
from ground.physics.record import read_record
from ground.scenario import Scenario

DRAWN_DEGREE = 12
SPECTRUM_BREAK = 10  # the degree above which the second of `truth.gravity_rms` holds
PROFILE_STEP_KM, PROFILE_TOP_KM = 0.25, 400.0


@dataclass(frozen=True)
class Dispersions:
    planet: TruePlanet
    values: dict[str, Any]  # the fields of an `ab_world`, which point into arrays that they keep


def dispersions(scenario: Scenario) -> Dispersions:
    zonals = zonal_values(scenario, known_field(scenario))
    field, spectrum = _gravity(scenario, len(zonals["zonals"]))
    mean, outside = _profiles(scenario)
    planet = true_planet(scenario, field, mean)
    if not (scenario.gravity.file or scenario.truth.gravity_file):  # a file has its own
        planet.pointer.has_zonals, planet.pointer.zonals = zonals["has_zonals"], zonals["zonals"]
    if scenario.truth.scale_height_km[1] and not planet.pointer.air_table:
        _pivot_among_the_passes(scenario, planet)
    values = {"planet": planet.pointer, "outside_air": outside | _record(scenario)}
    if spectrum is not None:
        values["gravity_spectrum"] = pointer("double", spectrum)
    return Dispersions(planet, values)


def _gravity(
    scenario: Scenario, zonals: int
) -> tuple[gravity.Field | None, NDArray[np.float64] | None]:
    """The true field if it is not the known one, and the RMS of the terms that each case adds."""
    truth, planet = scenario.truth, scenario.planet
    if truth.gravity_file is not None:
        radius_km, mu = planet.equatorial_radius_km, planet.mu_km3_s2
        return gravity.read_field(truth.gravity_file, truth.gravity_degree, radius_km, mu), None
    degree = truth.gravity_degree or DRAWN_DEGREE
    known = known_field(scenario) or gravity.oblate(
        planet.equatorial_radius_km, scenario.gravity.j2
    )
    if not any(truth.gravity_rms) or known.degree >= degree:
        return None, None
    # The C keeps only a field above the built-in degree in a table of its own.
    size = max(degree, lib.AB_BUILT_IN_DEGREE + 1) + 1
    n, m = np.indices((size, size))
    rms = np.where(n > SPECTRUM_BREAK, *truth.gravity_rms[::-1]) / np.maximum(n, 1) ** 2  # Kaula
    drawn = rms * (1 + 1j * (m > 0)) * ((n > known.degree) & (n <= degree) & (m <= n))
    drawn[known.degree + 1 : lib.AB_BUILT_IN_DEGREE + 1 + zonals, 0] = 0  # these are known
    padded = np.pad(known.coefficients, (0, size - len(known.coefficients)))
    spectrum = gravity.terms(gravity.Field(known.radius_km, drawn), size - 1)
    return gravity.Field(known.radius_km, padded), spectrum


def _profiles(scenario: Scenario) -> tuple[atmosphere.Profile | None, dict[str, Any]]:
    """The mean of `truth.atmosphere_file`, and each run of a Monte Carlo set over that mean."""
    path, planet = scenario.truth.atmosphere_file, scenario.planet
    if path is None:
        return None, {}
    radii_km = planet.equatorial_radius_km, planet.polar_radius_km
    kelvin = scenario.atmosphere.temperature_k
    runs = atmosphere.read_profiles(path, None, kelvin, middle_km(scenario), radii_km)
    grid = np.arange(0, PROFILE_TOP_KM, PROFILE_STEP_KM)
    logs = np.array([run.at(grid).log_density for run in runs])
    # The integrator needs air that thins with height. What a run has besides is sampled.
    smooth = np.minimum.accumulate(logs.mean(axis=0))
    mean = atmosphere.Profile(grid, smooth, runs[0].at(grid).temperature_k)
    return mean.at(atmosphere.GRID_KM), {
        "profiles": pointer("float", (logs - smooth).astype(np.float32)),
        "profile_count": len(runs),
        "profile_rows": len(grid),
        "profile_step_km": PROFILE_STEP_KM,
    }


def _record(scenario: Scenario) -> dict[str, Any]:
    if scenario.variation.record is None:
        return {}
    series = read_record(scenario.variation.record)
    starts = np.cumsum([0, *map(len, series)], dtype=np.int32)
    return {
        "record": pointer("double", np.concatenate(series)),
        "series_starts": pointer("int32_t", starts),
        "series": len(series),
    }


def _pivot_among_the_passes(scenario: Scenario, planet: TruePlanet) -> None:
    """A case's scale height turns the air about the reference altitude, if passes may fly there."""
    limits, air = scenario.limits, planet.pointer
    if not limits.lowest_altitude_km <= air.reference_altitude_km <= limits.highest_altitude_km:
        air.density_kg_m3 = planet.density_kg_m3(middle_km(scenario))
        air.reference_altitude_km = middle_km(scenario)
