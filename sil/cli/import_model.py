"""`aerobrake import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import DEFAULT_SCENARIO, ScenarioOption
from sil.cli.output import say


def import_model(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL.onnx", help="The policy, with one output per action.")
    ],
    features: Annotated[str, typer.Option(metavar="NAME,NAME...", help="Policy inputs, in order.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    scenario: ScenarioOption = DEFAULT_SCENARIO,
) -> None:
    """Make a model folder from an ONNX policy that another tool trained.

    The scenario supplies the action table. Its default model supplies the surrogate and the
    fallback corridor law."""
    from ground.models.importing import import_folder
    from ground.scenario import load_scenario
    from sil.folders import staged

    names = [name.strip() for name in features.split(",")]
    with staged(out) as folder:
        remarks = import_folder(model, names, load_scenario(scenario), folder)
    command = shlex.join(["aerobrake", "run", scenario, "--guidance", str(out)])
    say(*remarks, f"Wrote {out}. To fly it: {command}")
