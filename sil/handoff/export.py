"""Write a hand-off."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flightsw.errors import InputError
from flightsw.model import Model
from flightsw.pilot import policy_values
from ground.folders import write_inside
from ground.machine import core_count
from ground.models.guidance import CORRIDOR_FORMAT, Guidance, envelope_warnings, with_command
from ground.models.quantise import calibrated_int8_policy
from ground.scenario import Scenario, to_toml
from ground.scenario.stored import is_model, short_name, with_paths, without_paths
from ground.sim.fleet import Fleet
from ground.sim.recording import pilot_of, record
from sil.handoff.card import Facts, model_card
from sil.handoff.logs import SEED, log_campaigns
from sil.handoff.manifest import write_manifest
from sil.handoff.sources import write_sources
from sil.handoff.toolchains import SelfTest, missing_tools, run_self_test
from sil.handoff.vectors import make_vectors, ranges_of, write_vectors
from sil.summary import Scores, summarise_scores

_RECORDED_CASES = 16


def write_handoff(
    guidance: Guidance, scenario: Scenario, cases: int, folder: Path, typed: Sequence[str] = ()
) -> Facts:
    """`cases` are flown closed loop by the float policy, and again by the int8 one.

    `typed` are the words that gave the scenario, for the commands in warnings."""
    pilot = pilot_of(guidance, scenario, "native")
    policy, surrogate = pilot.policy, pilot.surrogate
    if not isinstance(policy, Model) or surrogate is None:
        raise InputError(f"{guidance.name}: it has no policy.onnx; expected a model to export")
    int8 = Model(calibrated_int8_policy(guidance, scenario), "native", "policy_int8.onnx")
    models = {"policy": policy, "policy_int8": int8, "surrogate": surrogate}
    recording = record(pilot, scenario, _RECORDED_CASES)
    flown = {name: recording.inputs[model.metadata.kind] for name, model in models.items()}
    vectors = {name: make_vectors(model, flown[name]) for name, model in models.items()}
    for name, model in models.items():
        (folder / f"{name}.onnx").write_bytes(model.data)
        write_vectors(folder / "vectors", name, model, vectors[name])
    _write_scenario(scenario, folder)
    corridor = json.dumps({"format": CORRIDOR_FORMAT, "tuning": guidance.corridor}, indent=1)
    (folder / "corridor.json").write_text(corridor + "\n", "utf-8")
    campaigns = log_campaigns(guidance, scenario)
    write_sources(folder / "c", pilot, scenario, models, vectors, campaigns)
    facts = Facts(
        name=Path(scenario.model if guidance.name == "ppo" else guidance.name).resolve().name,
        scenario=scenario,
        models=models,
        ranges={name: ranges_of(model, flown[name]) for name, model in models.items()},
        vectors=vectors,
        campaigns=campaigns,
        closed_loop={
            model.metadata.precision: _closed_loop(model, guidance, scenario, cases)
            for model in (policy, int8)
        },
        self_test=_measured(folder / "c"),
        warnings=envelope_warnings(replace(guidance, name=short_name(guidance.name)), scenario),
    )
    warnings = [with_command(line, typed and without_paths(typed)) for line in facts.warnings]
    (folder / "MODEL_CARD.md").write_text(model_card(replace(facts, warnings=warnings)), "utf-8")
    write_manifest(folder, {"model": facts.name, "scenario": scenario.name})
    return facts


def _write_scenario(scenario: Scenario, folder: Path) -> None:
    """With a copy of each table that it names. A model goes by its name alone."""

    def copied(key: str, path: str) -> str:
        if is_model(key):
            return short_name(path)
        name = f"inputs/{key}/{Path(path).name}"
        write_inside(folder, name, Path(path).read_bytes())
        return name

    values = with_paths(scenario.model_dump(mode="json"), copied)
    (folder / "scenario.toml").write_text(to_toml(Scenario.model_validate(values)), "utf-8")


def _closed_loop(policy: Model, guidance: Guidance, scenario: Scenario, cases: int) -> Scores:
    features, envelope = policy.metadata.features, policy.metadata.envelope
    fleet = Fleet(
        scenario,
        cases,
        SEED,
        features,
        guard=True,
        corridor=guidance.corridor,
        threads=core_count(),
    )
    for field, value in policy_values(features, envelope).items():
        setattr(fleet.config, field, value)
    return summarise_scores(fleet.finish(policy.evaluate))


def _measured(sources: Path) -> SelfTest | None:
    """The self-test, for the card's sizes: on the Cortex-M7 if this machine has the tools."""
    for target in ("cortex-m7", "host"):
        if not missing_tools(target):
            return run_self_test(sources, target)
    return None
