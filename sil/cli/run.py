"""`aerobrake run`."""

from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import (
    DEFAULT_SCENARIO,
    TARGET_NAMES,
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

_FLIGHT_HELP = (
    "A flight side that is running: tcp://HOST:PORT, socket://HOST:PORT or serial://DEVICE."
)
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
    target: Annotated[
        str | None,
        typer.Option(
            metavar=TARGET_NAMES, help="Build the exported C, and fly it on that processor."
        ),
    ] = None,
    flight: Annotated[str | None, typer.Option(metavar="ADDRESS", help=_FLIGHT_HELP)] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The CURVE keys for --flight.")
    ] = None,
    timeout_s: Annotated[
        float | None,
        typer.Option(metavar="T", help="Before a request is sent again. Default: 0.25."),
    ] = None,
    max_packet_bytes: Annotated[
        int, typer.Option(metavar="N", help="That the link carries.")
    ] = 65_542,
    baud: Annotated[int, typer.Option(metavar="N", help="Of a serial port.")] = 115_200,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    out: Out = None,
    resume: Annotated[bool, typer.Option("--resume", help=_RESUME_HELP)] = False,
    as_json: Json = False,
) -> None:
    """Fly a Monte Carlo campaign through the flight software, and report on it."""
    from sil.analysis.report.terminal import conclude
    from sil.bench.campaign import Workers
    from sil.bench.campaign.request import Request, finish_run, start_run
    from sil.bench.link import LinkSettings

    pool = Workers(workers, scheduler, flight, keys)
    link = LinkSettings(timeout_s, max_packet_bytes, baud)
    request = Request(
        scenario,
        cases,
        seed,
        guidance,
        no_guard,
        settings or [],
        faults or [],
        backend,
        target,
        link,
    )
    with flying():
        if resume:
            flown = finish_run(out, request, typed(context), pool)
        else:
            flown = start_run(out, request, pool)
    conclude(flown, as_json)
