"""A run's limits, the quantity that each one constrains, and the report's section on margins."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from ground.sim.world import World
from sil import __version__
from sil.analysis.page import NONE, Block, Cell, Chart, Note, Row, Section, Table
from sil.analysis.report.figures import (
    EXCEEDANCES_TITLE,
    SMALLEST_CHANCE,
    figure,
    law_cell,
    law_label,
    words,
)
from sil.analysis.summary import Summary
from sil.analysis.summary.passes import GUIDED_MODES
from sil.bench.results import Columns, Run
from sil.bench.results.flights import Flights
from sil.bench.results.stretches import Stretches

DECAY_PASSES = 5  # the lifetime estimate averages the decay rate over this many passes

# Telemetry does not flag terminal targeting. `_is_terminal` assumes it once this many passes at the
# corridor's top heat rate would finish. (On board it is 6 passes, at the guard's heat limit.)
TERMINAL_PASSES = 9

_LOSSES = ("overheated", "mistimed", "too_low", "lifetime")  # always lose the spacecraft

Measure = Callable[[Scenario, Columns, Stretches], Floats]
FINE_BINS, MOST_BARS = 1600, 40
CELSIUS_BELOW = 400  # °C: a temperature histogram's range starts this far below the limit


@dataclass(frozen=True)
class Limit:
    what: str
    unit: str
    outcome: str  # the case's outcome if the limit is broken
    # The `passes` columns that `measure` reads. With no `measure`, the first is the value itself.
    columns: tuple[str, ...]
    measure: Measure | None = None  # computes each pass's value; NaN where the limit does not apply
    is_floor: bool = False
    caption: str = ""
    total: str = ""  # the column of `cases` that has each case's worst value, if one does
    bound: float = 0
    is_allowable: bool = False

    @property
    def tier(self) -> str:
        if self.is_allowable:
            return "allowable"
        return "survival limit" if self.outcome in _LOSSES else "operating limit"

    @property
    def line(self) -> tuple[str, str]:
        """The colour and label of this limit's line on a chart."""
        return "warn" if self.is_allowable else "bad", f"{self.tier}, {self.amount(self.bound)}"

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
        """How far each value is beyond the limit; positive means broken."""
        return self.bound - values if self.is_floor else values - self.bound


def _timing_s(scenario: Scenario, passes: Columns, _: Stretches) -> Floats:
    harmless_w_cm2 = lib.AB_HARMLESS_PERCENT / 100 * scenario.limits.heat_rate_w_cm2
    heat = passes["peak_heat_rate_w_cm2"]  # NaN if another simulator gives none
    low = passes["periapsis_altitude_km"] < scenario.limits.highest_altitude_km
    in_atmosphere = np.where(np.isnan(heat), low, heat > harmless_w_cm2)
    return np.where(in_atmosphere, np.abs(passes["timing_error_s"]), np.nan)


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
    """On-board hours from the previous burn, for each burn under the spacing rule; else NaN."""
    bound = telemetry.passes_in("main") & ~_is_terminal(scenario, passes)
    return np.where(bound, _since_a_burn(passes["burn_time_s"], passes, telemetry) / 3600, np.nan)


def _is_terminal(scenario: Scenario, passes: Columns) -> NDArray[np.bool_]:
    """Which passes have at most TERMINAL_PASSES to go, if flown at the corridor's top heat rate.
    Apoapsis drop per pass = 4 a² v ΔV / μ, with v the periapsis speed and drag ΔV ∝ heat rate."""
    far_km, near_km = passes["apoapsis_radius_km"], passes["periapsis_radius_km"]
    mu, axis_km = scenario.planet.mu_km3_s2, (far_km + near_km) / 2
    speed_km_s = np.sqrt(mu * far_km / (axis_km * near_km))
    drop_km = 4 * axis_km**2 * speed_km_s * passes["drag_delta_v_mps"] / 1000 / mu
    last = np.searchsorted(passes["case"], passes["case"], "right") - 1
    to_go_km = far_km - passes["next_apoapsis_radius_km"][last]  # a command may move the target
    reach = TERMINAL_PASSES * drop_km * scenario.limits.corridor_w_cm2[1]
    return ~np.asarray(to_go_km * passes["peak_heat_rate_w_cm2"] >= reach)  # true if unknown


_TERMINAL_COLUMNS = (
    "apoapsis_radius_km",
    "periapsis_radius_km",
    "next_apoapsis_radius_km",
    "drag_delta_v_mps",
    "peak_heat_rate_w_cm2",
)
_ALTITUDE = "periapsis altitude", "km"

