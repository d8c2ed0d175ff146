"""The faults, commands and errors of a run, the responses to them, and how those cases ended."""

from dataclasses import dataclass

from sil.results import Columns
from sil.summary.responses import logged, responses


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

    def add(self, events: Columns, passes: Columns, cases: Columns) -> None:
        outcomes = dict(zip(cases["case"].tolist(), cases["outcome"], strict=True))
        lost = set(cases["case"][cases["lost"]].tolist())
        noted = logged(events)
        causes = [event for event in noted if event.kind in ("fault", "command")]
        since = {event.case: event.pass_number for event in reversed(causes)}
        counted = set()
        for case, pass_number, kind, name, detail in [*noted, *responses(passes, since)]:
            key = kind, name, kind == "command" and detail.startswith("rejected")
            if key not in self._seen:
                self._seen[key] = EventSummary(kind, name, case, pass_number, detail)
            summary = self._seen[key]
            summary.times += 1
            if (key, case) not in counted:
                counted.add((key, case))
                summary.cases += 1
                summary.reached += outcomes[case] == "reached"
                summary.lost += case in lost

    def result(self) -> list[EventSummary]:
        return sorted(self._seen.values(), key=lambda seen: (seen.first_case, seen.first_pass))
