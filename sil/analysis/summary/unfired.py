"""The faults and commands that were asked for, and that some cases never met."""

from collections import Counter
from dataclasses import dataclass

from sil.bench.results import Run
from sil.bench.results.responses import Event, firings


@dataclass(frozen=True)
class Unfired:
    kind: str
    name: str
    scheduled: int  # times in each case
    cases: int  # those in which it fired fewer times than that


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
