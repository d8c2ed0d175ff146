"""Fly a campaign, and read one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from flightsw.law import Law
from ground.models.guidance import name_of
from ground.scenario import Scenario
from ground.scenario.loading import Settings, settings_of
from sil.analysis.report.gathering import Gathered, gather
from sil.analysis.report.page import write_report
from sil.analysis.summary import Summary
from sil.bench.campaign import Workers
from sil.bench.campaign.request import Request, finish_run, start_run
from sil.bench.link import LinkSettings
from sil.bench.results import Run
from sil.bench.results.parquet import as_table

Names = (
    str | Path | Law | Sequence[str | Path | Law]
)  # several, or one text with commas between them


@dataclass(frozen=True)
class RunResults:
    """A finished run. Each table is read when it is first asked for, with all the run's laws."""

    stored: Run = field(repr=False)
    folder: Path

    @property
    def scenario(self) -> Scenario:
        """As it was flown."""
        return self.stored.scenario

    @cached_property
    def cases(self) -> pa.Table:
        """A row for each case and law."""
        return self._table("cases")

    @cached_property
    def passes(self) -> pa.Table:
        """A row for each drag pass."""
        return self._table("passes")

    @cached_property
    def events(self) -> pa.Table:
        """A row for each fault, command, response and error."""
        return self._table("events")

    @cached_property
    def summary(self) -> Summary:
        """The statistics that `run --json` prints, as in `summary.laws["ppo"].scores.reached`."""
        return self._gathered.summary

    def write_report(self) -> Path:
        """Write report.html in the run's folder, and give its path."""
        return write_report(self.stored, self._gathered)

    @cached_property
    def _gathered(self) -> Gathered:
        return gather(self.stored)

    def _table(self, name: str) -> pa.Table:
        run = self.stored
        parts = (part for law in run.guidance for part in run.parts(law))
        return pa.concat_tables(as_table(run.read_part(name, part)) for part in parts)


def run(
    scenario: str | Path | Scenario = "odyssey",
    *,
    cases: int = 100,
    seed: int = 2027,
    guidance: Names = "ppo",
    settings: Settings = (),
    faults: Sequence[str] = (),
    guard: bool = True,
    backend: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    target: str | None = None,
    flight: str | None = None,
    keys: str | Path | None = None,
    timeout_s: float | None = None,
    max_packet_bytes: int = LinkSettings.max_packet_bytes,
    baud: int = LinkSettings.baud,
    out: str | Path | None = None,
    report: bool = True,
) -> RunResults:
    """Fly a Monte Carlo campaign over the link, as `aerobrake run` does.

    Args:
        scenario: A shipped name, a TOML file, or what `load_scenario` gave.
        cases: For each law. Case k depends on `seed` and k alone.
        guidance: The laws: "ppo", "corridor", a model's name or folder, "module:function", or
            such a function itself.
        settings: Changes to the scenario, as in `{"vehicle.mass_kg": 500}`.
        faults: The names of faults to start at a random pass of each case.
        guard: False flies the policy with no screening and no check.
        backend: "native" or "onnxruntime". By default the first, if it can run the models.
        workers: By default, one for each core.
        scheduler: The address of a Dask cluster to fly on.
        target: The processor on which the exported C flies, in place of the Python executive.
        flight: The address of a running flight side, and `keys` its CURVE keys.
        timeout_s: With `max_packet_bytes` and `baud`, what the link allows.
        out: A new or empty folder. By default, one under `runs/`.
        report: Whether to write report.html.

    Raises:
        InputError: For bad input, with the cause.
        Stopped: If it was interrupted, or the disk or the cluster failed. `resume` finishes it.
    """
    request = request_of(scenario, cases, seed, guidance, guard, settings, faults, backend)
    request = replace(request, target=target, link=LinkSettings(timeout_s, max_packet_bytes, baud))
    pool = Workers(workers, scheduler, flight, path_of(keys))
    return _finished(start_run(path_of(out), request, pool), report)


def resume(
    folder: str | Path,
    *,
    cases: int | None = None,
    guidance: Names = (),
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
) -> RunResults:
    """Finish a run with its own settings, or give it more cases.

    Args:
        cases: How many it is to have in all, for each law.
        guidance: Its "module:function" laws, which run only if they are named again.
    """
    request = request_of("", 1 if cases is None else cases, 0, guidance, True, (), (), None)
    typed = ["cases"] * (cases is not None) + ["guidance"] * bool(guidance)
    return _finished(finish_run(Path(folder), request, typed, Workers(workers, scheduler)), report)


def open_run(folder: str | Path) -> RunResults:
    """A finished run, of this version or an earlier one. It flies nothing, and runs no code."""
    stored = Run.open(Path(folder))
    stored.require_finished()
    return RunResults(stored, stored.folder)


def request_of(
    scenario: str | Path | Scenario,
    cases: int,
    seed: int,
    guidance: Names,
    guard: bool,
    settings: Settings,
    faults: Sequence[str],
    backend: str | None,
) -> Request:
    named = scenario if isinstance(scenario, Scenario) else str(scenario)
    listed = [faults] if isinstance(faults, str) else list(faults)
    laws = with_commas(guidance)
    return Request(named, cases, seed, laws, not guard, settings_of(settings), listed, backend)


def with_commas(names: Names) -> str:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return name_of(names)
    return ",".join(map(name_of, names))


def path_of(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)


def _finished(stored: Run, report: bool) -> RunResults:
    results = RunResults(stored, stored.folder)
    if report:
        results.write_report()
    return results
