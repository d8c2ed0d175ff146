"""`aerobrake replay`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from flightsw.errors import InputError
from sil import __version__
from sil.cli.options import Json
from sil.cli.output import say

_GUIDANCE_HELP = "The law to replay. Default: the run's first. A module:function must be named."
_TRUTH_HELP = "The run's own simulator, which runs only if it is named."


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")],
    case: Annotated[int, typer.Option(metavar="K", help="The case's number, from 0.")],
    guidance: Annotated[str | None, typer.Option(metavar="G", help=_GUIDANCE_HELP)] = None,
    truth: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help=_TRUTH_HELP)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; by default inside the run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Replay one case, check it against the run, and write its timeline, packets and trajectory."""
    from ground.models.guidance import short_names
    from sil.analysis.replay import replay
    from sil.bench.results import Run
    from sil.bench.results.run import truth_key
    from sil.folders import require_empty
    from sil.handoff.dictionary.xtce import xtce

    if out:
        require_empty(out)
    run = Run.open(folder, [*filter(None, [guidance, truth and truth_key(truth)])])
    if truth not in (None, run.record.truth and run.record.truth.name):
        raise InputError(f"--truth {truth}: {folder} was not flown against it")
    if guidance not in run.guidance:
        short = short_names([guidance])[0] if guidance else run.guidance[0]
        # Release 0.1.0 stored a model's full path as its name. Accept the report's short name too.
        guidance = dict(zip(short_names(run.guidance), run.guidance, strict=True)).get(short, short)
    version = run.record.version
    other = f"The run was flown by another version, {version}, and this is {__version__}"
    try:
        flown = replay(run, guidance, case, xtce(), out)
    except InputError as error:
        if version == __version__:
            raise
        raise InputError(f"{error}. {other}") from None
    if as_json:
        facts = {"case": case, "guidance": guidance, "matches": not flown.differences}
        versions = {"flown_by": version, "replayed_by": __version__}
        print(json.dumps(facts | versions | flown._asdict(), default=str))
    else:
        verdict = "differs from the run:" if flown.differences else "matches the run, bit for bit."
        say(f"Case {case}, {guidance}: {flown.outcome} after {flown.passes} passes. It {verdict}")
        say(*(f"  {line}" for line in (*flown.differences[:5], *flown.files)))
        if version != __version__:
            say(f"{other}. These files show how this version flies the case.")
    if flown.differences:
        raise typer.Exit(1)
