"""`aerobrake study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sil.cli.options import given_options
from sil.cli.output import say
from sil.cli.train import require_torch


def study(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    seeds: Annotated[int, typer.Option(min=1, max=10, help="PPO training seeds.")] = 3,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**8, help="Steps per training. Default: by recipe.")
    ] = None,
    cases: Annotated[int, typer.Option(min=1, max=10_000, help="Cases per guidance law.")] = 1000,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the study in DIR.")] = False,
) -> None:
    """Reproduce the published study from scratch: fit, train, verify, fly, and plot."""
    require_torch()
    from ground.training.session import read_settings
    from sil.analysis.report.terminal import conclude
    from sil.analysis.study.experiment import redo_study
    from sil.analysis.study.page import write_study_page

    sizes: dict[str, Any] = {"seeds": seeds, "steps": steps, "cases": cases}
    if resume:
        stored, given = read_settings(out), given_options(context)
        sizes = {k: v if k in given else stored.get(k, v) for k, v in sizes.items()}
    findings = redo_study(out, **sizes, resuming=resume)
    for run in (findings.run, findings.unguarded):
        conclude(run, as_json=False)
    write_study_page(out / "study.html", findings)
    say(f"The study's figures: {out / 'study.html'}")
