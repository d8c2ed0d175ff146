"""`aerobrake verify`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import TARGET_NAMES, Json
from sil.cli.output import say


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `export` wrote.")],
    target: Annotated[str, typer.Option(metavar=TARGET_NAMES, help="Where the C runs.")] = "host",
    run_its_code: Annotated[
        bool, typer.Option("--run-its-code", help="Build and run its C even if it was modified.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check an exported folder's hashes, vectors and C. Exits 1 if a check fails.

    The C is built and run only if it and its Makefile match this or an earlier release."""
    from sil.handoff.verify import run_checks

    checks = []
    for check in run_checks(folder, target, run_its_code):
        checks.append(check)
        if not as_json:
            line = f"{'ok' if check.passed else 'FAILED':<7}{check.name}: {check.detail}"
            say(*line.replace("\n", "\n" + " " * 9).split("\n"))
    passed = all(check.passed for check in checks)
    if as_json:
        print(json.dumps({"passed": passed, "checks": [check._asdict() for check in checks]}))
    raise typer.Exit(0 if passed else 1)
