"""One case, pass by pass: what ended it, against which limit, and all that happened on the way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ground.physics.epoch import DAY_S, seconds_since_j2000, utc_of
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from sil.page import Block, Cell, Chart, Note, Row, Table
from sil.page.chart import Colour
from sil.report.figures import counted, date, figure, number, sentence, words
from sil.report.limits import Limit
from sil.report.navigation import error_charts
from sil.results import Columns, Run
from sil.results.columns import rows_of
from sil.summary.responses import Event, logged, responses
from sil.summary.scores import EXITS

MOST_ORBITS, MOST_EVENTS = 36, 40

_SOURCE_COLOURS: dict[str, Colour] = {"policy": 0, "guard": "bad", "corridor": 1, "sequencer": 3}


@dataclass(frozen=True)
class Story:
    scenario: Scenario
    limits: list[Limit]
    tables: dict[str, Columns]  # one case's rows of "cases", "passes" and "events"

    @classmethod
    def stored(cls, run: Run, limits: list[Limit], guidance: str, case: int) -> "Story":
        tables = {name: run.read(name, guidance, case) for name in ("cases", "passes", "events")}
        return cls(run.scenario, limits, tables)

    @cached_property
    def score(self) -> dict[str, Any]:
        return {name: column.tolist()[0] for name, column in self.tables["cases"].items()}

    def note(self, title: str) -> Note:
        score, outcome = self.score, self.score["outcome"]
        lost = ", and the spacecraft was lost" * score["lost"]
        said = [
            f"It began on {self._date(0)}, and flew {counted(score['passes'], 'pass', 'passes')} "
            f"in {score['days']:.1f} days on {score['delta_v_mps']:.2f} m/s of trim burns.",
            self._ending(),
            self._closest_call(),
        ]
        if score.get("days_alone") and self.scenario.flight.fix_interval_passes != 1:
            said.append(
                f"It had {counted(score['fixes'], 'fix', 'fixes')} from Earth after the first, and "
                f"was alone for up to {score['days_alone']:.1f} days."
                if score["fixes"]
                else "It flew alone, with no fix of its orbit from Earth after the first."
            )
        style = "bad" if lost or outcome == "error" else "good" if outcome == "reached" else "warn"
        ended = "reached the target" if outcome == "reached" else words(outcome)
        return Note(f"{title}: {ended}{lost}.", " ".join(filter(None, said)), style)

    def blocks(self, most_passes: int | None = None, most_events: int | None = None) -> list[Block]:
        """Of the last `most_passes` passes and `most_events` events; by default, of all."""
        passes, events = self.tables["passes"], self._events()
        table = [self._event_table(events, most_events)] * bool(events)
        if not self.score["passes"]:
            return list(table)
        shown = slice(-(most_passes or 0), None)
        last = rows_of(passes, shown)
        charts = [*self._limit_charts(shown), _burns(last), _density(last)]
        charts += [*self._estimates(shown), *error_charts([last])]
        for chart in charts:
            self._mark(chart, [event for event in events if event.pass_number >= last["pass"][0]])
        if (count := len(last["pass"])) < len(passes["pass"]):
            charts[
                0
            ].caption += f" These charts show the last {count:,} passes; `replay` shows all."
        charts.insert(0 if self.score["outcome"] == "missed" else len(charts), self._apoapsis(last))
        return [*charts, _orbits(self.scenario, passes), *table]

    def _date(self, time_s: float) -> str:
        return date(utc_of(self.score["start_epoch_j2000_s"] + time_s))

    def _pass_date(self, number: int) -> str:
        """That of the apoapsis before it, where its decision is made."""
        passes = self.tables["passes"]
        if number <= len(passes["pass"]):
            return self._date(passes["time_s"][number - 1])
        return self._date(self.score["days"] * DAY_S)

    def _ending(self) -> str:
        score = self.score
        if score["outcome"] in EXITS:
            side = "above" if score["apoapsis_error_km"] > 0 else "below"
            left = f"It left the air {abs(score['apoapsis_error_km']):,.1f} km {side} the target"
            return f"{left}{self._timeliness()}."
        if score["outcome"] == "out_of_propellant":
            return "The burn after its last pass emptied the tank."
        if score["outcome"] == "mistimed":
            return "It met the air too far from the planned time, or outside its drag attitude."
        if self.scenario.arrival and not score["passes"] and score["lost"]:
            return "The capture burn left it in no orbit that it could fly."
        errors = [event.detail for event in logged(self.tables["events"]) if event.kind == "error"]
        return f"The software failed: {errors[0]}." if errors else ""

    def _timeliness(self) -> str:
        target, score = self.scenario.target, self.score
        if target.date_utc:
            ended_s = score["start_epoch_j2000_s"] + score["days"] * DAY_S
            late = (ended_s - seconds_since_j2000(target.date_utc)) / DAY_S
            return f", {abs(late):.1f} days {'after' if late > 0 else 'before'} its date"
        if target.local_time_h is None:
            return ""
        late = 60 * math.remainder(score["exit_local_time_h"] - target.local_time_h, 24)
        return (
            f", with the node {abs(late):.0f} minutes {'after' if late > 0 else 'before'} its time"
        )

    @cached_property
    def _critical(self) -> tuple[Limit, int] | None:
        """The limit that ended the case and its last row, or else the heat rate and its peak."""
        if not self.score["passes"]:
            return None
        passes = self.tables["passes"]
        if ended := [limit for limit in self.limits if limit.outcome == self.score["outcome"]]:
            excess = [
                each.excess(each.values(self.scenario, passes))[-1] / abs(each.bound)
                for each in ended
            ]
            return ended[int(np.argmax(excess))], self.score["passes"] - 1
        return self.limits[0], int(np.argmax(passes["peak_heat_rate_w_cm2"]))

    def _closest_call(self) -> str:
        if not self._critical:
            return ""
        (limit, row), passes = self._critical, self.tables["passes"]
        value = limit.values(self.scenario, passes)[row]
        which = "its last" if limit.outcome == self.score["outcome"] else "its hottest"
        found = f"Pass {row + 1} was {which}, from {self._pass_date(row + 1)}"
        if np.isnan(value) or limit.outcome == "out_of_propellant":
            return f"{found}."
        expected = figure(passes["predicted_heat_rate_w_cm2"][row])
        return (
            f"{found}. {limit.what.capitalize()}: {limit.amount(value)}, where {limit.rule} is "
            "allowed"
            + f" and the flight software had expected {expected}"
            * (limit is self.limits[0])
        ) + "."

    def _limit_charts(self, shown: slice) -> list[Chart]:
        """The one that mattered comes first. Two limits on one quantity share a chart."""
        passes, outcome = self.tables["passes"], self.score["outcome"]
        numbers = passes["pass"][shown]
        critical, row = self._critical or (self.limits[0], 0)
        charts: dict[str, Chart] = {}
        for limit in self.limits:
            if limit.outcome == "timeout" != outcome:  # it would chart the pass against itself
                continue
            values = limit.values(self.scenario, passes)
            if limit.what not in charts:
                chart = charts[limit.what] = Chart(limit.what.capitalize(), "Pass", limit.label)
                if limit is self.limits[0]:
                    chart.from_zero = True
                    chart.zone(*self.scenario.limits.corridor_w_cm2, "good", "corridor of heating")
                    expected = passes["predicted_heat_rate_w_cm2"][shown]
                    chart.line(numbers, expected, "grey", "expected on board", "thin")
                chart.dots(numbers, values[shown], 0, "flown")
            chart = charts[limit.what].level(limit.bound, "bad", limit.rule)
            chart.caption += limit.caption
            if limit is critical:
                failed = limit.outcome == outcome
                label = self._last_pass if failed else f"pass {row + 1}, the hottest"
                chart.dots(row + 1, values[row], "bad" if failed else "warn", label, big=True)
        return [charts.pop(critical.what), *charts.values()]

    def _estimates(self, shown: slice) -> Iterator[Chart]:
        """Those that the run's version stored."""
        passes = self.tables["passes"]
        numbers = passes["pass"][shown]
        if "loss_chance" not in passes:
            return
        if not any(limit.unit == "°C" for limit in self.limits):
            chart = Chart("Panel temperature", "Pass", "Peak, °C", "It has no limit in this run.")
            if np.ptp(peaks := passes["peak_panel_temperature_c"]):
                yield chart.dots(numbers, peaks[shown])
        caption = "Each pass's chance of a loss as the flight software reckoned it, summed."
        spent = Chart("Risk spent", "Pass", "In 1,000 missions", caption, from_zero=True)
        spent.line(numbers, 1000 * np.cumsum(passes["loss_chance"])[shown], 0, "so far")
        if self.scenario.flight.guard_sigmas == "risk":
            yield spent.level(1000 * self.scenario.limits.loss_chance, "bad", "accepted")
        for key, title, label in [
            ("roughness", "Roughness, as learned", "σ of the logarithm of density"),
            ("scale_height_km", "Scale height, as learned", "km"),
        ]:
            yield Chart(title, "Pass", label).line(numbers, passes[key][shown], 0, "on board")

    def _mark(self, chart: Chart, events: list[Event]) -> None:
        causes = [event for event in events if event.kind in ("fault", "command")]
        for index, name in enumerate(dict.fromkeys(event.name for event in causes)):
            numbers = [event.pass_number for event in causes if event.name == name]
            chart.upright(numbers, index % 5 + 1, words(name))
        if self.score["outcome"] not in EXITS:
            chart.upright(self.score["passes"], "bad", self._last_pass)

    @property
    def _last_pass(self) -> str:
        return f"pass {self.score['passes']}: {words(self.score['outcome'])}"

    def _apoapsis(self, passes: Columns) -> Chart:
        start = utc_of(self.score["start_epoch_j2000_s"]).replace(tzinfo=None)
        ends_s = np.r_[passes["time_s"], passes["time_s"][-1] + passes["duration_s"][-1]]
        dates = np.datetime64(start) + ends_s.astype("timedelta64[s]")
        radii_km = np.r_[passes["apoapsis_radius_km"], passes["next_apoapsis_radius_km"][-1]]
        chart = Chart("Apoapsis", "Date, UTC", "Radius, km").line(dates, radii_km, 0, "flown")
        aim_km, room_km = self.scenario.target.apoapsis_radius_km, self.scenario.target.tolerance_km
        if self.score["outcome"] == "missed":
            chart.dots(dates[-1], radii_km[-1], "bad", self._last_pass, big=True)
        label = f"target, ±{room_km:g} km"
        return chart.zone(aim_km - room_km, aim_km + room_km, "good", label).level(
            aim_km, "good", label
        )

    def _events(self) -> list[Event]:
        shown = responses(self.tables["passes"], {self.score["case"]: 1})
        return sorted([*logged(self.tables["events"]), *shown], key=lambda event: event.pass_number)

    def _event_table(self, events: list[Event], most: int | None) -> Table:
        """Faults and commands are the last to be left out."""
        by_worth = sorted(events, key=lambda event: (event.kind == "response", -event.pass_number))
        kept = set(by_worth[:most])
        rows: list[Row] = [
            [
                str(event.pass_number),
                self._pass_date(event.pass_number),
                Cell(words(event.name), event.kind, "warn" * (event.kind != "response")),
                sentence(event.detail),
            ]
            for event in events
            if event in kept
        ]
        left_out = len(events) - len(rows)
        caption = f"{left_out:,} earlier events are left out; `replay` shows all." * bool(left_out)
        return Table("Events", ["Pass", "Date", "Event", "What happened"], rows, caption, (2, 3))


