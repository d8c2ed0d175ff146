"""`aerobrake run`."""

from pathlib import Path
from typing import Annotated

import typer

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
from sil.cli.output import flying

_RESUME_HELP = "Finish the run in --out, with its own settings. A higher --cases gives it more."


def run(
    context: typer.Context,
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    cases: Cases = 100,
    seed: Seed = 2027,
    guidance: Laws = "ppo",
    no_guard: NoGuard = False,
    settings: Settings = None,
    faults: Faults = None,
    backend: Backend = None,
    flight: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Of a running `python -m flightsw`.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The CURVE keys for --flight.")
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    out: Out = None,
    resume: Annotated[bool, typer.Option("--resume", help=_RESUME_HELP)] = False,
    as_json: Json = False,
) -> None:
    """Fly a Monte Carlo campaign through the flight software, and report on it."""
    from sil.campaign import Workers
    from sil.campaign.request import Request, finish_run, start_run
    from sil.report.terminal import conclude

    pool = Workers(workers, scheduler, flight, keys)
    request = Request(
        scenario, cases, seed, guidance, no_guard, settings or [], faults or [], backend
    )
    with flying():
        if resume:
            flown = finish_run(out, request, typed(context), pool)
        else:
            flown = start_run(out, request, pool)
    conclude(flown, as_json)
