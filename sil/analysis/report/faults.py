"""The report's section on injected faults: the cost, the responses and the failed cases of each."""

from collections.abc import Iterator

from sil.analysis.page import NONE, Block, Cell, Group, Note, Row, Section, Table
from sil.analysis.report.figures import (
    TITLES,
    chance_change_cell,
    clear_sign,
    counted,
    law_cell,
    mean_cell,
    number,
    replay_cell,
    words,
)
from sil.analysis.summary import Summary
from sil.analysis.summary.faults import Cost, FaultSummary
from sil.bench.results import Run

_COSTS = ("days", "delta_v_mps", "hot_passes", "abs_error_km")


def faults_section(run: Run, summary: Summary) -> Section:
    groups = []
    for fault in run.faults:
        laws = {
            name: law.faults[fault] for name, law in summary.laws.items() if fault in law.faults
        }
        tables: list[Block] = [table for table in _tables(run, summary, laws) if table.rows]
        groups.append(Group(_note(run, fault, laws), tables))
    text = "The bench injected these faults on purpose. " + (
        "To measure the cost of each, cases were run again without it, with the same atmosphere, "
        "errors and other faults."
        if run.record.baseline_cases
        else "The version that made this run did not repeat its cases without each fault."
    )
    return Section("Faults", text, groups)


def _note(run: Run, fault: str, laws: dict[str, FaultSummary]) -> Note:
    title = words(fault).capitalize()
    if not laws:
        return Note(f"{title}: never fired.", "So this run says nothing about it.", "warn")
    said = [f"First occurrence: {next(iter(laws.values())).detail}."]
    for name, law in laws.items():
        said.append(
            f"Under {name} it fired in {law.cases:,} of {counted(run.cases, 'case')}; "
            f"{law.reached:,} reached the target and {law.lost:,} were lost."
            if run.cases > 1
            else f"Under {name} the target was {'' if law.reached else 'not '}reached."
        )
    lost, failed = (
        any(law.lost for law in laws.values()),
        any(law.failures for law in laws.values()),
    )
    return Note(f"{title}.", " ".join(said), "bad" if lost else "warn" if failed else "good")


def _tables(run: Run, summary: Summary, laws: dict[str, FaultSummary]) -> Iterator[Table]:
    yield Table(
        "Cost of the fault",
        ["Guidance", "Cases", "Reached", "Lost", "Loss chance", *(TITLES[key] for key in _COSTS)],
        [
            [law_cell(summary, name), *_cost(law.cost, summary.laws[name].scores.risk_is_known)]
            for name, law in laws.items()
            if law.cost
        ],
        "Loss chance and the columns after it are differences: with the fault minus without it, in "
        "the same cases. The last four use only cases that finished both ways. Red marks a cost "
        "whose 95% interval excludes zero.",
    )
    yield Table(
        "Responses after the fault",
        ["Guidance", "Response", "Cases", "Passes after", "With it", "Without it"],
        [
            [
                law_cell(summary, name),
                Cell(words(response.name), response.detail),
                f"{response.cases:,}",
                number(response.passes_after, 1),
                f"{response.with_fault:,}" if law.cost else NONE,
                f"{response.without_fault:,}" if law.cost else NONE,
            ]
            for name, law in laws.items()
            for response in law.responses
        ],
        "Each response counts once per case. “Passes after” is its mean delay from the fault. The "
        "last two columns count it in the cases run both with and without the fault; similar "
        "counts mean that the fault did not cause it.",
        words=(0, 1),
    )
    yield Table(
        "The first cases that failed",
        [
            "Guidance",
            "Case",
            "Outcome",
            "Fault at pass",
            "Last pass",
            "Without it",
            "To fly it again",
        ],
        [
            [
                law_cell(summary, name),
                str(failure.case),
                Cell(words(failure.outcome), style="bad"),
                f"{failure.fault_pass:,}",
                f"{failure.passes:,}",
                words(failure.outcome_without or "not flown"),
                replay_cell(run, name, failure.case),
            ]
            for name, law in laws.items()
            for failure in law.failures
        ],
        words=(0, 6),
    )


def _cost(cost: Cost, risk_is_known: bool) -> Row:
    risk = chance_change_cell(cost.loss_chance, "bad" * (clear_sign(cost.loss_chance) > 0))
    means = (cost.exits.means.get(key) for key in _COSTS)
    return [
        f"{cost.cases:,}",
        Cell(f"{cost.reached:,}", f"{cost.reached_without:,} without"),
        Cell(f"{cost.lost:,}", f"{cost.lost_without:,} without"),
        risk if risk_is_known else NONE,
        *(mean_cell(mean, "+", "bad" * (clear_sign(mean) > 0)) if mean else NONE for mean in means),
    ]
