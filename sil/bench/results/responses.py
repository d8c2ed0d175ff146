"""Extract the flight software's fault responses from its telemetry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sil.bench.results import Columns
from sil.bench.results.stretches import Integers, Stretches, Telemetry

NO_EFFECT = "no effect"  # prefix of `Event.detail`, for an injected fault that changed nothing
_NEVER = 2**31  # a pass that no case reaches

# Each response: the telemetry column, the value there that signals it, and the text for reports.
_RESPONSES = (
    ("events", "no_fix", "noticed the missing fix, and propagated its estimate"),
    ("events", "fix_rejected", "rejected a fix that disagreed with the orbit filter"),
    ("events", "fix_believed", "accepted several consistent fixes over the orbit filter"),
    ("events", "accelerometer_stuck", "noticed the stuck accelerometer, and stopped using it"),
    ("events", "accelerometer_dead", "noticed the dead accelerometer, and stopped using it"),
    ("events", "missed_burn", "noticed that a burn was not made"),
    ("events", "bad_burn", "noticed that a burn was not the one commanded"),
    ("events", "panel_stuck", "noticed the stuck drive, and planned for panels fixed at its angle"),
    ("events", "density_surge", "noticed a surge in density, and widened its margin"),
    ("events", "surrogate_disagrees", "found the surrogate far from theory, and stopped using it"),
    ("events", "handover", "handed over from the policy to the corridor law"),
    ("events", "memory_mended", "restored a corrupt copy of its critical data from the other"),
    ("events", "memory_lost", "lost both copies of its critical data, and went to safe mode"),
    ("events", "model_damaged", "found its model corrupt, and fell back to the corridor law"),
    ("events", "work_capped", "reached the cap on one decision's computation"),
    ("reason", "bad_scores", "rejected the policy's scores"),
    ("reason", "awaiting_earth", "waited for a ground update"),
    ("reason", "conjunction", "left the atmosphere for solar conjunction"),
    ("source", "guard", "the guard overrode the first choice"),
    ("mode", "safe", "entered safe mode"),
    ("mode", "walk_in", "walked in to the corridor"),
)


class Event(NamedTuple):
    case: int
    pass_number: int
    kind: str
    name: str
    detail: str


class Onsets(NamedTuple):
    """Each pass at which one fault response began, ordered by case and pass."""

    name: str
    detail: str
    cases: Integers
    passes: Integers

    def firsts(self) -> "Onsets":
        first = np.ones(len(self.cases), np.bool_)
        first[1:] = self.cases[1:] != self.cases[:-1]
        return Onsets(self.name, self.detail, self.cases[first], self.passes[first])


def logged(events: Columns) -> list[Event]:
    columns = (events[name].tolist() for name in ("case", "pass", "kind", "name", "detail"))
    return list(map(Event, *columns))


def onsets(telemetry: Stretches, since: Mapping[int, int]) -> Iterator[Onsets]:
    """Yield where each response began. Only the cases in `since` count, from pass `since[case]`."""
    if not since or not telemetry.kinds:
        return
    starts = np.flatnonzero(np.diff(telemetry.case, prepend=-1))
    firsts = [since.get(case, _NEVER) for case in telemetry.case[starts].tolist()]
    earliest = np.repeat(firsts, np.diff(starts, append=len(telemetry.case)))
    counted = telemetry.first + telemetry.length > earliest
    passes, later = np.maximum(telemetry.first, earliest), telemetry.first[1:] > 1
    for word, detail, kinds in _shown_by(tuple(telemetry.kinds)):
        shown = kinds[telemetry.kind] & counted
        shown[1:] &= ~(shown[:-1] & later)  # a response that merely continues is not an onset
        if (rows := np.flatnonzero(shown)).size:
            yield Onsets(word, detail, telemetry.case[rows], passes[rows])


def responses(telemetry: Stretches, since: Mapping[int, int]) -> Iterator[Event]:
    for name, detail, cases, passes in onsets(telemetry, since):
        for case, number in zip(cases.tolist(), passes.tolist(), strict=True):
            yield Event(case, number, "response", name, detail)


@lru_cache(maxsize=1)  # a report calls this once per fault, each time with the same `kinds`
def _shown_by(kinds: tuple[Telemetry, ...]) -> list[tuple[str, str, NDArray[np.bool_]]]:
    """Return (name, description, mask over `kinds`) for each response that any of `kinds` shows.
    Every event flag counts as a response, even if _RESPONSES does not describe it."""
    details = {(column, word): detail for column, word, detail in _RESPONSES}
    shown: dict[tuple[str, str], NDArray[np.bool_]] = {}
    for place, kind in enumerate(kinds):
        states = details.keys() & zip(kind._fields, kind, strict=True)
        for key in states.union(("events", flag) for flag in kind.flags):
            shown.setdefault(key, np.zeros(len(kinds), np.bool_))[place] = True
    details |= {
        key: f"reported {key[1].replace('_', ' ')}" for key in sorted(shown - details.keys())
    }
    return [(key[1], detail, shown[key]) for key, detail in details.items() if key in shown]


def firings(log: list[Event], kind: str, name: str) -> list[Event]:
    return [
        event
        for event in log
        if event.name == name and event.kind == kind and not event.detail.startswith(NO_EFFECT)
    ]


def starts(log: list[Event], fault: str) -> dict[int, Event]:
    """Return the fault's first effective injection in each case."""
    return {event.case: event for event in reversed(firings(log, "fault", fault))}


def following(log: list[Event], telemetry: Stretches, began: Mapping[int, Event]) -> list[Onsets]:
    """Return each response's first onset in each case, at or after the pass where a fault began.

    `began` maps cases to the fault's event. The result is sorted by earliest case, then pass."""
    since = {case: event.pass_number for case, event in began.items()}
    noted = defaultdict(list)
    for event in log:
        if event.kind == "response" and event.pass_number >= since.get(event.case, np.inf):
            noted[event.name].append(event)
    every = [
        Onsets(name, events[0].detail, *np.transpose([event[:2] for event in events]))
        for name, events in noted.items()
    ]
    firsts = (each.firsts() for each in [*every, *onsets(telemetry, since)])
    return sorted(firsts, key=lambda each: (each.cases[0], each.passes[0], each.name))
