"""`aerobrake train`."""

import importlib.util
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from flightsw.errors import InputError
from sil.cli.options import DEFAULT_SCENARIO, ScenarioArgument, Seed, Settings, given_options
from sil.cli.output import say

_RECIPE_HELP = "The training setup: `flight` is ours, and `study` is the published study's."
_RESUME_HELP = "Continue from the checkpoint in DIR, with its stored settings."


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
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the model.")],
    kind: Annotated[Kind | None, typer.Argument(help="The kind of model to make.")] = None,
    scenario: ScenarioArgument = DEFAULT_SCENARIO,
    recipe: Annotated[Recipe, typer.Option(help=_RECIPE_HELP)] = Recipe.FLIGHT,
    physics: Annotated[
        Physics | None, typer.Option(help="The training dynamics. Default: the recipe's.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**10, help="Training passes. Default: by recipe.")
    ] = None,
    seed: Seed = 0,
    settings: Settings = None,
    resume: Annotated[bool, typer.Option("--resume", help=_RESUME_HELP)] = False,
) -> None:
    """Fit a surrogate, train a policy or tune the corridor law, and write a model folder."""
    from ground.physics.planet import true_planet
    from ground.scenario import load_scenario
    from ground.training.request import Request, make_model

    changes, given = tuple(settings or ()), given_options(context)
    options: dict[str, Any] = {"recipe": recipe, "physics": physics, "steps": steps, "seed": seed}
    if resume:
        named = load_scenario(scenario, changes) if "scenario" in given else None
        request = Request.stored_in(out, named, scenario)
        if changes:
            request = replace(request, scenario=load_scenario(request.scenario, changes))
        options["kind"] = kind
        request = replace(request, **{key: options[key] for key in given & options.keys()})
    elif kind is None:
        raise InputError(f"expected what to make: {', '.join(Kind)}; or --resume")
    else:
        loaded = load_scenario(scenario, changes)
        request = Request(kind, loaded, changes=changes, source=scenario, **options)
    if request.kind != Kind.CORRIDOR:
        require_torch()
    true_planet(request.scenario)  # reject a bad input table before anything is written
    make_model(request, out, resume)
    say(f"Wrote {out}")
