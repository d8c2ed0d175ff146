"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

TARGET_NAMES = "host|cortex-m7|leon3|ppc750|riscv32"
DEFAULT_SCENARIO = "odyssey"
_SCENARIO_HELP = "A shipped scenario's name, or a TOML file."
_GUIDANCE_HELP = (
    "The laws to fly on the same cases: ppo, corridor, a shipped model's name, a model's folder, "
    "or module:function."
)
_FAULT_HELP = (
    "Start a fault at a random pass of each case: lossy-link, reboot, hang, bad-policy, bit-flip, "
    "nav-dropout, bad-fix, frozen-fix, stuck-accelerometer, dead-accelerometer, missed-burn, "
    "bad-burn, dust-storm, state-upset, repeated-call, early-call, clock-jump, short-record, "
    "reset-in-decision or propellant-leak."
)
_BACKEND_HELP = "What runs the networks. By default the C kernel, if it can run the models."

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
Cases = Annotated[int, typer.Option(metavar="N", help="For each law; at most a million.")]
Laws = Annotated[str, typer.Option(metavar="G,G...", help=_GUIDANCE_HELP)]
NoGuard = Annotated[
    bool, typer.Option("--no-guard", help="Fly the policy with no screening and no check.")
]
Faults = Annotated[list[str] | None, typer.Option("--fault", metavar="NAME", help=_FAULT_HELP)]
Backend = Annotated[str | None, typer.Option(metavar="native|onnxruntime", help=_BACKEND_HELP)]
WorkerCount = Annotated[
    int | None, typer.Option(metavar="N", help="By default, one for each core.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Fly on this Dask cluster.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder; by default, one under runs/."),
]


def typed(context: typer.Context) -> set[str]:
    """The parameters that were not left to their defaults."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return {name for name, source in sources.items() if source and source.name != "DEFAULT"}
