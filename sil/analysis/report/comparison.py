"""Tables that compare guidance laws with each other, with real flights and with engine braking."""

import math

from ground.flown.odyssey import HEAT_LEVELS_W_CM2, HEATING_RADII_KM, Heating, Span
from sil.analysis.page import NONE, Cell, Row, Table
from sil.analysis.report.figures import (
    chance_change_cell,
    clear_sign,
    finished_cell,
    law_cell,
    loss_cell,
    mean_cell,
    number,
    percent,
    rate_cell,
    titles_of,
    words,
)
from sil.analysis.report.judgement import MOSTLY
from sil.analysis.summary import LawSummary, Scores, Summary
from sil.analysis.summary.confidence import Estimate

SCORE_TITLES = ("Reached", "Lost", "Loss chance", "Finished")
_COUNTS = ("hot_passes", "allowable_exceedances", "panel_travel_deg")
_ODYSSEY = Cell("Odyssey", "as flown")
_OWN_CHOICE = "Own choice is how often the policy's first choice was flown, when it could choose."


def comparison_table(summary: Summary) -> Table:
    titles = titles_of(summary)
    rows = [[law_cell(summary, name), *_results(law, titles)] for name, law in summary.laws.items()]
    caption = (
        "Intervals are at 95%. Loss chance is per mission. A case has finished once its exit burn "
        "lifts periapsis out of the atmosphere, and the means are over those cases. Error is the "
        "final apoapsis's distance from the target. Lowering ΔV is the part of the trim ΔV that "
        f"lowered periapsis, and total ΔV is trim plus exit. {_OWN_CHOICE}"
    )
    head = [*SCORE_TITLES, *titles.values(), "Own choice"]
    if (flown := summary.odyssey) and not summary.smooth_air:
        known = _flown(flown)
        rows.append(known + [NONE] * (1 + len(head) - len(known)))
        caption += (
            f" Odyssey flew {flown.passes} passes from {flown.from_radius_km:,} to "
            f"{flown.to_radius_km:,} km in the real atmosphere."
        )
    return Table("Rates and means", ["Guidance", *head], rows, caption)


def flights_table(summary: Summary) -> Table:
    """The results table for a run of one case, which has no rates and no intervals."""
    rows, titles = list[Row](), titles_of(summary)
    for name, law in summary.laws.items():
        outcome = next(outcome for outcome, count in law.scores.outcomes.items() if count)
        rows.append(
            [
                law_cell(summary, name),
                Cell(words(outcome), "lost" * law.scores.lost, "bad" * (outcome != "reached")),
                *(number(law.scores.most[key], 0 if key in _COUNTS else 2) for key in titles),
                percent(law.passes.policy_share),
            ]
        )
    caption = (
        "Error is the final apoapsis's distance from the target. Trim burns steer periapsis, and "
        "total ΔV adds the exit burn. A corridor exceedance is a pass above the corridor, the "
        f"target band of heat rate. {_OWN_CHOICE}"
    )
    return Table(
        "In figures", ["Guidance", "Outcome", *titles.values(), "Own choice"], rows, caption
    )


def paired_table(summary: Summary) -> Table:
    first, *_ = summary.laws
    head = ["Reached, points", "Lost", "Loss chance", "Both finished", *titles_of(summary).values()]
    return Table(
        f"Difference from {first}, case by case",
        ["Guidance", *head],
        [[law_cell(summary, name), *_differences(summary, name)] for name in summary.paired],
        "Each case has the same initial orbit and random draws under every law. The means are over "
        f"the cases that both finished. Green is better than {first} and red is worse, where the "
        "95% interval excludes zero. A law is never green if it lost a spacecraft, clearly reached "
        "the target less often, or had most of its burns chosen by the fallback or the guard.",
    )


def outcomes_table(summary: Summary) -> Table:
    counts = [law.scores.outcomes for law in summary.laws.values()]
    seen = [outcome for outcome in counts[0] if any(count[outcome] for count in counts)]
    rows: list[Row] = [
        [
            law_cell(summary, name),
            *(f"{law.scores.outcomes[outcome]:,}" for outcome in seen),
            number(law.scores.most.get("peak_heat_rate_w_cm2", math.nan), 3),
            percent(law.scores.main_phase_hot_share),
            NONE if (sigma := law.passes.heat_step_sigma) is None else number(sigma, 3),
        ]
        for name, law in summary.laws.items()
    ]
    head = ["Highest heat rate, W/cm²", "Main-phase exceedances", "Variability"]
    return Table(
        "Outcomes",
        ["Guidance", *(words(outcome).capitalize() for outcome in seen), *head],
        rows,
        "All cases are counted. The main phase excludes walk-in (entering the atmosphere), "
        "walk-out (leaving it) and safe mode. Variability is the σ of the logarithm of the ratio "
        "of heat rates on consecutive main-phase passes.",
    )


