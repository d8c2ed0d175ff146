"""One walk through a run's tables gives the figures of the terminal, the JSON and the report."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from ground.flown.campaigns import Campaign, flown_campaign
from ground.flown.odyssey import Heating, Span, flown_heating, flown_span
from sil.results import Columns, Part, Run
from sil.results.record import Law
from sil.summary.confidence import Estimate
from sil.summary.engine import Saving, saving
from sil.summary.events import EventSummary, EventTally
from sil.summary.faults import FaultSummary, FaultTally
from sil.summary.heating import HEATING_COLUMNS, HeatingTally, MeanHeating
from sil.summary.navigation import NAVIGATION_COLUMNS, Navigation, NavigationTally
from sil.summary.paired import PairedExits, PairTally
from sil.summary.passes import PASS_COLUMNS, Passes, PassTally
from sil.summary.safety import Safety, safety
from sil.summary.scores import Scores, ScoreTally
from sil.summary.timing import Timing, TimingTally
from sil.summary.unfired import Unfired, UnfiredTally

TIMES = ("decision", "round_trip")


@dataclass(frozen=True)
class LawSummary:
    scores: Scores
    safety: Safety | None  # if the scenario states an accepted chance of loss
    passes: Passes
    navigation: Navigation | None  # if the run stored it
    saving: Saving | None  # if any case made its exit burn
    events: list[EventSummary]
    faults: dict[str, FaultSummary]  # those that fired
    never_fired: list[Unfired]
    heating: MeanHeating | None  # over the stretch of `Summary.odyssey_heating`
    latency: dict[str, Timing]


@dataclass(frozen=True)
class Summary:
    laws: dict[str, LawSummary]
    paired: dict[str, dict[str, Estimate]]  # each later law less the first, case by case
    paired_exits: dict[str, PairedExits]  # the same, over the cases that both finished
    odyssey: Span | None  # the part of the real flight that did the same task
    odyssey_heating: Heating | None  # if the task covers the stretch for which it is known
    flown: Campaign | None  # another real mission with the same task
    smooth_air: bool  # with no variation at all, which is too easy to set against a real flight

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {k: v for k, v in items if k != "counts"})


class _LawTally:
    def __init__(self, run: Run, with_heating: bool) -> None:
        self.run = run
        self.scores, self.passes, self.events = ScoreTally(), PassTally(), EventTally()
        self.unfired = UnfiredTally(run)
        self.faults = {name: FaultTally(name, run.record.baseline_cases) for name in run.faults}
        self.navigation = NavigationTally()
        self.heating = HeatingTally() if with_heating else None
        self.times = {name: TimingTally() for name in TIMES}

    def add(self, part: Part, cases: Columns) -> None:
        run = self.run
        passes = run.read_part("passes", part, PASS_COLUMNS)
        events = run.read_part("events", part)
        self.scores.add(cases)
        self.passes.add(passes)
        self.events.add(events, passes, cases)
        self.unfired.add(events, cases)
        baselines = run.read_part("baselines", part) if "baselines" in run.tables else {}
        for fault in self.faults.values():
            fault.add(cases, passes, events, baselines)
        if "worst_timing_error_s" in cases:
            self.navigation.add(cases, run.read_part("passes", part, NAVIGATION_COLUMNS))
        if self.heating:
            self.heating.add(passes | run.read_part("passes", part, HEATING_COLUMNS))
        latency = run.read_part("latency", part, [f"{name}_us" for name in TIMES])
        for name, tally in self.times.items():
            tally.add(latency[f"{name}_us"])

    def result(self, law: Law) -> LawSummary:
        scores = self.scores.result()
        spent = scores.means_of_exits.get("total_delta_v_mps")
        accepted = self.run.record.scenario["limits"].get("loss_chance")
        faults = {name: tally.result() for name, tally in self.faults.items()}
        return LawSummary(
            scores,
            safety(scores, accepted) if accepted else None,
            self.passes.result(has_policy=bool(law.law) or "policy.onnx" in law.hashes),
            self.navigation.result(),
            saving(self.run.scenario, spent.value) if spent else None,
            self.events.result(),
            {name: fault for name, fault in faults.items() if fault.cases},
            self.unfired.result(),
            self.heating.result() if self.heating else None,
            {name: timing for name, tally in self.times.items() if (timing := tally.result())},
        )


def summarise(run: Run) -> Summary:
    """Only of a finished run, since every case counts in every rate."""
    run.require_finished()
    task = fmean(run.scenario.start.apoapsis_radius_km), run.scenario.target.apoapsis_radius_km
    at_mars = run.scenario.planet.name == "mars"
    heating = flown_heating(*task) if at_mars else None
    tallies = {name: _LawTally(run, with_heating=bool(heating)) for name in run.guidance}
    pairs = {name: PairTally() for name in run.guidance[1:]}
    for same_cases in zip(*map(run.parts, run.guidance), strict=True):
        cases = {}
        for name, part in zip(run.guidance, same_cases, strict=True):
            cases[name] = run.read_part("cases", part)
            tallies[name].add(part, cases[name])
        for name, pair in pairs.items():
            pair.add(cases[name], cases[run.guidance[0]])
    return Summary(
        {law.name: tallies[law.name].result(law) for law in run.record.guidance},
        {name: pair.of_all() for name, pair in pairs.items()},
        {name: pair.of_exits() for name, pair in pairs.items()},
        flown_span(*task) if at_mars else None,
        heating,
        flown_campaign(run.scenario),
        _is_smooth(run.record.scenario),
    )


def _is_smooth(scenario: dict[str, Any]) -> bool:
    variation, truth = scenario["variation"], scenario["truth"]
    sizes = ("white_sigma", "high_white_sigma", "slow_sigma", "wave_amplitude")
    random = any(variation[size] for size in sizes) and max(truth["variation_scale"])
    return not (random or variation.get("record") or truth.get("atmosphere_file"))
