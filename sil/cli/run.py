"""`aerobrake run`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import DEFAULT_SCENARIO, Json, ScenarioArgument, Seed, Settings
from sil.cli.output import complain

MAX_WORKERS = 1024

_GUIDANCE_HELP = (
    "The laws to fly on the same cases: ppo, corridor, a shipped model's name, a model's folder, "
    "or module:function."
)
_FAULT_HELP = (
    "Start a fault at a random pass of each case: lossy-link, reboot, hang, bad-policy, bit-flip, "
    "nav-dropout, bad-fix, frozen-fix, stuck-accelerometer, dead-accelerometer, missed-burn, "
    "bad-burn or dust-storm."
)


def run(
    context: typer.Context,
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    cases: Annotated[int, typer.Option(metavar="N", help="For each law; at most a million.")] = 100,
    seed: Seed = 2027,
    guidance: Annotated[str, typer.Option(metavar="G,G...", help=_GUIDANCE_HELP)] = "ppo",
    no_guard: Annotated[
        bool, typer.Option("--no-guard", help="Fly the policy with no screening and no check.")
    ] = False,
    settings: Settings = None,
    faults: Annotated[
        list[str] | None, typer.Option("--fault", metavar="NAME", help=_FAULT_HELP)
    ] = None,
    backend: Annotated[
        str, typer.Option(metavar="onnxruntime|native", help="What runs the networks.")
    ] = "onnxruntime",
    flight: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Of a running `python -m flightsw`.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The CURVE keys for --flight.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_WORKERS, metavar="N", help="By default, one for each core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fly on this Dask cluster.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; by default, one under runs/."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the run in --out, with its own settings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fly a Monte Carlo campaign through the flight software, and report on it."""
    from sil.campaign import Stopped, Workers
    from sil.campaign.request import Request, finish_run, start_run
    from sil.report.terminal import conclude

    pool = Workers(workers, scheduler, flight, keys)
    request = Request(
        scenario, cases, seed, guidance, no_guard, settings or [], faults or [], backend
    )
    try:
        with redirect_stdout(sys.stderr):  # a team's law may print as it is imported
            if resume:
                flown = finish_run(out, request, _typed(context), pool)
            else:
                flown = start_run(out, request, pool)
    except Stopped as stop:
        complain(f"aerobrake: {stop}")
        raise typer.Exit(130 if isinstance(stop.__cause__, KeyboardInterrupt) else 1) from None
    conclude(flown, as_json)


def _typed(context: typer.Context) -> set[str]:
    """The parameters that were not left to their defaults."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return {name for name, source in sources.items() if source and source.name != "DEFAULT"}
