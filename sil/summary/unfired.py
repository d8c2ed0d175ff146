"""The faults and commands that were asked for, and that some cases never met."""

from collections import Counter
from dataclasses import dataclass

from sil.results import Columns, Run

NO_EFFECT = "no effect"  # how the detail begins of a fault that had nothing to act on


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

    def add(self, events: Columns, cases: Columns) -> None:
        rows = zip(*(events[key] for key in ("case", "kind", "name", "detail")), strict=True)
        fired = Counter(row[:3] for row in rows if not row[3].startswith(NO_EFFECT))
        for key, times in self._scheduled.items():
            self._cases[key] += sum(fired[case, *key] < times for case in cases["case"])

    def result(self) -> list[Unfired]:
        return [Unfired(*key, self._scheduled[key], n) for key, n in self._cases.items() if n]
