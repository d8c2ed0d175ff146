"""Missions drawn from all that we mean to fly: to train one policy on, and to judge it by."""

import math
from datetime import datetime
from typing import Any

import numpy as np

from ground.physics.pace import pass_radius_km, period_s, steady_pace
from ground.scenario import Scenario, load_scenario
from ground.scenario.bodies import BODIES

MASS_KG, LOADING_KG_M2 = (10, 5000), (20, 80)
HIGHEST_APOAPSIS_KM, LOWEST_START_KM, LOWEST_TARGET_KM = 100_000, 3000, 600  # the last two: heights
ALLOWABLE_W_CM2 = 0.35, 1.0
LOSS_CHANCE = 1e-4, 1e-2
HOURS_BETWEEN_BURNS = 3, 72
OPTIONAL_SHARE, SPACED_SHARE = 0.25, 0.5  # of missions that have each optional limit, and a spacing
PULSE_S = 200  # a heat load is drawn as that of the allowable heat rate for about this long
TOLERANCE_MPS = 0.3  # the tolerance is what this much drag takes off the target, or else 10 km
TIMING_SHARE = 1 / 250  # of the first period: the least window that a long orbit is given


def drawn_mission(base: Scenario, seed: int, number: int, most_passes: int) -> Scenario:
    """`base`, with another planet, vehicle, task and limits. Its cases have any angles and date.

    The target is the drawn one, or else as low as `most_passes` in the corridor would reach."""
    random = np.random.default_rng([seed, number])

    def between(low: float, high: float) -> float:
        return float(f"{low * (high / low) ** random.random():.3g}")

    def sometimes(value: float) -> float:
        return value if random.random() < OPTIONAL_SHARE else 0

    name = list(BODIES)[number % len(BODIES)]
    planet, top_km = BODIES[name]["planet"], BODIES[name]["limits"]["highest_altitude_km"]
    radius_km, mass_kg = planet["equatorial_radius_km"], between(*MASS_KG)
    start_km = between(radius_km + LOWEST_START_KM, HIGHEST_APOAPSIS_KM)
    target_km = radius_km + between(LOWEST_TARGET_KM, 0.7 * (start_km - radius_km))
    allowable = between(*ALLOWABLE_W_CM2)
    speed_km_s = math.sqrt(1.5 * planet["mu_km3_s2"] / radius_km)
    spaced = random.random() < SPACED_SHARE
    first_s = period_s(planet["mu_km3_s2"], (start_km + radius_km) / 2)
    settings: dict[str, Any] = {
        "name": f"mission {number}",
        "planet.name": name,
        "vehicle": {
            "mass_kg": mass_kg,
            "propellant_kg": 0.15 * mass_kg,
            "area_m2": mass_kg / between(*LOADING_KG_M2),
        },
        "start": {
            "epoch_utc": [datetime(2020, 1, 1), datetime(2022, 1, 1)],
            "apoapsis_radius_km": start_km,
            "periapsis_radius_km": radius_km + top_km + 20,
            "inclination_deg": [0, 179],
            "raan_deg": [0, 360],
            "aop_deg": [0, 360],
        },
        "target.apoapsis_radius_km": target_km,
        "limits": {
            "heat_rate_w_cm2": allowable,
            "corridor_w_cm2": [0.1 * allowable, between(0.45, 0.65) * allowable],
            "dynamic_pressure_pa": sometimes(between(7, 12) * allowable / speed_km_s),
            "heat_load_j_cm2": sometimes(between(0.7, 1.5) * allowable * PULSE_S),
            "panel_temperature_c": sometimes(between(120, 200)),
            "lifetime_h": sometimes(random.choice([24, 48])),
            "loss_chance": between(*LOSS_CHANCE),
            "hours_between_burns": spaced * between(*HOURS_BETWEEN_BURNS),
            "timing_s": min(max(base.limits.timing_s, TIMING_SHARE * first_s), 1500),
        },
        "truth.variation_scale": [0.5, 1.3],
        "flight.fix_interval_days": 7,
    }
    mission = load_scenario(base, settings)

    pace = steady_pace(mission, 0.3 * allowable, target_km, start_km)
    nearest_km = np.interp(pace.passes[-1] - most_passes, pace.passes, pace.apoapsis_radius_km)
    axis_km = (nearest_km + pass_radius_km(mission)) / 2
    km_per_mps = 4e-3 * axis_km**2 * speed_km_s / planet["mu_km3_s2"]  # vis-viva
    tolerance_km = max(10, round(TOLERANCE_MPS * km_per_mps))
    target = {"apoapsis_radius_km": round(nearest_km), "tolerance_km": tolerance_km}
    return load_scenario(mission, {"target": target})
