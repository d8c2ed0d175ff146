"""One walk through a run's tables gives the figures of the terminal, the JSON and the report."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from flightsw.errors import InputError
from ground.flown.odyssey import Span, flown_span
from ground.scenario import Scenario
from sil.results import Columns, Part, Run
from sil.results.record import Law
from sil.summary.confidence import Estimate, Moments
from sil.summary.engine import Saving, saving
from sil.summary.events import EventSummary, EventTally
from sil.summary.passes import PASS_COLUMNS, Passes, PassTally
from sil.summary.scores import MEASURES, Scores, ScoreTally, means_of, measures_of
from sil.summary.timing import Timing, TimingTally

TIMES = ("decision", "round_trip")


@dataclass(frozen=True)
class LawSummary:
    scores: Scores
    passes: Passes
    saving: Saving | None  # if any case made its exit burn
    events: list[EventSummary]
    latency: dict[str, Timing]


@dataclass(frozen=True)
class Summary:
    laws: dict[str, LawSummary]
    paired: dict[str, dict[str, Estimate]]  # each later law less the first, case by case
    odyssey: Span | None  # the part of the real flight that did the same task

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {k: v for k, v in items if k != "counts"})


class _LawTally:
    def __init__(self) -> None:
        self.scores, self.passes, self.events = ScoreTally(), PassTally(), EventTally()
        self.times = {name: TimingTally() for name in TIMES}

    def add(self, run: Run, part: Part, cases: Columns) -> None:
        self.scores.add(cases)
        passes = run.read_part("passes", part, PASS_COLUMNS)
        self.passes.add(passes)
        self.events.add(run.read_part("events", part), passes, cases)
        latency = run.read_part("latency", part, [f"{name}_us" for name in TIMES])
        for name, tally in self.times.items():
            tally.add(latency[f"{name}_us"])

    def result(self, scenario: Scenario, law: Law) -> LawSummary:
        scores = self.scores.result()
        spent = scores.means_of_exits.get("total_delta_v_mps")
        return LawSummary(
            scores,
            self.passes.result(has_policy=bool(law.law) or "policy.onnx" in law.hashes),
            saving(scenario, spent.value) if spent else None,
            self.events.result(),
            {name: timing for name, tally in self.times.items() if (timing := tally.result())},
        )


def summarise(run: Run) -> Summary:
    """Only of a finished run, since every case counts in every rate."""
    if missing := sum(part.size for part in run.missing()):
        raise InputError(
            f"{run.folder}: {missing:,} cases are not flown yet; expected a finished run: "
            f"{run.resume_command}"
        )
    tallies = {name: _LawTally() for name in run.guidance}
    pairs = {name: Moments(len(MEASURES)) for name in run.guidance[1:]}
    for same_cases in zip(*map(run.parts, run.guidance), strict=True):
        measures = {}
        for name, part in zip(run.guidance, same_cases, strict=True):
            cases = run.read_part("cases", part)
            tallies[name].add(run, part, cases)
            measures[name] = measures_of(cases)
        for name, moments in pairs.items():
            moments.add(measures[name] - measures[run.guidance[0]])
    scenario = run.scenario
    return Summary(
        {law.name: tallies[law.name].result(scenario, law) for law in run.record.guidance},
        {name: means_of(moments) for name, moments in pairs.items()},
        flown_span(fmean(scenario.start.apoapsis_radius_km), scenario.target.apoapsis_radius_km),
    )
