"""`aerobrake export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sil.cli.options import DEFAULT_SCENARIO, ModelArgument, ScenarioOption


def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    model: ModelArgument = "ppo",
    scenario: ScenarioOption = DEFAULT_SCENARIO,
    cases: Annotated[
        int, typer.Option(min=1, max=100_000, help="Flown by the float and by the int8 policy.")
    ] = 1000,
) -> None:
    """Write a folder for an embedded team: ONNX, C, test vectors and a model card."""
    from ground.models.guidance import resolve
    from ground.scenario import load_scenario
    from sil.folders import staged
    from sil.handoff.export import write_handoff

    loaded = load_scenario(scenario)
    with staged(out) as folder:
        facts = write_handoff(resolve(model, loaded), loaded, cases, folder)
    for warning in facts.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(facts.int8_verdict)
    if facts.self_test and facts.self_test.failures:
        failures = "\n".join(facts.self_test.failures)
        print(f"warning: no sizes from {facts.self_test.target}: {failures}", file=sys.stderr)
    print(f"Wrote {out}: start at MODEL_CARD.md. To check it: aerobrake verify {out}")
