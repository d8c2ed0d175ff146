"""The tables that describe the planet: its shape, gravity and mean atmosphere."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ground.scenario.fields import NonNegative, Number, Positive, Table


class Planet(Table):
    mu_km3_s2: Positive
    equatorial_radius_km: Positive
    polar_radius_km: Positive
    spin_rad_s: Number


class Gravity(Table):
    field: Literal["j2", "gmm3"]
    j2: Number
    file: Path | None = None
    degree: Annotated[int, Field(ge=2, le=120)] = 4
    sun: bool = False


class Atmosphere(Table):
    density_kg_m3: NonNegative
    reference_altitude_km: Number
    scale_height_km: Positive
    temperature_k: Positive
    gas_constant_j_kg_k: Positive
    latitude_deg: tuple[Number, ...] = ()
    latitude_factor: tuple[Positive, ...] = ()
    file: Path | None = None
