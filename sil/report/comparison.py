"""The laws beside each other, beside the flown Odyssey, and beside the engine."""

from ground.flown.odyssey import Span
from sil.page import Cell, Table
from sil.report.figures import (
    NONE,
    TITLES,
    law_cell,
    mean_cell,
    number,
    percent,
    rate_cell,
    small,
    words,
)
from sil.summary import LawSummary, Summary
from sil.summary.confidence import Estimate

Row = list[str | Cell]


def comparison_table(summary: Summary) -> Table:
    rows = [
        [law_cell(index, name), *_results(law)]
        for index, (name, law) in enumerate(summary.laws.items())
    ]
    caption = (
        "Rates and means are over every case, with 95% intervals. Expected losses sum each pass's "
        "chance of a loss. Total ΔV is trim and exit. Own choice is the share of main-phase and "
        "walk-out passes on which the policy's first choice flew."
    )
    if flown := summary.odyssey:
        rows.append(_flown(flown))
        caption += (
            f" Odyssey flew {flown.passes} passes from {flown.from_radius_km:,} to "
            f"{flown.to_radius_km:,} km in the real atmosphere. Its hot passes are those above "
            f"{flown.hot_above_w_cm2} W/cm² among the {flown.hot_among_passes} that were counted."
        )
    head = ["Guidance", "Reached", "Lost", "Expected losses", *TITLES.values(), "Own choice"]
    return Table("Rates and means", head, rows, caption)


def paired_table(summary: Summary) -> Table:
    first, *_ = summary.laws
    cases = summary.laws[first].scores.cases
    rows: list[Row] = [
        [
            law_cell(index, name),
            _difference(differences["reached"].times(100), better=1),
            _difference(differences["expected_losses"].times(cases)),
            *(_difference(differences[key]) for key in TITLES),
        ]
        for index, (name, differences) in enumerate(summary.paired.items(), 1)
    ]
    return Table(
        f"Difference from {first}, case by case",
        ["Guidance", "Reached, points", "Expected losses", *TITLES.values()],
        rows,
        f"Each case has the same start and the same random draws under every law. Green is better "
        f"than {first} and red is worse, where the 95% interval leaves out zero.",
    )


def outcomes_table(summary: Summary) -> Table:
    counts = [law.scores.outcomes for law in summary.laws.values()]
    seen = [outcome for outcome in counts[0] if any(count[outcome] for count in counts)]
    rows: list[Row] = [
        [
            law_cell(index, name),
            *(f"{law.scores.outcomes[outcome]:,}" for outcome in seen),
            mean_cell(error) if (error := law.scores.means_of_exits.get("abs_error_km")) else NONE,
            number(law.scores.most["peak_heat_rate_w_cm2"], 3),
            percent(law.scores.main_phase_hot_share),
            NONE if (sigma := law.passes.heat_step_sigma) is None else number(sigma, 3),
        ]
        for index, (name, law) in enumerate(summary.laws.items())
    ]
    head = ["Error at exit, km", "Highest heat rate, W/cm²", "Main-phase passes hot", "Roughness"]
    return Table(
        "Outcomes",
        ["Guidance", *(words(outcome).capitalize() for outcome in seen), *head],
        rows,
        "Error at exit leaves out the cases that never made their exit burn. Roughness is the σ of "
        "the logarithm of the ratio of heat rates on consecutive main-phase passes.",
    )


def saving_table(summary: Summary) -> Table:
    rows: list[Row] = [
        [
            law_cell(index, name),
            Cell(number(saved.propellant_kg, 1), f"{number(saved.delta_v_mps, 1)} m/s"),
            Cell(number(saved.engine_propellant_kg, 1), f"{saved.engine_delta_v_mps:,.0f} m/s"),
            Cell(number(saved.saved_kg, 1), style="good" if saved.saved_kg > 0 else "bad"),
        ]
        for index, (name, law) in enumerate(summary.laws.items())
        if (saved := law.saving)
    ]
    return Table(
        "Propellant saved against the engine alone",
        ["Guidance", "Aerobraking, kg", "By engine, kg", "Saved, kg"],
        rows,
        "For the cases that made their exit burn. By engine: two impulsive burns that bring the "
        "same final mass from the mean start to the same orbit. Both leave out any capture burn.",
    )


def _results(law: LawSummary) -> Row:
    scores, expected = law.scores, law.scores.expected_losses
    half = small(0 if expected.high is None else expected.high - expected.value)
    return [
        rate_cell(scores.reached),
        Cell(f"{scores.lost:,}", f"≤{percent(scores.lost_rate.high)}", "bad" * bool(scores.lost)),
        Cell(small(expected.value), "" if half in ("0.00", "<0.001") else f"±{half}"),
        *(mean_cell(scores.means[key]) for key in TITLES),
        percent(law.passes.policy_share),
    ]


def _flown(flown: Span) -> Row:
    total = flown.exit_delta_v_mps and flown.exit_delta_v_mps + flown.delta_v_mps
    return [
        Cell("Odyssey", "as flown"),
        *[NONE] * 4,
        number(flown.days, 1),
        number(flown.delta_v_mps, 2),
        number(flown.lowering_delta_v_mps, 2),
        number(total, 2) if total else NONE,
        str(flown.hot_passes),
        NONE,
    ]


def _difference(difference: Estimate, better: int = -1) -> Cell:
    low, high = difference.low, difference.high
    clear = low is not None and high is not None and low * high > 0
    style = ("good" if difference.value * better > 0 else "bad") if clear else ""
    return mean_cell(difference, "+", style)