def _ellipses(apoapsis_km: ArrayLike, periapsis_km: ArrayLike) -> tuple[Floats, Floats]:
    """A row of points for each orbit, with periapsis to the left and a NaN between rows."""
    anomaly = np.r_[np.linspace(0, 2 * np.pi, 61), np.nan]
    high, low = np.reshape(apoapsis_km, (-1, 1)), np.reshape(periapsis_km, (-1, 1))
    x = (high - low) / 2 + (high + low) / 2 * np.cos(anomaly)
    return x.round(), (np.sqrt(high * low) * np.sin(anomaly)).round()


def _orbits(scenario: Scenario, passes: Columns) -> Chart:
    high, low = passes["apoapsis_radius_km"], passes["periapsis_radius_km"]
    every, planet_km = math.ceil(len(high) / MOST_ORBITS), scenario.planet.polar_radius_km
    which = "Every orbit" if every == 1 else f"One orbit in {every}"
    caption = (
        f"{which}, to scale and turned to share a line of apsides. The apoapsis radius goes from "
        f"{number(high[0], 0)} to {number(passes['next_apoapsis_radius_km'][-1], 0)} km."
    )
    chart = Chart("The orbit shrinks", "x, km", "y, km", caption, shape="sky")
    chart.line(*_ellipses(high[::every], low[::every]), 0, "flown", "thin")
    chart.line(*_ellipses(high[0], low[0]), "ink", "first")
    chart.line(*_ellipses(scenario.target.apoapsis_radius_km, low[-1]), "good", "target")
    return chart.line(*_ellipses(planet_km, planet_km), "planet", style="filled")


def _burns(passes: Columns) -> Chart:
    numbers, burns = passes["pass"], passes["delta_v_mps"]
    caption = (
        "A positive burn raises periapsis. The sequencer flies walk-in and safe mode. Capture and "
        "exit burns are not drawn."
    )
    chart = Chart("Burns at apoapsis", "Pass", "Commanded ΔV, m/s", caption)
    chart.line(numbers[[0, -1]], 0, "grey", style="thin")
    for source, colour in _SOURCE_COLOURS.items():
        if (made := (passes["source"] == source) & (burns != 0)).any():
            label = f"by the {source}" + " law" * (source == "corridor")
            chart.stems(numbers[made], burns[made], colour, label)
    return chart


def _density(passes: Columns) -> Chart:
    numbers, believed = passes["pass"], passes["density_scale"]
    room = np.exp(2 * passes["density_sigma"])
    chart = Chart("The air, expected and met", "Pass", "Density over the mean", log_y=True)
    chart.band(numbers, believed / room, believed * room, 0, "expected, ±2σ")
    chart.line(numbers, believed, 0, "expected, ±2σ")
    return chart.dots(numbers, passes["true_density_scale"], "ink", "true")
