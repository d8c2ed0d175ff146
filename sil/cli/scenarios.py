"""`aerobrake scenarios`."""

from typing import Annotated

import typer


def scenarios(
    name: Annotated[str | None, typer.Argument(help="A shipped name, or a TOML file.")] = None,
    keys: Annotated[
        bool, typer.Option("--keys", help="Describe every key instead, in Markdown.")
    ] = False,
) -> None:
    """List the shipped scenarios, or print one in full as TOML."""
    from ground.scenario import SHIPPED, load_scenario, to_toml
    from ground.scenario.inactive import inactive_keys
    from ground.scenario.key_reference import key_reference

    if keys:
        print(key_reference(load_scenario(name or "odyssey")), end="")
    elif name is not None:
        scenario = load_scenario(name)
        for key, cause in inactive_keys(scenario).items():
            print(f"# {key} does nothing {cause}.")
        print(to_toml(scenario), end="")
    else:
        for shipped in SHIPPED:
            print(f"{shipped:<18}{load_scenario(shipped).description}")
