"""The faults, commands and errors of a run, and how the cases that met each one ended."""

from dataclasses import dataclass

from sil.results import Columns
from sil.summary.scores import LOSSES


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
        self._seen: dict[tuple[str, str], EventSummary] = {}

    def add(self, events: Columns, cases: Columns) -> None:
        outcomes = dict(zip(cases["case"].tolist(), cases["outcome"], strict=True))
        counted = set()
        columns = (events[name].tolist() for name in ("kind", "name", "case", "pass", "detail"))
        for kind, name, case, pass_number, detail in zip(*columns, strict=True):
            if (kind, name) not in self._seen:
                self._seen[kind, name] = EventSummary(kind, name, case, pass_number, detail)
            summary = self._seen[kind, name]
            summary.times += 1
            if (kind, name, case) not in counted:
                counted.add((kind, name, case))
                summary.cases += 1
                summary.reached += outcomes[case] == "reached"
                summary.lost += outcomes[case] in LOSSES

    def result(self) -> list[EventSummary]:
        return list(self._seen.values())
