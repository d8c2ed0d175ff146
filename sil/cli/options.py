"""The arguments and options that several commands share."""

from typing import Annotated

import typer

DEFAULT_SCENARIO = "odyssey"
_SCENARIO_HELP = "A shipped scenario's name, or a TOML file."

ScenarioArgument = Annotated[str, typer.Argument(metavar="SCENARIO", help=_SCENARIO_HELP)]
ScenarioOption = Annotated[str, typer.Option("--scenario", metavar="SCENARIO", help=_SCENARIO_HELP)]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one of the scenario's values."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Of every random draw.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="`ppo`, a shipped model, or a model's folder.")
]