def heating_table(summary: Summary) -> Table:
    rows: list[Row] = [
        [law_cell(summary, name), f"{law.heating.cases:,}", *_heating(law.heating)]
        for name, law in summary.laws.items()
        if law.heating and not summary.smooth_air
    ]
    if rows and summary.odyssey_heating:
        rows.append([_ODYSSEY, "1", *_heating(summary.odyssey_heating)])
    head = ["Cases", "Passes", "Days", "Burns", "Trim ΔV, m/s", "Mean, W/cm²", "Hottest, W/cm²"]
    return Table(
        "Heating against Odyssey's",
        ["Guidance", *head, *(f"Passes above {level}" for level in HEAT_LEVELS_W_CM2)],
        rows,
        "From an apoapsis radius of {:,} to {:,} km, which is Odyssey's periapses 19 to 171. The "
        "means are over the cases that reached the end of that range.".format(*HEATING_RADII_KM),
    )


def flown_table(summary: Summary) -> Table:
    flown, rows = summary.flown, list[Row]()
    if flown is None or summary.smooth_air:
        return Table("", [], rows)
    keys = {"days": 1, "passes": 0, "burns": 0, "delta_v_mps": 1}
    for name, law in summary.laws.items():
        rows.append([law_cell(summary, name), *(finished_cell(law.scores, key) for key in keys)])
    figures = ((getattr(flown, key), places) for key, places in keys.items())
    cells = (NONE if value is None else number(value, places) for value, places in figures)
    return Table(
        f"Compared with {flown.name}",
        ["Guidance", "Days", "Passes", "Burns", "Trim ΔV, m/s"],
        [*rows, [Cell(flown.name, "as flown"), *cells]],
        f"{flown.remark} {flown.name} flew in the real atmosphere, under its own limits. The "
        "simulated rows are means over the finished cases, and include the walk-in.",
    )


def saving_table(summary: Summary) -> Table:
    rows: list[Row] = [
        [
            law_cell(summary, name),
            f"{saved.cases:,}",
            number(saved.delta_v_mps, 1),
            number(saved.used_kg, 1),
            number(saved.engine_delta_v_mps, 0),
            number(saved.engine_propellant_as_given_kg, 1),
            Cell(
                number(saved.net_saved_kg, 1),
                style="good" * _may_be_green(law) if saved.net_saved_kg > 0 else "bad",
            ),
        ]
        for name, law in summary.laws.items()
        if (saved := law.saving)
    ]
    ways = [f"{way}, {unit}" for way in ("Aerobraking", "By engine") for unit in ("m/s", "kg")]
    return Table(
        "Propellant saved against the engine alone",
        ["Guidance", "Reached", *ways, "Saved, kg"],
        rows,
        "Means over the cases that reached the target. “By engine” is two impulsive burns from the "
        "mean initial orbit to the same target, at the same initial mass. Capture is excluded.",
    )


def score_cells(scores: Scores) -> Row:
    return [
        rate_cell(scores.reached),
        Cell(f"{scores.lost:,}", style="bad" * bool(scores.lost)),
        loss_cell(scores),
        f"{scores.finished:,}",
    ]


def _results(law: LawSummary, titles: dict[str, str]) -> Row:
    return [
        *score_cells(law.scores),
        *(finished_cell(law.scores, key) for key in titles),
        Cell(percent(law.passes.policy_share), style="warn" * bool(law.passes.mostly_flown_by)),
    ]


def _flown(flown: Span) -> Row:
    total = flown.exit_delta_v_mps and flown.exit_delta_v_mps + flown.delta_v_mps
    return [
        _ODYSSEY,
        *[NONE] * 5,
        number(flown.days, 1),
        number(flown.delta_v_mps, 2),
        number(flown.lowering_delta_v_mps, 2),
        number(total, 2) if total else NONE,
    ]


def _heating(met: Heating) -> Row:
    return [
        *(number(value, 1) for value in (met.passes, met.days, met.burns)),
        number(met.delta_v_mps, 2),
        *(number(value, 3) for value in (met.mean_heat_rate_w_cm2, met.peak_heat_rate_w_cm2)),
        *(number(count, 1) for count in met.passes_above),
    ]


def _may_be_green(law: LawSummary) -> bool:
    failing = law.scores.reached.value < MOSTLY
    return not (law.scores.lost or law.passes.mostly_flown_by or failing)


def _differences(summary: Summary, name: str) -> Row:
    first, *_ = summary.laws.values()
    law, of_all, exits = summary.laws[name], summary.paired[name], summary.paired_exits[name]
    reached, risk = of_all["reached"].times(100), of_all["loss_chance"]
    green = "good" * (_may_be_green(law) and clear_sign(reached) >= 0)

    def style(excess: Estimate) -> str:
        return {-1: green, 0: "", 1: "bad"}[clear_sign(excess)]

    more_lost = law.scores.lost - first.scores.lost
    means = (exits.means.get(key) for key in titles_of(summary))
    return [
        mean_cell(reached, "+", {-1: "bad", 0: "", 1: green}[clear_sign(reached)]),
        number(more_lost, 0, "+"),
        chance_change_cell(risk, style(risk)) if law.scores.risk_is_known else NONE,
        f"{exits.finished:,}",
        *(mean_cell(mean, "+", style(mean)) if mean else NONE for mean in means),
    ]
