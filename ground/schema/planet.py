"""The tables that describe the planet: its shape, gravity and mean atmosphere."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from flightsw.binding import lib
from ground.schema.bodies import BODIES, FIELDS, UNNAMED, is_body, name_of
from ground.schema.fields import Number, Positive, Table, flight_range

Latitude = Annotated[float, Field(ge=0, le=90, strict=True)]
WithRate = tuple[Number, Number]
Elements = tuple[Number, Number, Number, Number, Number, Number]

MAX_ECCENTRICITY = 0.1  # heliocentric; kept small because the C iterates Kepler's equation once

# The names that `atmosphere.columns` may give, and the quantity of each.
QUANTITIES = {
    name: name.partition("_")[0]
    for name in (
        "altitude_km",
        "altitude_m",
        "density_kg_m3",
        "density_kg_km3",
        "density_g_cm3",
        "temperature_k",
        "latitude_deg",
        "local_time_h",
        "ls_deg",
    )
}


class Planet(Table):
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9 _-]{0,29}$")]
    mu_km3_s2: Annotated[float, flight_range("planet.mu_km3_s2")]
    equatorial_radius_km: Annotated[float, flight_range("planet.equatorial_radius_km")]
    polar_radius_km: Annotated[float, flight_range("planet.polar_radius_km")]
    spin_rad_s: Annotated[float, flight_range("planet.spin_rad_s")]
    pole_right_ascension_deg: WithRate | None = None
    pole_declination_deg: WithRate | None = None
    meridian_deg: WithRate | None = None
    orbit: Elements | None = None
    orbit_rates: Elements | None = None

    @property
    def has_pole(self) -> bool:
        return self.pole_declination_deg is not None

    @property
    def has_sun(self) -> bool:
        """Whether the Sun's direction is known, and with it the local time and the season."""
        return self.has_pole and self.orbit is not None

    @model_validator(mode="before")
    @classmethod
    def _fill_from_shipped_body(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        name = name_of(values)
        return BODIES.get(name, {}).get("planet", {}) | values | {"name": name}

    @model_validator(mode="after")
    def _pole_and_orbit_are_valid(self) -> Self:
        for pair in ("pole_right_ascension_deg", "pole_declination_deg"), ("orbit", "orbit_rates"):
            if len({getattr(self, key) is None for key in pair}) > 1:
                raise ValueError("expected both {} and {}, or neither".format(*pair))
        if self.pole_declination_deg and abs(self.pole_declination_deg[0]) > 90:
            raise ValueError("expected a pole_declination_deg of -90 to 90")
        if self.orbit and self.orbit_rates:
            (axis_au, eccentricity, *_), rate_deg = self.orbit, self.orbit_rates[3]
            if not (0.1 < axis_au < 100 and 0 <= eccentricity <= MAX_ECCENTRICITY):
                raise ValueError(
                    "expected an orbit that begins with a semi-major axis of 0.1 to 100 au and an "
                    f"eccentricity of at most {MAX_ECCENTRICITY}"
                )
            kepler_deg = 36_000 / axis_au**1.5
            if not math.isclose(rate_deg, kepler_deg, rel_tol=0.02):
                raise ValueError(
                    f"expected the fourth of orbit_rates near {kepler_deg:.0f} degrees a century"
                )
        return self

    @model_validator(mode="after")
    def _nearly_spherical(self) -> Self:
        if not 0.98 <= self.polar_radius_km / self.equatorial_radius_km <= 1:
            raise ValueError("expected polar_radius_km at 98 to 100% of equatorial_radius_km")
        return self


class Gravity(Table):
    field: str
    j2: Annotated[float, Field(ge=0, le=0.005, strict=True)]
    file: Path | None = None
    degree: Annotated[int, Field(ge=2, le=lib.AB_MAX_DEGREE, strict=True)] | None = None
    sun: bool = False

    @field_validator("field")
    @classmethod
    def _built_in(cls, field: str) -> str:
        if field not in ("j2", *FIELDS):
            raise ValueError(f"expected one of j2, {', '.join(FIELDS)}")
        return field

    @model_validator(mode="before")
    @classmethod
    def _default_degree(cls, values: Any) -> Any:
        """Without a file, `degree` defaults to the built-in field's. With one it stays None."""
        built_in = isinstance(values, dict) and values.get("file") is None
        return {"degree": lib.AB_BUILT_IN_DEGREE} | values if built_in else values

    @model_validator(mode="after")
    def _degree_is_available(self) -> Self:
        if self.file is None and (self.degree or 0) > lib.AB_BUILT_IN_DEGREE:
            raise ValueError(
                f"degree = {self.degree}, but the built-in field ends at degree "
                f"{lib.AB_BUILT_IN_DEGREE}; give gravity.file"
            )
        return self


def mismatch(planet: Planet, gravity: Gravity) -> str:
    """Return an error message if [planet] and [gravity] conflict or lack a needed key, else ""."""
    name, sized = planet.name, planet.model_dump()
    if name in BODIES and not is_body(name, sized):
        return (
            f"[planet] does not have the size of {name.title()}; give planet.name, and its values"
        )
    for owner, body in BODIES.items():
        j2 = gravity.field == "j2" and math.isclose(gravity.j2, body["gravity"]["j2"], rel_tol=0.02)
        same_field = gravity.field == body["field"]["name"] or (j2 and name == UNNAMED)
        if same_field and gravity.file is None and not is_body(owner, sized):
            return (
                f"[planet] is not {owner.title()}, but has that body's gravity field; "
                f"give planet.name: {', '.join(BODIES)}, or another with its own values"
            )
    if gravity.sun and not planet.has_sun:
        return "gravity.sun needs the planet's orbit and pole; give them, or planet.name"
    if gravity.file and not planet.meridian_deg:
        return "gravity.file needs planet.meridian_deg; give it, or planet.name"
    return ""


class Atmosphere(Table):
    density_kg_m3: Annotated[float, Field(ge=0, le=100, strict=True)]
    reference_altitude_km: Annotated[float, Field(ge=0, le=1000, strict=True)]
    scale_height_km: Annotated[float, Field(ge=1, le=100, strict=True)]
    temperature_k: Annotated[float, Field(ge=20, le=5000, strict=True)]
    gas_constant_j_kg_k: Annotated[float, Field(ge=20, le=10_000, strict=True)]
    latitude_deg: Annotated[tuple[Latitude, ...], Field(max_length=lib.AB_MAX_LATITUDES)] = ()
    latitude_factor: tuple[Positive, ...] = ()
    night_factor: Annotated[float, Field(ge=0.01, le=1, strict=True)] = 1
    night_altitude_km: Annotated[float, Field(ge=0, le=1000, strict=True)] = 135
    night_base_km: Annotated[float, Field(ge=0, le=1000, strict=True)] = 116
    terminator_deg: Annotated[float, Field(ge=1, le=180, strict=True)] = 15
    storm_factor: Annotated[float, Field(gt=1, le=20, strict=True)] = 2.3
    storm_days: Annotated[float, Field(ge=0.1, le=1000, strict=True)] = 14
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
        given = [QUANTITIES[name] for name in columns if name in QUANTITIES]
        if len(set(given)) < len(given) or not {"altitude", "density"} <= set(given):
            raise ValueError(
                "expected an altitude and a density, and no quantity twice, among "
                f"{', '.join(QUANTITIES)}; columns with other names are skipped"
            )
        return columns

    @model_validator(mode="after")
    def _one_factor_per_latitude(self) -> Self:
        if len(self.latitude_deg) != len(self.latitude_factor):
            raise ValueError("expected one latitude_factor for each latitude_deg")
        return self

    @model_validator(mode="after")
    def _night_deepens_with_height(self) -> Self:
        if self.night_altitude_km < self.night_base_km + 1:
            raise ValueError("expected night_altitude_km at least 1 km above night_base_km")
        return self
