"""`aerobrake replay`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import Json


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")],
    case: Annotated[int, typer.Option(metavar="K", help="The case's number, from 0.")],
    guidance: Annotated[
        str | None, typer.Option(metavar="G", help="Which of the run's laws; by default its first.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; by default one in the run's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fly one case again, check that it matches, and write its packets, timeline and trajectory."""
    from sil.folders import require_empty
    from sil.replay import replay
    from sil.results import Run

    if out:
        require_empty(out)
    run = Run.open(folder)
    guidance = guidance or run.guidance[0]
    law = f"-law-{run.guidance.index(guidance) + 1}" if guidance in run.guidance[1:] else ""
    flown = replay(run, guidance, case, out or folder / "replay" / f"case-{case}{law}")
    if as_json:
        facts = {"case": case, "guidance": guidance, "matches": not flown.differences}
        print(json.dumps(facts | flown._asdict(), default=str))
    else:
        verdict = "differs from the run:" if flown.differences else "matches the run, bit for bit."
        print(f"Case {case}, {guidance}: {flown.outcome} after {flown.passes} passes. It {verdict}")
        print(*(f"  {line}" for line in (*flown.differences[:5], *flown.files)), sep="\n")
    if flown.differences:
        raise typer.Exit(1)
