"""A block for each fault: what followed it, what it cost, and the cases that failed."""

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
    words,
)
from sil.analysis.report.paths import replay_cell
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
    text = "A fault is something that the bench broke on purpose. " + (
        "To price it, cases were flown again without it, with the same atmosphere, errors and "
        "other faults."
        if run.record.baseline_cases
        else "The version that flew this run did not fly its cases again without each fault."
    )
    return Section("Faults", text, groups)


def _note(run: Run, fault: str, laws: dict[str, FaultSummary]) -> Note:
    title = words(fault).capitalize()
    if not laws:
        return Note(f"{title}: never fired.", "So this run says nothing about it.", "warn")
    said = [f"The first time: {next(iter(laws.values())).detail}."]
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
        "What it cost",
        ["Guidance", "Cases", "Reached", "Lost", "Loss chance", *(TITLES[key] for key in _COSTS)],
        [[law_cell(summary, name), *_cost(law.cost)] for name, law in laws.items() if law.cost],
        "With the fault less without it, in the same cases. The last four are over the cases that "
        "finished both ways. Red is a cost whose 95% interval leaves out zero.",
    )
    yield Table(
        "What followed",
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
        "Counted once in a case, and described as it first came. The last two columns are of the "
        "cases flown both ways: a response that came as often without the fault was not its doing.",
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


def _cost(cost: Cost) -> Row:
    means = (cost.exits.means.get(key) for key in _COSTS)
    return [
        f"{cost.cases:,}",
        Cell(f"{cost.reached:,}", f"{cost.reached_without:,} without"),
        Cell(f"{cost.lost:,}", f"{cost.lost_without:,} without"),
        chance_change_cell(cost.loss_chance, "bad" * (clear_sign(cost.loss_chance) > 0)),
        *(mean_cell(mean, "+", "bad" * (clear_sign(mean) > 0)) if mean else NONE for mean in means),
    ]
