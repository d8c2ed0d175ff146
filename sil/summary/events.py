"""The faults, commands and errors of a run, the responses to them, and how those cases ended."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sil.results import Columns

# The responses that are in the telemetry: a column, the word that begins to show in it, and why.
_RESPONSES = (
    ("events", "no_fix", "noticed the missing fix, and flew on prediction"),
    ("events", "accelerometer_stuck", "noticed the stuck accelerometer, and set it aside"),
    ("events", "missed_burn", "noticed that a burn was not made"),
    ("events", "density_surge", "noticed a surge in density, and widened its margin"),
    ("events", "surrogate_disagrees", "noticed that the surrogate and the integrator disagree"),
    ("events", "handover", "handed over from the policy to the corridor law"),
    ("reason", "bad_scores", "refused the policy's scores"),
    ("source", "guard", "the guard overrode the first choice"),
    ("mode", "safe", "entered safe mode"),
    ("mode", "walk_in", "walked in to the corridor"),
)

Event = tuple[int, int, str, str, str]  # case, pass, kind, name and detail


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
        columns = (events[name].tolist() for name in ("case", "pass", "kind", "name", "detail"))
        logged: list[Event] = list(zip(*columns, strict=True))
        counted = set()
        for case, pass_number, kind, name, detail in [*logged, *_responses(logged, passes)]:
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


def _responses(logged: list[Event], passes: Columns) -> Iterator[Event]:
    """What began in each case's telemetry, from its first fault or command on."""
    causes = [event for event in logged if event[2] in ("fault", "command")]
    if not causes:
        return
    first_pass = {case: number for case, number, *_ in reversed(causes)}
    cases, numbers = passes["case"].tolist(), passes["pass"].tolist()
    since = np.array([first_pass.get(case, np.inf) for case in cases])
    for column, word, detail in _RESPONSES:
        matches = [value for value in set(passes[column]) if word in value.split(",")]
        shown = np.isin(passes[column], matches) & (passes["pass"] >= since)
        continued = np.roll(shown, 1) & (passes["pass"] > 1)
        for row in np.flatnonzero(shown & ~continued):
            yield cases[row], numbers[row], "response", word, detail
