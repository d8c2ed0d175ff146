"""The limits that were in force, and each pass's value against each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from ground.sim.world import World
from sil import __version__
from sil.analysis.report.figures import figure
from sil.analysis.summary.passes import GUIDED_MODES
from sil.bench.results import Columns, Run
from sil.bench.results.stretches import Stretches

DECAY_PASSES = 5

# Terminal targeting begins within 6 passes of the target, at the guard's limit and by the estimate
# on board. It is not in the telemetry, so it is taken to begin within 9 at the corridor's top.
TERMINAL_PASSES = 9

Measure = Callable[[Scenario, Columns, Stretches], Floats]


@dataclass(frozen=True)
class Limit:
    what: str
    unit: str
    outcome: str  # if it is broken
    columns: tuple[str, ...]  # of the passes: what `measure` reads. Without one, the values.
    measure: Measure | None = None  # NaN where it does not hold
    is_floor: bool = False
    caption: str = ""
    total: str = ""  # the column of `cases` that has each case's worst value, if one does
    bound: float = 0

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.what.capitalize(), self.unit]))

    @property
    def rule(self) -> str:
        return f"{'at least' if self.is_floor else 'at most'} {self.amount(self.bound)}"

    def amount(self, value: float) -> str:
        return f"{figure(value)} {self.unit}".strip()

    def values(self, scenario: Scenario, passes: Columns, telemetry: Stretches) -> Floats:
        if self.measure:
            return self.measure(scenario, passes, telemetry)
        return passes[self.columns[0]]

    def excess(self, values: Floats) -> Floats:
        """Above 0 where the limit is broken."""
        return self.bound - values if self.is_floor else values - self.bound


def _timing_s(scenario: Scenario, passes: Columns, _: Stretches) -> Floats:
    harmless_w_cm2 = lib.AB_HARMLESS_PERCENT / 100 * scenario.limits.heat_rate_w_cm2
    in_the_air = passes["peak_heat_rate_w_cm2"] > harmless_w_cm2
    return np.where(in_the_air, np.abs(passes["timing_error_s"]), np.nan)


def _guided_altitude_km(_: Scenario, passes: Columns, telemetry: Stretches) -> Floats:
    return np.where(telemetry.passes_in(*GUIDED_MODES), passes["periapsis_altitude_km"], np.nan)


def _lifetime_h(scenario: Scenario, passes: Columns, _: Stretches) -> Floats:
    floor_km = scenario.planet.equatorial_radius_km + scenario.limits.lifetime_altitude_km
    first = np.arange(len(passes["pass"])) - np.minimum(passes["pass"], DECAY_PASSES) + 1
    now_km = passes["next_apoapsis_radius_km"]
    drop_km = passes["apoapsis_radius_km"][first] - now_km
    hours = (passes["time_s"] + passes["duration_s"] - passes["time_s"][first]) / 3600
    left_h = np.maximum(now_km - floor_km, 0) * hours / np.maximum(drop_km, 1e-9)
    return np.asarray(np.minimum(left_h, 10 * scenario.limits.lifetime_h))


def _since_a_burn(clock: Floats, passes: Columns, telemetry: Stretches) -> Floats:
    burns = np.flatnonzero(telemetry.passes_in(*GUIDED_MODES) & (passes["delta_v_mps"] != 0))
    same_case = passes["case"][burns[1:]] == passes["case"][burns[:-1]]
    gaps = np.full(len(passes["pass"]), np.nan)
    gaps[burns[1:][same_case]] = np.diff(clock[burns])[same_case]
    return gaps


def _passes_between_burns(_: Scenario, passes: Columns, telemetry: Stretches) -> Floats:
    return _since_a_burn(passes["pass"], passes, telemetry)


def _hours_between_burns(scenario: Scenario, passes: Columns, telemetry: Stretches) -> Floats:
    """By the clock on board, which is the one that the rule is kept by."""
    bound = telemetry.passes_in("main") & ~_is_terminal(scenario, passes)
    return np.where(bound, _since_a_burn(passes["burn_time_s"], passes, telemetry) / 3600, np.nan)


def _is_terminal(scenario: Scenario, passes: Columns) -> NDArray[np.bool_]:
    """Drag at periapsis lowers apoapsis by 4 a² v ΔV / μ, and goes as the heat rate."""
    far_km, near_km = passes["apoapsis_radius_km"], passes["periapsis_radius_km"]
    mu, axis_km = scenario.planet.mu_km3_s2, (far_km + near_km) / 2
    speed_km_s = np.sqrt(mu * far_km / (axis_km * near_km))
    drop_km = 4 * axis_km**2 * speed_km_s * passes["drag_delta_v_mps"] / 1000 / mu
    last = np.searchsorted(passes["case"], passes["case"], "right") - 1
    to_go_km = far_km - passes["next_apoapsis_radius_km"][last]  # a command may move the target
    reach = TERMINAL_PASSES * drop_km * scenario.limits.corridor_w_cm2[1]
    return np.asarray(to_go_km * passes["peak_heat_rate_w_cm2"] < reach)


_TERMINAL_COLUMNS = (
    "apoapsis_radius_km",
    "periapsis_radius_km",
    "next_apoapsis_radius_km",
    "drag_delta_v_mps",
    "peak_heat_rate_w_cm2",
)
_ALTITUDE = "periapsis altitude", "km"

# By the scenario's key.
_LIMITS = {
    "heat_rate_w_cm2": Limit(
        "heat rate", "W/cm²", "overheated", ("peak_heat_rate_w_cm2",), total="peak_heat_rate_w_cm2"
    ),
    "panel_temperature_c": Limit(
        "panel temperature",
        "°C",
        "overheated",
        ("peak_panel_temperature_c",),
        total="peak_panel_temperature_c",
    ),
    "dynamic_pressure_pa": Limit(
        "dynamic pressure", "Pa", "overheated", ("peak_dynamic_pressure_pa",)
    ),
    "heat_load_j_cm2": Limit("heat load", "J/cm²", "overheated", ("heat_load_j_cm2",)),
    "timing_s": Limit(
        "timing error",
        "s",
        "mistimed",
        ("timing_error_s", "peak_heat_rate_w_cm2"),
        _timing_s,
        caption="How far a pass in the atmosphere was from its planned time.",
        total="worst_timing_error_s",
    ),
    "lowest_altitude_km": Limit(*_ALTITUDE, "too_low", ("periapsis_altitude_km",), is_floor=True),
    "highest_altitude_km": Limit(
        *_ALTITUDE,
        "too_high",
        ("periapsis_altitude_km",),
        _guided_altitude_km,
        caption="The upper limit does not hold in walk-in or safe mode.",
    ),
    "lifetime_h": Limit(
        "estimated lifetime",
        "h",
        "lifetime",
        ("apoapsis_radius_km", "next_apoapsis_radius_km", "time_s", "duration_s"),
        _lifetime_h,
        is_floor=True,
        caption=f"Until apoapsis would fall too low with no burn, at the rate of the last "
        f"{DECAY_PASSES} passes; cut off at ten times the limit. The rule itself is judged by "
        "flying a copy of the spacecraft on, so it may be broken just above the line, or kept "
        "below.",
    ),
    "passes_between_burns": Limit(
        "passes between burns",
        "",
        "",
        ("delta_v_mps",),
        _passes_between_burns,
        is_floor=True,
        caption="Walk-in, safe mode and the exit are exempt.",
    ),
    "hours_between_burns": Limit(
        "time between burns",
        "h",
        "",
        ("delta_v_mps", "burn_time_s", *_TERMINAL_COLUMNS),
        _hours_between_burns,
        is_floor=True,
        caption="Walk-in, walk-out, terminal targeting, safe mode and the exit are exempt, and "
        "their burns are left out.",
    ),
    "propellant_kg": Limit(
        "propellant used",
        "kg",
        "out_of_propellant",
        (),
        caption="By every burn after capture: trims, burns that raised the alarm, and the exit.",
        total="propellant_kg",
    ),
    "max_passes": Limit("passes flown", "", "timeout", ("pass",), total="passes"),
}


def limits_of(run: Run) -> list[Limit]:
    """By the run's own record, as today's defaults did not bind an earlier version."""
    scenario = run.scenario
    bounds = run.record.scenario["limits"] | {"propellant_kg": scenario.vehicle.propellant_kg}
    if run.record.version == __version__:
        bounds["max_passes"] = World(scenario).max_passes
    if bounds["passes_between_burns"] == 1:
        del bounds["passes_between_burns"]
    if not run.record.scenario.get("accelerometer", {}).get("count_mm_s"):
        bounds["timing_s"] = 0  # it is woken on time
    return [replace(limit, bound=bounds[key]) for key, limit in _LIMITS.items() if bounds.get(key)]