# Keyed by the limit's name in the scenario.
_LIMITS = {
    "heat_rate_w_cm2": Limit(
        "heat rate", "W/cm²", "overheated", ("peak_heat_rate_w_cm2",), total="peak_heat_rate_w_cm2"
    ),
    "panel_heat_rate_w_cm2": Limit(
        "panel heat rate",
        "W/cm²",
        "overheated",
        ("peak_panel_heat_rate_w_cm2",),
        caption="On the panel as it is turned.",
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
        ("timing_error_s", "peak_heat_rate_w_cm2", "periapsis_altitude_km"),
        _timing_s,
        caption="The difference between the true and planned times of a drag pass.",
        total="worst_timing_error_s",
    ),
    "lowest_altitude_km": Limit(*_ALTITUDE, "too_low", ("periapsis_altitude_km",), is_floor=True),
    "highest_altitude_km": Limit(
        *_ALTITUDE,
        "too_high",
        ("periapsis_altitude_km",),
        _guided_altitude_km,
        caption="The upper limit does not apply in walk-in or safe mode.",
    ),
    "lifetime_h": Limit(
        "estimated lifetime",
        "h",
        "lifetime",
        ("apoapsis_radius_km", "next_apoapsis_radius_km", "time_s", "duration_s"),
        _lifetime_h,
        is_floor=True,
        caption="The time until apoapsis would fall too low with no burn, at the decay rate of the "
        f"last {DECAY_PASSES} passes, capped at ten times the limit. The rule itself is checked by "
        "propagating the orbit, so a case near the line may be judged differently.",
    ),
    "passes_between_burns": Limit(
        "passes between burns",
        "",
        "",
        ("delta_v_mps",),
        _passes_between_burns,
        is_floor=True,
        caption="Burns in walk-in and safe mode, and the exit burn, are exempt.",
    ),
    "hours_between_burns": Limit(
        "time between burns",
        "h",
        "",
        ("delta_v_mps", "burn_time_s", *_TERMINAL_COLUMNS),
        _hours_between_burns,
        is_floor=True,
        caption="Burns in walk-in, walk-out, terminal targeting and safe mode, and the exit burn, "
        "are exempt and not shown.",
    ),
    "propellant_kg": Limit(
        "propellant used",
        "kg",
        "out_of_propellant",
        (),
        caption="Includes every burn after capture: trims, out-of-tolerance burns and the exit.",
        total="propellant_kg",
    ),
    "max_passes": Limit("passes flown", "", "timeout", ("pass",), total="passes"),
}


def _unchecked(run: Run) -> list[str]:
    return run.record.truth.unchecked_limits(run.scenario) if run.record.truth else []


def limits_of(run: Run) -> list[Limit]:
    """The limits that applied, read from the run's record because defaults may have changed."""
    scenario = run.scenario
    bounds = run.record.scenario["limits"] | {"propellant_kg": scenario.vehicle.propellant_kg}
    if run.record.version == __version__:
        bounds["max_passes"] = World(scenario).max_passes
    if bounds["passes_between_burns"] == 1:
        del bounds["passes_between_burns"]
    if not run.record.scenario.get("accelerometer", {}).get("count_mm_s"):
        bounds["timing_s"] = 0  # with no accelerometer model, the bench wakes the software on time
    limits, unchecked = [], _unchecked(run)
    for key, limit in _LIMITS.items():
        if (bound := bounds.get(key)) and f"limits.{key}" not in unchecked:
            limits.append(replace(limit, bound=bound))
        if (bound := scenario.allowable.loads.get(key)) and f"allowable.{key}" not in unchecked:
            limits.append(replace(limit, bound=bound, outcome="", is_allowable=True))
    return limits


class Margin:
    """A histogram of each case's worst value for one limit. Fixed bins keep memory constant."""

    def __init__(self, run: Run, limit: Limit) -> None:
        self._scenario, self.limit = run.scenario, limit
        reach = 10 if limit.outcome in ("lifetime", "") else 2
        below = CELSIUS_BELOW if limit.unit == "°C" else limit.bound
        self.edges = limit.bound + below * np.linspace(-1, reach - 1, FINE_BINS + 1)
        if not limit.unit:  # the limit is a count, so use one bin per whole number
            self.edges = np.arange(reach * limit.bound + 1) + 0.5
        self.counts, self.worst = np.zeros(len(self.edges) - 1, int), math.nan

    def add(self, flights: Flights, passes: Columns) -> None:
        worse = np.fmin if self.limit.is_floor else np.fmax
        if self.limit.total:
            each = flights.cases[self.limit.total].astype(float)
        else:
            values = self.limit.values(self._scenario, passes, flights.telemetry)
            each = worse.reduceat(values, np.flatnonzero(passes["pass"] == 1)).astype(float)
        each = each[~np.isnan(each)]
        bins = np.searchsorted(self.edges[1:-1], each, "right")  # the end bins include all outliers
        self.counts += np.bincount(bins, minlength=len(self.counts))
        self.worst = float(worse.reduce(each, initial=self.worst))


