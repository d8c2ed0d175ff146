"""Statistics of each injected fault: the responses, the failed cases and the cost.

A case's baseline is the same case run again without that fault."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sil.analysis.summary.confidence import Estimate
from sil.analysis.summary.scores import PairedExits, PairTally
from sil.bench.results import Columns
from sil.bench.results.columns import rows_of
from sil.bench.results.flights import Flights
from sil.bench.results.responses import Event, Onsets, following, starts
from sil.bench.results.stretches import Integers

MOST_FAILURES = 8


@dataclass
class Response:
    name: str
    detail: str  # the description of its first occurrence
    cases: int = 0
    passes_after: float = 0  # the mean number of passes from the fault to this response
    with_fault: int = 0  # how many of the cases in the baseline comparison showed this response
    without_fault: int = 0  # how many baselines showed it, from the pass at which the fault fired


@dataclass
class Failure:
    case: int
    outcome: str
    fault_pass: int
    passes: int
    outcome_without: str | None  # the baseline's outcome, if the case has a baseline


@dataclass(frozen=True)
class Cost:
    """The cases with the fault compared with their baselines. Differences are fault − baseline."""

    cases: int
    reached: int
    reached_without: int
    lost: int
    lost_without: int
    loss_chance: Estimate
    exits: PairedExits


@dataclass
class FaultSummary:
    detail: str = ""  # the description of the fault's first occurrence
    cases: int = 0  # how many cases the fault fired in
    reached: int = 0
    lost: int = 0
    responses: list[Response] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # the first MOST_FAILURES
    cost: Cost | None = None


class FaultTally:
    def __init__(self, name: str, baseline_cases: int) -> None:
        self._name, self._baseline_cases = name, baseline_cases
        self._summary, self._pairs = FaultSummary(), PairTally()
        self._responses: dict[str, Response] = {}
        self._counts, self._unprovoked = Counter[str](), Counter[str]()

    def add(self, flights: Flights, log: list[Event], baselines: Callable[[], Columns]) -> None:
        """`baselines` is a function so that the table is read only when it is needed."""
        if not (began := starts(log, self._name)):
            return
        summary, cases = self._summary, flights.cases
        fault_pass = np.zeros(len(cases["case"]), np.int64)
        fault_pass[np.searchsorted(cases["case"], list(began))] = [
            event.pass_number for event in began.values()
        ]
        met = fault_pass > 0
        failed = met & (cases["outcome"] != "reached")
        summary.detail = summary.detail or began[min(began)].detail
        summary.cases += len(began)
        summary.reached += len(began) - int(failed.sum())
        summary.lost += int(cases["lost"][met].sum())
        for seen in following(log, flights.telemetry, began):
            self._count(seen, fault_pass[np.searchsorted(cases["case"], seen.cases)])

        # Compare only the first `baseline_cases`. Later ones have a baseline only if they failed.
        sampled = met & (cases["case"] < self._baseline_cases)
        listed = np.flatnonzero(failed)[: MOST_FAILURES - len(summary.failures)]
        otherwise: dict[int, str] = {}
        if self._baseline_cases and (sampled.any() or listed.size):
            own = rows_of(table := baselines(), table["without"] == self._name)
            otherwise = dict(zip(own["case"].tolist(), own["outcome"], strict=True))
            self._compare(rows_of(cases, sampled), rows_of(own, own["case"] < self._baseline_cases))
        rows = zip(*(cases[k][listed].tolist() for k in ("case", "outcome", "passes")), strict=True)
        summary.failures += [
            Failure(case, outcome, began[case].pass_number, flown, otherwise.get(case))
            for case, outcome, flown in rows
        ]

    def result(self) -> FaultSummary:
        summary, counts = self._summary, self._counts
        for name, response in self._responses.items():
            response.without_fault = self._unprovoked[name]
        summary.responses = sorted(self._responses.values(), key=lambda seen: seen.passes_after)
        if counts["cases"]:
            risk = self._pairs.of_all()["loss_chance"]
            summary.cost = Cost(**counts, loss_chance=risk, exits=self._pairs.of_exits())
        return summary

    def _count(self, seen: Onsets, fault_passes: Integers) -> None:
        response = self._responses.setdefault(seen.name, Response(seen.name, seen.detail))
        response.cases += len(seen.cases)
        excess = np.sum(seen.passes - fault_passes - response.passes_after)
        response.passes_after += float(excess) / response.cases
        response.with_fault += int(np.count_nonzero(seen.cases < self._baseline_cases))

    def _compare(self, faulted: Columns, baselines: Columns) -> None:
        self._pairs.add(faulted, baselines)
        self._counts["cases"] += len(faulted["case"])
        for suffix, table in {"": faulted, "_without": baselines}.items():
            self._counts[f"reached{suffix}"] += int(np.sum(table["outcome"] == "reached"))
            self._counts[f"lost{suffix}"] += int(table["lost"].sum())
        self._unprovoked.update(",".join(baselines["responses"]).split(","))
