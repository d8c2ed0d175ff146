"""A sweep's page: its table, and days, ΔV and risk against each key."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sil.page import Block, Cell, Chart, Note, Section, Table, write_page
from sil.report.changes import changes_of
from sil.report.figures import chance, chance_cell, counted, finished_cell, listed, rate_cell
from sil.results.sweep import Sweep, Value
from sil.sweep.table import Result

MOST_LINES = 12  # in a chart; with more, the other keys are held at one value each
MOST_WARNINGS = 20

_CHARTS = {
    "days": ("Days", "Days", 1),
    "delta_v_mps": ("Trim ΔV", "m/s", 1),
    "loss_chance": ("Chance of losing the spacecraft", "%", 100),
    "reached": ("Reached the target", "% of cases", 100),
}
_VERDICTS = {True: ("yes", "good"), False: ("no", "bad"), None: ("not shown", "")}
_HEAD = (
    "Law",
    "Reached",
    "Lost",
    "Chance of loss",
    "Accepted",
    "Safe enough",
    "Days",
    "Trim ΔV, m/s",
)


def write_sweep_page(path: Path, sweep: Sweep, results: Sequence[Result]) -> None:
    record = sweep.record.points[0].record
    keys = list(results[0].values)
    sections = [
        Section("Results", reading(results), [*_notes(sweep), results_table(results)]),
        *(_against(key, results) for key in keys),
        Section("Basis", "What every point shares.", [_shared(sweep)]),
    ]
    title = f"{record.scenario['name']}: {'unkind airs' if keys == ['air'] else listed(keys)}"
    write_page(path, title, conditions(sweep), sections)


def conditions(sweep: Sweep) -> str:
    points = sweep.record.points
    record, noun = points[0].record, "air" if sweep.record.kind == "stress" else "point"
    return ", ".join(
        [
            f"{counted(len(points), noun)} of {counted(record.cases, 'case')} each",
            f"seed {record.seed}",
            *["no guard"] * (not record.guard),
            *(f"fault {name}" for name in record.faults),
        ]
    )


def reading(results: Sequence[Result]) -> str:
    """How to read the table, and what so few cases cannot show."""
    words = "Days and ΔV are means over the cases that finished. Intervals are at 95%."
    strictest = max(results, key=lambda row: row.safety.fewest_cases).safety
    if results[0].scores.cases < strictest.fewest_cases:
        words += (
            f" To show a chance of loss below {chance(strictest.accepted)} takes at least "
            f"{strictest.fewest_cases:,} cases."
        )
    if any(row.scores.left_envelope for row in results):
        words += " Cases outside the model's envelope were flown there by the corridor law."
    return words


def results_table(results: Sequence[Result]) -> Table:
    keys = list(results[0].values)
    rows = []
    for row in results:
        scores, (verdict, style) = row.scores, _VERDICTS[row.safety.safe_enough]
        outside = f"{scores.left_envelope:,} outside" * bool(scores.left_envelope)
        rows.append(
            [
                *(Cell(_text(value)) for value in row.values.values()),
                Cell(row.guidance, outside),
                rate_cell(scores.reached),
                Cell(f"{scores.lost:,}", style="bad" * bool(scores.lost)),
                chance_cell(scores.loss_chance),
                Cell(chance(row.safety.accepted)),
                Cell(verdict, style=style),
                finished_cell(scores, "days"),
                finished_cell(scores, "delta_v_mps"),
            ]
        )
    caption = "Safe enough means that the whole interval of the chance of loss is accepted."
    return Table("Every point", [*keys, *_HEAD], rows, caption, range(len(keys) + 1))


def _text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def _notes(sweep: Sweep) -> Iterator[Note]:
    for name, why in sweep.record.skipped.items():
        yield Note(f"Skipped: {name}.", f"{why}.")
    warnings = {
        warning: ", ".join(f"{key} = {_text(value)}" for key, value in point.values.items())
        for point in reversed(sweep.record.points)
        for warning in point.record.warnings
    }
    for warning, where in list(reversed(warnings.items()))[:MOST_WARNINGS]:
        yield Note(f"At {where}:", warning, "warn")
    if len(warnings) > MOST_WARNINGS:
        yield Note(f"{len(warnings) - MOST_WARNINGS:,} more warnings", "are in sweep.json.", "warn")


def _against(key: str, results: Sequence[Result]) -> Section:
    others = [other for other in results[0].values if other != key]
    lines, text = _lines(others, results), "Every point flies the same cases."
    if len(lines) > MOST_LINES:
        choices = {other: list(dict.fromkeys(r.values[other] for r in results)) for other in others}
        held = {other: values[len(values) // 2] for other, values in choices.items()}
        lines = _lines([], [row for row in results if held.items() <= row.values.items()])
        text += f" Here {listed([f'{other} is {_text(held[other])}' for other in held])}."
    charts: list[Block] = []
    for name, (title, unit, factor) in _CHARTS.items():
        chart = Chart(title, key, unit, from_zero=name == "loss_chance")
        for colour, (label, rows) in enumerate(lines.items()):
            _draw(chart, key, name, factor, rows, colour, label)
        if name == "loss_chance" and len({row.safety.accepted for row in results}) == 1:
            chart.level(factor * results[0].safety.accepted, "bad", "accepted")
        charts.append(chart)
    return Section(f"By {key}", text, charts)


def _lines(others: list[str], results: Sequence[Result]) -> dict[str, list[Result]]:
    """One for each law at each combination of the other keys, under its label."""
    lines = defaultdict(list)
    for row in results:
        where = (f"{other.rpartition('.')[2]} {_text(row.values[other])}" for other in others)
        lines[", ".join([row.guidance, *where])].append(row)
    return lines


def _draw(
    chart: Chart, key: str, name: str, factor: float, rows: list[Result], colour: int, label: str
) -> None:
    numeric = not isinstance(rows[0].values[key], str | bool)
    if numeric:
        rows = sorted(rows, key=lambda row: row.values[key])
    x = [row.values[key] if numeric else _text(row.values[key]) for row in rows]
    estimates = [row.estimate(name) for row in rows]
    ends = (
        [getattr(estimate, end, None) for estimate in estimates] for end in ("value", "low", "high")
    )
    y, low, high = ([math.nan if v is None else factor * v for v in values] for values in ends)
    chart.error_bars(x, y, low, high, colour, label)
    if numeric:
        chart.line(x, y, colour, label)


def _shared(sweep: Sweep) -> Table:
    first = sweep.record.points[0]
    changes = changes_of(first.record.scenario)
    rows = [
        [key, flown, shipped]
        for key, (shipped, flown) in changes.values.items()
        if key not in first.values
    ]
    rows.append(["aerobrake", first.record.version, ""])
    head = "Key", "As flown", f"In {changes.shipped}"
    return Table(f"Changes from the shipped {changes.shipped}", head, rows, words=(0, 1, 2))