def margins_section(run: Run, summary: Summary, laws: dict[str, list[Margin]]) -> Section:
    by_limit = list(zip(*laws.values(), strict=True))
    rows: list[Row] = [
        [
            Cell(same[0].limit.what.capitalize(), same[0].limit.rule),
            same[0].limit.tier,
            "exceedance" if same[0].limit.is_allowable else words(same[0].limit.outcome) or NONE,
            *map(_worst, same),
        ]
        for same in by_limit
    ]
    head = ["Limit", "Tier", "If broken", *(f"Worst, {law_cell(summary, n).text}" for n in laws)]
    blocks: list[Block] = [Table("Worst value against each limit", head, rows, words=(0, 1, 2))]
    if run.cases > 1:
        names = [law_label(summary, name) for name in laws]
        known = all(law.scores.risk_is_known for law in summary.laws.values())
        blocks += [
            *[_risk(summary)] * known,
            *_exceedances(summary),
            *_charts(run, names, by_limit),
        ]
    text = "These are all the limits that applied. Breaking a survival limit loses the spacecraft."
    text += " Exceeding an allowable does not, but is counted." * bool(run.scenario.allowable.loads)
    text += " Each histogram counts a case once, at its worst pass." * (run.cases > 1)
    if unchecked := _unchecked(run):
        why = f"The simulator supplies too little for {', '.join(unchecked)}."
        blocks.insert(0, Note("Not checked.", f"{why} They may have been broken.", "warn"))
    return Section("Limits", text, blocks)


def _worst(margin: Margin) -> Cell:
    if math.isnan(margin.worst):
        return Cell(NONE)
    broken = margin.limit.excess(np.array(margin.worst)) > 0
    limit, worst = margin.limit, margin.worst
    style = "warn" if limit.outcome == "lifetime" else limit.line[0]  # lifetime is only an estimate
    return Cell(limit.amount(worst), "", style * bool(broken), worst, unit=limit.unit)


def risk_chart(x_label: str, accepted: float | None) -> Chart:
    """An empty logarithmic chart for probabilities of loss, in percent."""
    least = min(SMALLEST_CHANCE, (accepted or 1) / 10)
    caption = f"Bars are 95% intervals. Values below 1 in {1 / least:,.0f} are drawn at that level."
    chart = Chart("Chance of losing the spacecraft", x_label, "%", caption, log_y=True)
    chart.floor = 100 * least
    if accepted:
        chart.level(100 * accepted, "bad", "accepted")
        chart.caption += " A law is safe enough once its whole bar is under the line."
    return chart


def _risk(summary: Summary) -> Chart:
    safety = next(iter(summary.laws.values())).safety
    chart = risk_chart("", safety.accepted if safety else None)
    for index, (name, law) in enumerate(summary.laws.items()):
        risk = law.scores.loss_chance.times(100)
        chart.error_bars(law_label(summary, name), risk.value, risk.low or 0, risk.high or 0, index)
    return chart


def exceedances_chart(x_label: str, accepted: float | None) -> Chart:
    """An empty chart for the mean number of passes over an allowable."""
    caption = "The mean number of passes over any allowable. Bars are 95% intervals."
    chart = Chart(EXCEEDANCES_TITLE, x_label, "Passes per campaign", caption, from_zero=True)
    return chart.level(accepted, "bad", "accepted") if accepted else chart


def _exceedances(summary: Summary) -> list[Chart]:
    laws = {name: law.exceedances for name, law in summary.laws.items() if law.exceedances}
    chart = exceedances_chart("", min((found.accepted for found in laws.values()), default=None))
    for index, (name, found) in enumerate(laws.items()):
        mean = found.per_campaign
        chart.error_bars(law_label(summary, name), mean.value, mean.low or 0, mean.high or 0, index)
    return [chart] * bool(laws)


def _charts(run: Run, names: list[str], by_limit: list[tuple[Margin, ...]]) -> list[Chart]:
    """A histogram for each limit. An allowable shares that of its survival limit, if it has one."""
    charts: dict[tuple[str, bool], Chart] = {}
    for laws in by_limit:
        limit = laws[0].limit
        if (quantity := (limit.what, limit.is_floor)) not in charts:
            charts[quantity] = _chart(run, names, laws)
        charts[quantity].upright(limit.bound, *limit.line)
    return list(charts.values())


def _chart(run: Run, names: list[str], laws: tuple[Margin, ...]) -> Chart:
    limit, edges = laws[0].limit, laws[0].edges
    title = f"{'Least' if limit.is_floor else 'Greatest'} {limit.what}"
    chart = Chart(title.replace("Greatest passes", "Passes"), limit.label, "Cases", limit.caption)
    if (filled := np.flatnonzero(sum(law.counts for law in laws))).size:
        on_limit = int(np.abs(edges - limit.bound).argmin())
        first, last = min(filled[0], on_limit), max(filled[-1] + 1, on_limit)
        step = math.ceil((last - first) / min(MOST_BARS, 3 * math.isqrt(run.cases) + 10))
        # Align the bars so that one edge is on the limit, and no bar straddles it.
        ends = np.arange(filled[0] - (filled[0] - on_limit) % step, filled[-1] + step + 1, step)
        ends = np.clip(ends, 0, len(edges) - 1)
        for index, (name, law) in enumerate(zip(names, laws, strict=True)):
            chart.histogram(edges[ends], np.add.reduceat(law.counts, ends[:-1]), index, name)
    if limit.what == "heat rate":
        chart.upright(run.scenario.limits.corridor_w_cm2[1], "good", "top of the corridor")
    return chart
