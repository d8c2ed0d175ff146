"""`aerobrake scenarios`."""

from typing import Annotated

import typer


def scenarios(
    name: Annotated[str | None, typer.Argument(help="A shipped name, or a TOML file.")] = None,
) -> None:
    """List the shipped scenarios, or print one in full as TOML."""
    from ground.scenario import SHIPPED, load_scenario, to_toml
    from ground.scenario.inactive import inactive_keys

    if name is not None:
        scenario = load_scenario(name)
        for key, cause in inactive_keys(scenario).items():
            print(f"# {key} does nothing {cause}.")
        print(to_toml(scenario), end="")
        return
    for shipped in SHIPPED:
        print(f"{shipped:<18}{load_scenario(shipped).description}")
