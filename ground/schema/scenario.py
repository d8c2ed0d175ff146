"""What a scenario holds. docs/scenarios.md describes each key."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from flightsw.binding import lib
from ground.schema.fields import (
    NonNegative,
    NonNegativeRange,
    Positive,
    PositiveRange,
    Range,
    Share,
    Table,
    Utc,
    UtcRange,
)
from ground.schema.operations import Command, Fault
from ground.schema.planet import Atmosphere, Gravity, Planet

MAX_PASSES = 20_000

Sigma = Annotated[float, Field(ge=0, le=2, strict=True)]
Passes = Annotated[int, Field(ge=1, le=MAX_PASSES, strict=True)]
HeatRate = Annotated[float, Field(gt=0, le=20, strict=True)]
GravityRms = Annotated[float, Field(ge=0, le=0.01, strict=True)]
Altitude = Annotated[float, Field(ge=0, le=2000, strict=True)]


class Vehicle(Table):
    mass_kg: Annotated[float, Field(ge=0.1, le=100_000, strict=True)]
    propellant_kg: NonNegative
    area_m2: Annotated[float, Field(ge=0.001, le=10_000, strict=True)]
    isp_s: Positive
    drag_coefficient: Annotated[float, Field(gt=0, le=10, strict=True)] | Literal["plate"]


class Panel(Table):
    """A solar panel as one thermal node. The defaults are our assumptions."""

    heat_capacity_j_m2_k: Annotated[float, Field(ge=10, le=1e6, strict=True)] = 1800
    accommodation: Annotated[float, Field(gt=0, le=1, strict=True)] = 0.9
    emissivity: Share = 0.8
    rest_temperature_k: Annotated[float, Field(ge=20, le=1000, strict=True)] = 230


class Start(Table):
    epoch_utc: UtcRange
    apoapsis_radius_km: PositiveRange
    periapsis_radius_km: PositiveRange
    inclination_deg: Range
    raan_deg: Range
    aop_deg: Range


class Arrival(Table):
    excess_speed_km_s: Annotated[float, Field(gt=0, le=15, strict=True)]
    engine_isp_s: Positive
    burn_error: Share


class Target(Table):
    apoapsis_radius_km: Positive
    tolerance_km: Annotated[float, Field(gt=0, le=1000, strict=True)]
    exit_altitude_km: Altitude
    date_utc: Utc | None = None
    date_tolerance_days: Positive = 2
    local_time_h: Annotated[float, Field(ge=0, le=24, strict=True)] | None = None
    local_time_tolerance_min: Annotated[float, Field(gt=0, le=720, strict=True)] = 10


class Limits(Table):
    corridor_w_cm2: PositiveRange
    heat_rate_w_cm2: HeatRate
    dynamic_pressure_pa: NonNegative = 0
    heat_load_j_cm2: NonNegative = 0
    panel_temperature_c: Annotated[float, Field(ge=-200, le=3000, strict=True)] = 0
    loss_chance: Annotated[float, Field(ge=1e-7, le=0.5, strict=True)] = 0.001
    timing_s: Annotated[float, Field(ge=0, le=1500, strict=True)] = 225
    lowest_altitude_km: Altitude
    highest_altitude_km: Altitude
    lifetime_h: Annotated[float, Field(ge=0, le=48, strict=True)] = 0
    lifetime_altitude_km: Altitude = 300
    passes_between_burns: Passes = 1
    hours_between_burns: Annotated[float, Field(ge=0, le=1000, strict=True)] = 0
    conjunction_deg: Annotated[float, Field(ge=0, le=20, strict=True)] = 0
    safe_days: Annotated[float, Field(ge=0, le=365, strict=True)] = 30
    max_passes: Passes | None = None


class Flight(Table):
    """How the flight software is set up."""

    actions_mps: Annotated[
        tuple[Annotated[float, Field(ge=-10, le=10, strict=True)], ...],
        Field(min_length=3, max_length=lib.AB_MAX_ACTIONS),
    ]
    max_burn_mps: Annotated[float, Field(gt=0, le=1000, strict=True)] = 50
    guard_sigmas: Annotated[float, Field(ge=0, le=10, strict=True)] | Literal["risk"] = "risk"
    lifetime_density_factor: Positive
    safe_altitude_km: Altitude
    blind_passes: Passes
    fix_interval_passes: Annotated[int, Field(ge=0, le=MAX_PASSES, strict=True)] = 1
    fix_interval_days: NonNegative = 0
    zonal_degree: Annotated[int, Field(ge=4, le=lib.AB_MAX_ZONAL_DEGREE, strict=True)] = 4
    lookahead_passes: Annotated[int, Field(ge=0, le=lib.AB_LOOKAHEAD, strict=True)]
    work_cap: Annotated[int, Field(ge=1, le=10**9, strict=True)] | None = None

    @field_validator("actions_mps")
    @classmethod
    def _ascending_round_zero(cls, actions: tuple[float, ...]) -> tuple[float, ...]:
        if list(actions) != sorted(set(actions)) or 0 not in actions[1:-1]:
            raise ValueError("expected burns in ascending order, with 0 and some on either side")
        return actions


class Estimator(Table):
    initial_sigma: Sigma
    initial_white_sigma: Sigma = 0
    white_sigma: Sigma
    level_sigma: Sigma
    trend_sigma: Sigma = 0
    slow_sigma: Sigma = 0
    slow_correlation: Share = 0
    wave_amplitude: Sigma = 0
    wave_walk_rad: Sigma = 0
    measurement_sigma: Annotated[float, Field(gt=0, le=2, strict=True)]
    roughness_walk: Share = 0.05
    scale_height_share: Share = 0
    heating_share: Share = 0
    burn_share: Share = 0
    # Against GMM-3 to degree 80, 0.14 to 0.45 km of apoapsis on Odyssey's orbits.
    gravity_per_km: Annotated[float, Field(ge=0, le=1e-6, strict=True)] = 3e-9


class Variation(Table):
    white_sigma: Sigma = 0
    high_white_sigma: Sigma = 0
    high_above_radius_km: NonNegative = 0
    slow_sigma: Sigma = 0
    slow_correlation: Share = 0
    wave_amplitude: Sigma = 0
    wave_walk_rad: Sigma = 0
    roughness_sigma: Share = 0
    roughness_correlation: Share = 0
    student_degrees: Annotated[int, Field(ge=3, le=50, strict=True)] | None = None
    doubling_pass: Passes | None = None
    record: Path | None = None
    scale_height_share: Annotated[float, Field(ge=0, le=0.3, strict=True)] = 0
    gradient_per_1000_km: Sigma = 0
    pass_wave_share: Annotated[float, Field(ge=0, le=0.5, strict=True)] = 0
    wind_mps: Annotated[float, Field(ge=0, le=500, strict=True)] = 0


class Errors(Table):
    periapsis_km: Annotated[float, Field(ge=0, le=20, strict=True)] = 0
    apoapsis_km: Annotated[float, Field(ge=0, le=50, strict=True)] = 0
    angle_deg: Sigma = 0
    periapsis_bias_km: Annotated[float, Field(ge=-20, le=20, strict=True)] = 0
    apoapsis_bias_km: Annotated[float, Field(ge=-50, le=50, strict=True)] = 0
    drag_share: Share = 0
    burn_share: Share = 0
    burn_mps: Sigma = 0
    density_knowledge: Sigma = 0
    fix_time_s: Annotated[float, Field(ge=0, le=1000, strict=True)] = 0
    gauge_share: Annotated[float, Field(ge=0, le=0.1, strict=True)] = 0
    late_fix: bool = False


class Accelerometer(Table):
    """With no count there is no record: the flight side is handed sums, and woken at apoapsis."""

    count_mm_s: Annotated[float, Field(ge=0, le=100, strict=True)] = 0
    noise_mm_s2: Annotated[float, Field(ge=0, le=100, strict=True)] = 0
    bias_mm_s2: Annotated[float, Field(ge=0, le=100, strict=True)] = 0
    scale_share: Annotated[float, Field(ge=0, le=0.1, strict=True)] = 0
    thruster_share: Annotated[float, Field(ge=0, le=0.1, strict=True)] = 0
    thruster_sigma: Annotated[float, Field(ge=0, le=0.1, strict=True)] = 0


class Truth(Table):
    """How the world differs from what is believed on board."""

    density_scale: NonNegativeRange = (1, 1)
    mass_scale: PositiveRange = (1, 1)
    variation_scale: NonNegativeRange = (1, 1)
    latitude_strength: NonNegativeRange = (1, 1)
    scale_height_km: NonNegativeRange = (0, 0)
    drag_coefficient_sigma: Share = 0
    atmosphere_file: Path | None = None
    gravity_rms: tuple[GravityRms, GravityRms] = (0, 0)
    gravity_file: Path | None = None
    gravity_degree: Annotated[int, Field(ge=2, le=lib.AB_MAX_DEGREE, strict=True)] | None = None


class Reward(Table):
    """What each thing costs, to the policy in training and to the corridor law in tuning."""

    day: NonNegative
    delta_v_mps: NonNegative
    burn: NonNegative = 0
    lowering_mps: NonNegative
    hot_pass: NonNegative
    error_km: NonNegative
    failure: NonNegative
    loss: NonNegative


class Training(Table):
    """The flight recipe's budget, and how widely its cases are randomised."""

    steps: Annotated[int, Field(ge=1, strict=True)]
    missions: Annotated[int, Field(ge=0, le=1024, strict=True)] = 0
    model: str | None = None
    stray_share: Share
    mass_scale: PositiveRange
    density_scale: PositiveRange
    variation_scale: NonNegativeRange = (1, 1)
    latitude_strength: NonNegativeRange = (1, 1)
    target_offset_km: Range
    apoapsis_offset_km: Range
    periapsis_offset_km: Range
    inclination_offset_deg: Range
    aop_offset_deg: Range
    storm_chance: Share = 0


class Scenario(Table):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=100)]
    description: Annotated[str, Field(max_length=1000)] = ""
    model: str
    planet: Planet
    gravity: Gravity
    atmosphere: Atmosphere
    variation: Variation = Variation()
    vehicle: Vehicle
    panel: Panel = Panel()
    start: Start
    arrival: Arrival | None = None
    target: Target
    limits: Limits
    errors: Errors = Errors()
    accelerometer: Accelerometer = Accelerometer()
    truth: Truth = Truth()
    flight: Flight
    estimator: Estimator
    reward: Reward
    training: Training
    faults: Annotated[tuple[Fault, ...], Field(max_length=100)] = ()
    commands: Annotated[tuple[Command, ...], Field(max_length=1000)] = ()
