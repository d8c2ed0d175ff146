"""`aerobrake latency`."""

import json
import sys
from typing import Annotated

import typer

from flightsw.errors import InputError, printable
from sil.cli.options import DEFAULT_SCENARIO, Json, ModelArgument, ScenarioOption
from sil.cli.output import say


def latency(
    model: ModelArgument = "ppo",
    scenario: ScenarioOption = DEFAULT_SCENARIO,
    backend: Annotated[
        str | None, typer.Option(metavar="onnxruntime|native", help="Default: both.")
    ] = None,
    budget_us: Annotated[
        float | None,
        typer.Option(metavar="T", help="Exit 1 if the whole decision's p99, in float, is over it."),
    ] = None,
    calls: Annotated[int, typer.Option(min=1, max=10**7, help="Of each, back to back.")] = 10_000,
    paced_calls: Annotated[int, typer.Option(min=1, max=10**5, help="Of each, cold.")] = 100,
    as_json: Json = False,
) -> None:
    """Time the policy, the surrogate, the prediction and the whole decision on this machine."""
    from flightsw.model import BACKENDS
    from ground.models.guidance import resolve
    from ground.scenario import load_scenario
    from sil.latency import survey
    from sil.latency.text import lines
    from sil.latency.timing import WrongOutput

    if budget_us is not None and not 0 < budget_us < float("inf"):
        raise InputError(f"--budget-us {budget_us}: expected a time above 0")
    if backend not in (None, *BACKENDS):
        raise InputError(f"--backend {backend}: expected {' or '.join(BACKENDS)}")
    loaded, backends = load_scenario(scenario), [backend] if backend else list(BACKENDS)
    try:
        found = survey(resolve(model, loaded), loaded, backends, calls, paced_calls)
    except WrongOutput as error:
        sys.exit(printable(f"aerobrake: {model}: {error}"))
    over = [
        f"p99 is {result['p99_us']:.1f} us on {result['backend']}; the budget is {budget_us:g}"
        for result in found["results"]
        if (result["stage"], result["precision"]) == ("cycle", "float")
        if budget_us is not None and result["p99_us"] > budget_us
    ]
    found |= {"budget_us": budget_us, "over_budget": bool(over)}
    say(*([json.dumps(found)] if as_json else "\n".join(lines(found)).split("\n")))
    if over:
        print("\n".join(over), file=sys.stderr)
        raise typer.Exit(1)
