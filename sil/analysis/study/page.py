"""The study's figures, on one page."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ground.sim.open_loop import Replay
from ground.training.survey import column
from sil.analysis.page import Cell, Chart, Section, Source, Table, Tile, write_page
from sil.analysis.report.bands import bands
from sil.analysis.report.comparison import SCORE_TITLES, comparison_table, score_cells
from sil.analysis.report.figures import counted, finished_cell, law_cell, number
from sil.analysis.study.experiment import Findings
from sil.analysis.summary import Summary, summarise
from sil.analysis.summary.scores import finished

PUBLISHED_ERROR_KM, PUBLISHED_GAP_KM = 8.4, 1
CURVE_POINTS, REPLAYS_DRAWN = 100, 20

# The title and unit of each quantity that the surrogate predicts.
PREDICTED = {
    "apoapsis_radius_km": ("Apoapsis radius", "km"),
    "periapsis_altitude_km": ("Periapsis altitude", "km"),
    "periapsis_radius_km": ("Periapsis radius", "km"),
    "inclination_deg": ("Inclination", "deg"),
    "aop_deg": ("Argument of periapsis", "deg"),
    "raan_deg": ("RAAN", "deg"),
}


def write_study_page(path: Path, findings: Findings) -> None:
    summary, unguarded = summarise(findings.run), summarise(findings.unguarded)
    results: list[Table | Tile] = [
        *_headlines(findings, unguarded),
        replace(comparison_table(summary), title="With the guard"),
        replace(comparison_table(unguarded), title="With no guard", caption=""),
        _stop_rules(findings, unguarded),
    ]
    sections = [
        Section("Results", "Every guidance law flew the same cases, in the loop.", results),
        _surrogate(findings),
        _learning(findings),
        _open_loop(findings),
        bands(findings.run, summary),
    ]
    subtitle = (
        "Karumanchi et al. (2024), Deep Reinforcement Learning for Aerobraking Maneuvers · "
        f"{counted(findings.run.cases, 'case')} of {findings.run.scenario.name}"
    )
    source = Source(findings.run.scenario.name, counted(findings.run.cases, "case"))
    write_page(path, "The published study, reproduced", subtitle, sections, source=source)


def _median_gap_km(replays: list[Replay]) -> float:
    return float(np.median([abs(replay.final_gap_km) for replay in replays]))


def _headlines(findings: Findings, summary: Summary) -> list[Tile]:
    name, trained = next(iter(findings.trained.items()))
    ours, theirs = (
        f"{finished_cell(scores, 'abs_error_km').text} km"
        for scores in (summary.laws[name].scores, trained.study_stop)
    )
    among = f"{summary.laws[name].scores.finished:,} finished"
    published = f"{trained.study_stop.finished:,} finished; published: {PUBLISHED_ERROR_KM} km"
    gap = f"{number(_median_gap_km(trained.replays), 3)} km"
    return [
        Tile("Mean error", ours, f"{name}, no guard, our stop rule; {among}"),
        Tile("By the study's stop rule", theirs, published),
        Tile("Surrogate after a campaign", gap, f"median; published: {PUBLISHED_GAP_KM} km"),
        Tile("Training", f"{findings.logs[name][-1]['steps']:,} steps", "on the surrogate"),
    ]


def _stop_rules(findings: Findings, summary: Summary) -> Table:
    rows: list[list[str | Cell]] = []
    for name, trained in findings.trained.items():
        rules = {"ours": summary.laws[name].scores, "the study's": trained.study_stop}
        gap = number(_median_gap_km(trained.replays), 3)
        rows += [
            [
                law_cell(summary, name),
                rule,
                *score_cells(scores),
                finished_cell(scores, "abs_error_km"),
                gap,
            ]
            for rule, scores in rules.items()
        ]
    return Table(
        "Under each stop rule, with no guard",
        ["Guidance", "Stop rule", *SCORE_TITLES, "Error, km", "Open-loop gap, km"],
        rows,
        "The study stops at the first apoapsis at or below the target. Our rule also stops above "
        "the target, within tolerance, if the next pass would end further away. The error is over "
        "the finished cases. The open-loop gap is the median difference in final apoapsis between "
        "the surrogate and the integrator, given the same burns.",
        words=(0, 1),
    )


def _surrogate(findings: Findings) -> Section:
    name, trained = next(iter(findings.trained.items()))
    records, physics = trained.replays[0]
    passes = np.arange(len(records)) + 1
    charts = [
        Chart(title, "Pass", unit, cases=f"the first case under {name}")
        .line(passes, column(physics, key), "ink", "Integrator")
        .dots(passes, column(records["pass"], key), 0, "Surrogate")
        for key, (title, unit) in PREDICTED.items()
    ]
    errors = findings.surrogate.metadata.recipe["held_out_errors"]
    titles = PREDICTED | {"peak_heat_rate_share": ("Peak heat rate", "as a share")}
    table = Table(
        "Error in one pass",
        ["Quantity", "RMS", "Worst"],
        [
            [", ".join(title), f"{errors[key]['rms']:.2g}", f"{errors[key]['worst']:.2g}"]
            for key, title in titles.items()
        ],
        "Measured on held-out passes that are within the survival limit on heat rate.",
    )
    text = f"The first case of {name}. Each model propagates its own orbit, with the same burns."
    return Section("Surrogate against physics", text, [*charts, table])


def _curve(log: list[dict[str, float]], key: str) -> tuple[list[float], list[float]]:
    """The learning curve of `key` against steps, averaged down to at most CURVE_POINTS points."""
    rows = np.array([(row["steps"], row[key]) for row in log if key in row]).reshape(-1, 2)
    means = [part.mean(axis=0) for part in np.array_split(rows, CURVE_POINTS) if len(part)]
    return [steps for steps, _ in means], [value for _, value in means]


def _learning(findings: Findings) -> Section:
    exploring = "In training episodes, which include exploration."
    validating = "On the validation cases, always taking the highest-scoring action."
    charts = {
        "length": Chart("Episode length", "Steps", "Passes", exploring),
        "return": Chart(
            "Episode return", "Steps", "Return", "For policies with the study's reward."
        ),
        "error_km": Chart("Mean error", "Steps", "km", validating, log_y=True),
        "days": Chart("Duration", "Steps", "Days", validating),
    }
    for index, (name, log) in enumerate(findings.logs.items()):
        for key, chart in charts.items():
            chart.cases = "training episodes and validation cases"
            if key != "return" or name in findings.trained:
                chart.line(*_curve(log, key), index, name)
    return Section("Learning", "", list(charts.values()))


def _open_loop(findings: Findings) -> Section:
    name, trained = next(iter(findings.trained.items()))
    gaps = Chart("Surrogate minus integrator", "Pass", "Apoapsis radius, km")
    gaps.cases = f"the first {counted(len(trained.replays[:REPLAYS_DRAWN]), 'case')} under {name}"
    for records, physics in trained.replays[:REPLAYS_DRAWN]:
        gap_km = (
            records["pass"]["next"]["apoapsis_radius_km"] - physics["next"]["apoapsis_radius_km"]
        )
        gaps.line(np.arange(len(records)) + 1, gap_km, style="thin")

    burns_mps = trained.replays[0].records["delivered_delta_v_mps"]
    passes = np.arange(len(burns_mps)) + 1
    burns = Chart("Burns of the first case", "Pass", "m/s").stems(passes, burns_mps)
    burns.cases = f"the first case under {name}"

    ends_km = np.array(
        [replay.physics[-1]["next"]["apoapsis_radius_km"] for replay in trained.replays]
    )
    cases = findings.unguarded.read("cases", name)
    errors_km = {
        "Replayed open loop": ends_km - findings.run.scenario.target.apoapsis_radius_km,
        "Closed loop, over the link": cases["apoapsis_error_km"][finished(cases)],
    }
    edges = np.histogram_bin_edges(np.concatenate(list(errors_km.values())), 40)
    errors = Chart("Error at the end, in the integrator", "km", "Cases", shape="wide")
    for colour, (label, values) in enumerate(errors_km.items()):
        errors.histogram(edges, np.histogram(values, edges)[0], colour, label)
    text = f"The burns that {name} chose on the surrogate, replayed in the integrator."
    return Section("Verification", text, [burns, gaps, errors])
