"""Counts of a run's faults, commands, errors and responses, and of triggers that never fired."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sil.bench.results import Columns, Run
from sil.bench.results.responses import Event, firings, onsets
from sil.bench.results.stretches import Stretches


@dataclass
class EventSummary:
    kind: str
    name: str
    first_case: int
    first_pass: int
    first_detail: str
    times: int = 0
    cases: int = 0
    reached: int = 0
    lost: int = 0


class EventTally:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, str, bool], EventSummary] = {}

    def add(self, log: list[Event], telemetry: Stretches, cases: Columns) -> None:
        reached = cases["outcome"] == "reached"

        def count(first: Event, where: ArrayLike) -> None:
            """`where` holds the case number of each occurrence of the event."""
            case, number, kind, name, detail = first
            summary = self._seen.setdefault(
                _key(first), EventSummary(kind, name, case, number, detail)
            )
            met = np.zeros(len(reached), np.bool_)
            met[rows := np.searchsorted(cases["case"], where)] = True
            summary.times += rows.size
            summary.cases += int(met.sum())
            summary.reached += int(reached[met].sum())
            summary.lost += int(cases["lost"][met].sum())

        alike = defaultdict(list)
        for event in log:
            alike[_key(event)].append(event)
        for events in alike.values():
            count(events[0], [event.case for event in events])
        since = {e.case: e.pass_number for e in reversed(log) if e.kind in ("fault", "command")}
        for name, detail, where, passes in onsets(telemetry, since):
            count(Event(int(where[0]), int(passes[0]), "response", name, detail), where)

    def result(self) -> list[EventSummary]:
        return sorted(self._seen.values(), key=lambda seen: (seen.first_case, seen.first_pass))


def _key(event: Event) -> tuple[str, str, bool]:
    """A command that was rejected is counted apart from one that was accepted."""
    return event.kind, event.name, event.kind == "command" and event.detail.startswith("rejected")


@dataclass(frozen=True)
class Unfired:
    kind: str
    name: str
    scheduled: int  # how many times the fault or command was scheduled in each case
    cases: int  # how many cases fired it fewer than `scheduled` times


class UnfiredTally:
    def __init__(self, run: Run) -> None:
        self._scheduled = Counter(
            [
                *(("fault", fault.name) for fault in run.scenario.faults),
                *(("fault", name) for name in run.record.faults),
                *(("command", command.name) for command in run.scenario.commands),
            ]
        )
        self._cases = Counter[tuple[str, str]]()

    def add(self, log: list[Event], cases: int) -> None:
        for (kind, name), times in self._scheduled.items():
            fired = Counter(event.case for event in firings(log, kind, name))
            self._cases[kind, name] += cases - sum(count >= times for count in fired.values())

    def result(self) -> list[Unfired]:
        return [Unfired(*key, self._scheduled[key], n) for key, n in self._cases.items() if n]
