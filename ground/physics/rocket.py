"""Impulsive burns."""

import math

STANDARD_GRAVITY_MPS2 = 9.80665


def apse_burn_mps(mu_km3_s2: float, here_km: float, from_km: float, to_km: float) -> float:
    """Return |ΔV| at apsis radius `here_km` to move the other apsis from `from_km` to `to_km`."""
    before, after = (
        math.sqrt(2 * mu_km3_s2 * (1 / here_km - 1 / (here_km + there_km)))
        for there_km in (from_km, to_km)
    )
    return 1000 * abs(after - before)


def propellant_kg(mass_kg: float, burn_mps: float, isp_s: float) -> float:
    """Return what a burn uses, by the rocket equation: m (1 - exp(-ΔV / (Isp g0)))."""
    return -mass_kg * math.expm1(-burn_mps / (isp_s * STANDARD_GRAVITY_MPS2))
