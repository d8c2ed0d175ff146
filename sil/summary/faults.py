"""Each fault: what followed it, which cases failed, and what it cost against their baselines."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sil.results import Columns
from sil.results.columns import rows_of
from sil.summary.confidence import Estimate
from sil.summary.paired import PairedExits, PairTally
from sil.summary.responses import Event, logged, responses
from sil.summary.unfired import NO_EFFECT

MOST_FAILURES = 8


@dataclass
class Response:
    name: str
    detail: str  # of the first
    cases: int = 0
    passes_after: float = 0  # from the fault to the first such response: the mean
    with_fault: int = 0  # of the cases that have a baseline, those in which it came
    without_fault: int = 0  # and those whose baseline has it too, from the same pass on


@dataclass
class Failure:
    case: int
    outcome: str
    fault_pass: int
    passes: int
    outcome_without: str | None  # if it has a baseline


@dataclass(frozen=True)
class Cost:
    """With the fault less without it, case by case."""

    cases: int
    reached: int
    reached_without: int
    lost: int
    lost_without: int
    loss_chance: Estimate
    exits: PairedExits


@dataclass
class FaultSummary:
    detail: str = ""  # of the first time
    cases: int = 0  # in which it fired
    reached: int = 0
    lost: int = 0
    responses: list[Response] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # the first few
    cost: Cost | None = None


def starts(events: Columns, fault: str) -> dict[int, Event]:
    """Its first firing in each case."""
    return {
        event.case: event
        for event in reversed(logged(events))
        if (event.kind, event.name) == ("fault", fault) and not event.detail.startswith(NO_EFFECT)
    }


def following(events: Columns, passes: Columns, began: Mapping[int, Event]) -> list[Event]:
    """The first response of each kind in each case, from the pass at which a fault `began` on."""
    since = {case: event.pass_number for case, event in began.items()}
    noted = [
        event
        for event in logged(events)
        if event.kind == "response" and event.pass_number >= since.get(event.case, np.inf)
    ]
    every = [*noted, *responses(passes, since)]
    return sorted({(event.case, event.name): event for event in reversed(every)}.values())


class FaultTally:
    def __init__(self, name: str, baseline_cases: int) -> None:
        self._name, self._baseline_cases = name, baseline_cases
        self._summary, self._pairs = FaultSummary(), PairTally()
        self._responses: dict[str, Response] = {}
        self._counts, self._unprovoked = Counter[str](), Counter[str]()

    def add(self, cases: Columns, passes: Columns, events: Columns, baselines: Columns) -> None:
        if not (began := starts(events, self._name)):
            return
        summary, met = self._summary, rows_of(cases, np.isin(cases["case"], list(began)))
        summary.detail = summary.detail or began[min(began)].detail
        summary.cases += len(began)
        summary.reached += int(np.sum(met["outcome"] == "reached"))
        summary.lost += int(met["lost"].sum())
        for event in following(events, passes, began):
            response = self._responses.setdefault(event.name, Response(event.name, event.detail))
            response.cases += 1
            delay = event.pass_number - began[event.case].pass_number
            response.passes_after += (delay - response.passes_after) / response.cases
            response.with_fault += event.case < self._baseline_cases

        otherwise: dict[int, str] = {}
        if baselines:
            own = rows_of(baselines, baselines["without"] == self._name)
            otherwise = dict(zip(own["case"].tolist(), own["outcome"], strict=True))
            # The baselines beyond the sample are those of failures, and would bias the cost.
            self._compare(*(rows_of(t, t["case"] < self._baseline_cases) for t in (met, own)))
        failed = rows_of(met, met["outcome"] != "reached")
        rows = zip(*(failed[key].tolist() for key in ("case", "outcome", "passes")), strict=True)
        summary.failures += [
            Failure(case, outcome, began[case].pass_number, flown, otherwise.get(case))
            for case, outcome, flown in rows
        ]
        del summary.failures[MOST_FAILURES:]

    def result(self) -> FaultSummary:
        summary, counts = self._summary, self._counts
        for name, response in self._responses.items():
            response.without_fault = self._unprovoked[name]
        summary.responses = sorted(self._responses.values(), key=lambda seen: seen.passes_after)
        if counts["cases"]:
            risk = self._pairs.of_all()["loss_chance"]
            summary.cost = Cost(**counts, loss_chance=risk, exits=self._pairs.of_exits())
        return summary

    def _compare(self, faulted: Columns, baselines: Columns) -> None:
        self._pairs.add(faulted, baselines)
        self._counts["cases"] += len(faulted["case"])
        for suffix, table in {"": faulted, "_without": baselines}.items():
            self._counts[f"reached{suffix}"] += int(np.sum(table["outcome"] == "reached"))
            self._counts[f"lost{suffix}"] += int(table["lost"].sum())
        self._unprovoked.update(",".join(baselines["responses"]).split(","))
