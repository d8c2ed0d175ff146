"""What the flight software did: who chose the burns, what it met, and how long it took."""

from collections import Counter

import numpy as np

from sil.analysis.page import NONE, Cell, Chart, Row, Section, Table
from sil.analysis.report.figures import law_cell, law_label, number, percent, words
from sil.analysis.summary import Summary
from sil.analysis.summary.timing import EDGES_US
from sil.bench.results import Run
from sil.bench.target.toolchains import COUNTING

_BINS_A_BAR = 6
_SOURCES = {
    "policy": "the policy's first choice",
    "guard": "the guard, overriding",
    "corridor": "the corridor law",
    "sequencer": "the mode logic",
}


def guard(summary: Summary) -> Section:
    choices: list[Row] = []
    noticed: list[Row] = []
    for name, law in summary.laws.items():
        cell, total = law_cell(summary, name), law.passes.count
        guided = Counter({(each.source, each.reason): each.passes for each in law.passes.guided})
        every = Counter({(each.source, each.reason): each.passes for each in law.passes.choices})
        choices += [
            [cell, _choice(*key), f"{passes:,}", percent(passes / guided.total())]
            for key, passes in guided.items()
        ]
        choices += [[cell, _choice(*key), f"{n:,}", NONE] for key, n in (every - guided).items()]
        noticed += [
            [cell, words(event), f"{passes:,}", percent(passes / total)]
            for event, passes in law.passes.noticed.items()
        ]
    caption = (
        "A share is of the guided passes: those of the main phase and the walk-out on which a burn "
        "could be chosen. The other passes have none."
    )
    chose = ["Guidance", "Source and reason", "Passes", "Share of guided"]
    flags = ["Guidance", "Flag", "Passes", "Share of all"]
    tables = [
        Table("Who chose the burn", chose, choices, caption, (0, 1), "half"),
        Table("What the flight software noticed", flags, noticed, "", (0, 1), "half"),
    ]
    return Section("Guard", "Over every pass of every case.", [t for t in tables if t.rows])


def _choice(source: str, reason: str) -> Cell:
    return Cell(_SOURCES.get(source, words(source)), words(reason) * (reason != "none"))


def events(summary: Summary) -> Section:
    tables = [
        Table(
            law_label(summary, name),
            ["Event", "Times", "Cases", "Reached", "Lost", "The first time"],
            [
                [
                    Cell(words(event.name), event.kind, "bad" * (event.kind == "error")),
                    *(f"{n:,}" for n in (event.times, event.cases, event.reached, event.lost)),
                    Cell(event.first_detail, f"case {event.first_case}, pass {event.first_pass}"),
                ]
                for event in law.events
            ],
            words=(0, 5),
        )
        for name, law in summary.laws.items()
        if law.events and not (law.faults and {e.kind for e in law.events} <= {"fault", "response"})
    ]
    unfired: list[Row] = [
        [law_cell(summary, name), Cell(trigger.name, trigger.kind, "warn"), f"{trigger.cases:,}"]
        for name, law in summary.laws.items()
        for trigger in law.never_fired
    ]
    if unfired:
        caption = "These cases ended before it was due, or had nothing for it to act on."
        tables.append(
            Table("Never fired", ["Guidance", "Event", "Cases"], unfired, caption, (0, 1))
        )
    text = (
        "Where there were commands from the ground or errors of the software: all that happened "
        "from a case's first fault or command on, and how those cases ended. Also what never fired."
    )
    return Section("Events", text, tables)


def latency(run: Run, summary: Summary) -> Section:
    chart = Chart("Time for a decision", "Microseconds", "Decisions", log_x=True, log_y=True)
    rows: list[Row] = []
    for index, (name, law) in enumerate(summary.laws.items()):
        for stage, timing in law.latency.items():
            times_us = timing.p50_us, timing.p99_us, timing.p999_us, timing.max_us
            rows.append([law_cell(summary, name), words(stage), *(number(t, 0) for t in times_us)])
            if stage == "decision":
                bars = timing.counts.reshape(-1, _BINS_A_BAR).sum(axis=1)
                first, last = np.flatnonzero(bars)[[0, -1]]
                edges = EDGES_US[::_BINS_A_BAR][first : last + 2]
                chart.histogram(edges, bars[first : last + 1], index, name)
    head = ["Guidance", "Stage", "p50", "p99", "p99.9", "Most"]
    where = "which was started on its own" if run.record.flight else "on the simulator's machine"
    if run.record.target in COUNTING:
        where = (
            f"by the clock of an emulated {run.record.target}, at 1,000 instructions a microsecond"
        )
    text = (
        f"A decision is timed inside the flight process, {where}, and a round trip from the "
        "ground. Half took less than p50, and 99 in 100 less than p99. "
        "These figures depend on the machine and its load; no result does."
    )
    table = Table("Microseconds", head, rows, words=(0, 1), shape="half")
    return Section("Latency", text, [table, chart] if rows else [])
