"""The tables that describe the planet: its shape, gravity and mean atmosphere."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from flightsw.binding import lib
from ground.physics.atmosphere import QUANTITIES
from ground.physics.gravity import GMM3, GMM3_MU_KM3_S2
from ground.scenario.fields import Positive, Table

Radius = Annotated[float, Field(ge=1_000, le=10_000, strict=True)]
Latitude = Annotated[float, Field(ge=0, le=90, strict=True)]


class Planet(Table):
    mu_km3_s2: Annotated[float, Field(ge=1e3, le=1e6, strict=True)]
    equatorial_radius_km: Radius
    polar_radius_km: Radius
    spin_rad_s: Annotated[float, Field(ge=-2e-4, le=2e-4, strict=True)]

    @model_validator(mode="after")
    def _nearly_round(self) -> Self:
        if not 0.98 <= self.polar_radius_km / self.equatorial_radius_km <= 1:
            raise ValueError("expected polar_radius_km at 98 to 100% of equatorial_radius_km")
        return self


class Gravity(Table):
    field: Literal["j2", "gmm3"]
    j2: Annotated[float, Field(ge=0, le=0.005, strict=True)]
    file: Path | None = None
    degree: Annotated[int, Field(ge=2, le=lib.AB_MAX_DEGREE, strict=True)] | None = None
    sun: bool = False

    @model_validator(mode="before")
    @classmethod
    def _whole_by_default(cls, values: Any) -> Any:
        """A file's own degree is known only once it is read, so there it stays None."""
        built_in = isinstance(values, dict) and values.get("file") is None
        return {"degree": lib.AB_BUILT_IN_DEGREE} | values if built_in else values

    @model_validator(mode="after")
    def _degree_is_there(self) -> Self:
        if self.file is None and (self.degree or 0) > lib.AB_BUILT_IN_DEGREE:
            raise ValueError(
                f"degree = {self.degree}, but the built-in field ends at degree "
                f"{lib.AB_BUILT_IN_DEGREE}; give gravity.file"
            )
        return self


def borrowed_from_mars(planet: Planet, gravity: Gravity) -> str:
    """What of Mars's another body would be flown with; empty for Mars, or if nothing."""
    own = [planet.mu_km3_s2, planet.equatorial_radius_km]
    if np.allclose(own, [GMM3_MU_KM3_S2, GMM3.radius_km], rtol=0.02):
        return ""
    mars_field = gravity.field == "gmm3" or np.isclose(gravity.j2, GMM3.j2, rtol=0.02)
    borrowed = {
        "prime meridian": gravity.file is not None,
        "gravity field": gravity.file is None and mars_field,
        "Sun": gravity.sun,
    }
    return " and ".join(name for name, taken in borrowed.items() if taken)


class Atmosphere(Table):
    density_kg_m3: Annotated[float, Field(ge=0, le=100, strict=True)]
    reference_altitude_km: Annotated[float, Field(ge=0, le=1000, strict=True)]
    scale_height_km: Annotated[float, Field(ge=1, le=100, strict=True)]
    temperature_k: Annotated[float, Field(ge=20, le=5000, strict=True)]
    gas_constant_j_kg_k: Annotated[float, Field(ge=20, le=10_000, strict=True)]
    latitude_deg: Annotated[tuple[Latitude, ...], Field(max_length=lib.AB_MAX_LATITUDES)] = ()
    latitude_factor: tuple[Positive, ...] = ()
    file: Path | None = None
    columns: tuple[str, ...] | None = None

    @field_validator("latitude_deg")
    @classmethod
    def _rising(cls, latitudes: tuple[float, ...]) -> tuple[float, ...]:
        if list(latitudes) != sorted(set(latitudes)):
            raise ValueError("expected latitudes in ascending order")
        return latitudes

    @field_validator("columns")
    @classmethod
    def _known_columns(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if columns is None:
            return None
        quantities = sorted(QUANTITIES[name] for name in columns if name in QUANTITIES)
        if quantities not in (["altitude", "density"], ["altitude", "density", "temperature"]):
            raise ValueError(
                f"expected an altitude, a density and perhaps a temperature among "
                f"{', '.join(QUANTITIES)}; columns with other names are skipped"
            )
        return columns

    @model_validator(mode="after")
    def _a_factor_each(self) -> Self:
        if len(self.latitude_deg) != len(self.latitude_factor):
            raise ValueError("expected one latitude_factor for each latitude_deg")
        return self
