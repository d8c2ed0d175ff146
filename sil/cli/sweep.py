"""`aerobrake sweep` and `aerobrake stress`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flightsw.errors import InputError
from sil.cli.options import (
    DEFAULT_SCENARIO,
    Backend,
    Cases,
    Faults,
    Json,
    Laws,
    NoGuard,
    Out,
    ScenarioArgument,
    Scheduler,
    Seed,
    Settings,
    WorkerCount,
    typed,
)
from sil.cli.output import flying, say

if TYPE_CHECKING:
    from sil.api.sweeps import SweepResults

_VARY_HELP = "A scenario key and its values. With several, every combination is flown."
_DECIDING = {"scenario", "cases", "seed", "no_guard", "settings", "faults", "backend"}


def sweep(
    context: typer.Context,
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=V1,V2...", help=_VARY_HELP)] = None,
    cases: Cases = 100,
    seed: Seed = 2027,
    guidance: Laws = "ppo",
    no_guard: NoGuard = False,
    settings: Settings = None,
    faults: Faults = None,
    backend: Backend = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the sweep in --out, with its own settings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fly the same cases at each point of a grid of scenario values, and plot the trade."""
    from sil.api import sweeps

    with flying():
        if resume and not vary:
            if out is None or typed(context) & _DECIDING:
                raise InputError("--resume: expected --out DIR alone, or the whole command again")
            named = guidance if "guidance" in typed(context) else ()
            results = sweeps.resume_sweep(out, guidance=named, workers=workers, scheduler=scheduler)
        else:
            results = sweeps.sweep(
                scenario,
                vary=vary or [],
                cases=cases,
                seed=seed,
                guidance=guidance,
                guard=not no_guard,
                settings=settings or [],
                faults=faults or [],
                backend=backend,
                workers=workers,
                scheduler=scheduler,
                out=out,
                resume=resume,
            )
    conclude_sweep(results, as_json)


def stress(
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    cases: Cases = 100,
    seed: Seed = 2027,
    guidance: Laws = "ppo",
    settings: Settings = None,
    record: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also fly this record of densities, a row a pass."),
    ] = None,
    atmosphere: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also fly this profile, or Monte Carlo set of them."),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Fly a scenario through a standard set of off-nominal atmospheres, and print the table."""
    from sil.api import sweeps

    with flying():
        results = sweeps.stress(
            scenario,
            cases=cases,
            seed=seed,
            guidance=guidance,
            settings=settings or [],
            records=record or [],
            atmospheres=atmosphere or [],
            workers=workers,
            scheduler=scheduler,
            out=out,
        )
    conclude_sweep(results, as_json)


def conclude_sweep(results: "SweepResults", as_json: bool) -> None:
    from sil.analysis.sweep.terminal import print_sweep

    if as_json:
        where = {"folder": str(results.folder), "report": str(results.report)}
        facts = {"rows": results.table.to_pylist(), "skipped": results.skipped}
        print(json.dumps(where | facts, indent=2))
        return
    print_sweep(results.stored, results.rows)
    say("", f"Table: {results.folder / 'sweep.parquet'}")
    say(f"Report: {results.report}")
