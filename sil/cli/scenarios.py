"""`aerobrake scenarios`."""

from typing import Annotated

import typer


def scenarios(
    name: Annotated[str | None, typer.Argument(help="A shipped name, or a TOML file.")] = None,
) -> None:
    """List the shipped scenarios, or print one in full as TOML."""
    from ground.scenario import SHIPPED, load_scenario, to_toml

    if name is not None:
        print(to_toml(load_scenario(name)), end="")
        return
    for shipped in SHIPPED:
        print(f"{shipped:<18}{load_scenario(shipped).description}")
