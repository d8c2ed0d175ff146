"""`aerobrake train`."""

import importlib.util
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from flightsw.errors import InputError
from sil.cli.options import DEFAULT_SCENARIO, ScenarioArgument, Seed, Settings
from sil.cli.output import say


class Kind(StrEnum):
    SURROGATE = "surrogate"
    PPO = "ppo"
    DDQN = "ddqn"
    CORRIDOR = "corridor"


class Recipe(StrEnum):
    FLIGHT = "flight"
    STUDY = "study"


class Physics(StrEnum):
    INTEGRATOR = "integrator"
    SURROGATE = "surrogate"


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            "training needs torch: install the `train` extra, as in `aerobrake[train]`"
        )


def train(
    kind: Annotated[Kind, typer.Argument(help="What to make.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the model.")],
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    recipe: Annotated[Recipe, typer.Option(help="Ours, or the published one.")] = Recipe.FLIGHT,
    physics: Annotated[
        Physics | None, typer.Option(help="What to fly in training. Default: the recipe's.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**10, help="Passes to fly. Default: the recipe's.")
    ] = None,
    seed: Seed = 0,
    settings: Settings = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from DIR's checkpoint.")] = False,
) -> None:
    """Fit a surrogate, train a policy or tune the corridor law, into a folder that can fly."""
    if kind != Kind.CORRIDOR:
        require_torch()
    from ground.physics.planet import true_planet
    from ground.scenario import load_scenario
    from ground.training.request import Request, make_model

    changes = tuple(settings or ())
    loaded = load_scenario(scenario, changes)
    true_planet(loaded)  # refuse a bad table before anything is written
    request = Request(kind, loaded, recipe, physics, steps, seed, changes, scenario)
    make_model(request, out, resume)
    say(f"Wrote {out}")
