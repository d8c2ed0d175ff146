"""Collect the report's whole-run statistics, in a single scan of the run's tables."""

from dataclasses import dataclass

from sil.analysis.report.bands import Spread
from sil.analysis.report.drivers import Drivers, fifths_of
from sil.analysis.report.limits import Limit, Margin, limits_of
from sil.analysis.report.worst import Odd, Worst
from sil.analysis.summary import Summary, summarise
from sil.bench.results import Columns, Run
from sil.bench.results.flights import Flights


@dataclass(frozen=True)
class Gathered:
    """The report's statistics. Each dict is keyed by the guidance law's name."""

    summary: Summary
    limits: list[Limit]
    margins: dict[str, list[Margin]]
    drivers: dict[str, Drivers]
    worst: dict[str, Worst]
    odd: dict[str, Odd]
    spread: dict[str, Spread]


def gather(run: Run) -> Gathered:
    run.require_finished()
    limits, fifths, laws = limits_of(run), fifths_of(run), run.guidance
    margins = {name: [Margin(run, limit) for limit in limits] for name in laws}
    drivers = {name: Drivers(fifths) for name in laws}
    worst, odd = {name: Worst() for name in laws}, {name: Odd() for name in laws}
    spread = {name: Spread() for name in laws}

    def observe(name: str, flights: Flights, passes: Columns) -> None:
        for tally in (drivers[name], worst[name], odd[name], spread[name]):
            tally.add(flights.cases)
        for margin in margins[name]:
            margin.add(flights, passes)

    columns = {column for limit in limits if not limit.total for column in limit.columns}
    summary = summarise(run, observe, columns)
    return Gathered(summary, limits, margins, drivers, worst, odd, spread)
