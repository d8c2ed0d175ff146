"""`aerobrake sweep` and `aerobrake stress`, which forward their options to the API by name."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flightsw.errors import InputError
from sil.bench import defaults
from sil.cli import options
from sil.cli.output import running_campaign, say

if TYPE_CHECKING:
    from sil.api.sweeps import SweepResults

_VARY_HELP = "A scenario key and its values. With several, every combination is flown."
_RECORD_HELP = "Also fly this density record, which has one row per pass."
_ATMOSPHERE_HELP = "Also fly this atmosphere profile, or Monte Carlo set of profiles."
_AFFECT_RESULTS = {"scenario", "cases", "seed", "no_guard", "settings", "faults", "backend"}


def sweep(
    context: typer.Context,
    scenario: options.ScenarioArgument = defaults.SCENARIO,
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=V1,V2...", help=_VARY_HELP)] = None,
    cases: options.Cases = defaults.CASES,
    seed: options.Seed = defaults.SEED,
    guidance: options.Laws = defaults.GUIDANCE,
    no_guard: options.NoGuard = False,
    settings: options.Settings = None,
    faults: options.Faults = None,
    backend: options.Backend = None,
    workers: options.WorkerCount = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the sweep in --out, with its stored settings.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Fly the same cases at each point of a grid of scenario values, and plot the trade."""
    from sil.api import sweeps

    with running_campaign():
        if resume and not vary:
            given = options.given_options(context)
            if out is None or given & _AFFECT_RESULTS:
                raise InputError("--resume: expected --out DIR alone, or the whole command again")
            named = guidance if "guidance" in given else ()
            results = sweeps.resume_sweep(out, guidance=named, workers=workers, scheduler=scheduler)
        else:
            results = sweeps.sweep(**options.api_arguments(context))
    conclude_sweep(results, as_json)


def stress(
    context: typer.Context,
    scenario: options.ScenarioArgument = defaults.SCENARIO,
    cases: options.Cases = defaults.CASES,
    seed: options.Seed = defaults.SEED,
    guidance: options.Laws = defaults.GUIDANCE,
    settings: options.Settings = None,
    records: Annotated[
        list[Path] | None, typer.Option("--record", metavar="FILE", help=_RECORD_HELP)
    ] = None,
    atmospheres: Annotated[
        list[Path] | None, typer.Option("--atmosphere", metavar="FILE", help=_ATMOSPHERE_HELP)
    ] = None,
    workers: options.WorkerCount = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Fly a scenario through a standard set of off-nominal atmospheres, and print the table."""
    from sil.api import sweeps

    with running_campaign():
        results = sweeps.stress(**options.api_arguments(context))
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
