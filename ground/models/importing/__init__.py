"""Import an ONNX policy that another tool wrote."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from flightsw.binding import FEATURES, lib
from flightsw.metadata import check_features
from ground.models.guidance import model_folder, resolve
from ground.models.importing.policy import import_policy
from ground.models.in_process import onboard_guidance
from ground.scenario import Scenario
from ground.sim.recording import Recording, record

_CASES = 2  # the corridor law flies this many cases, to give realistic test inputs
_LEAST_OWN_SHARE = 0.5


def import_folder(path: Path, features: list[str], scenario: Scenario, folder: Path) -> list[str]:
    """Write the policy, a surrogate and a corridor tuning to `folder`. Return any warnings."""
    check_features(features, "--features")
    flown = _flights("corridor", scenario)
    rows = flown.features[:, [FEATURES.index(feature) for feature in features]]
    policy = import_policy(path, features, list(scenario.flight.actions_mps), rows)
    (folder / "policy.onnx").write_bytes(policy.data)
    for file in ("surrogate.onnx", "corridor.json"):
        shutil.copyfile(model_folder(scenario.model) / file, folder / file)
    return list(_remarks(policy.metadata.obstacle, _flights(str(folder), scenario)))


def _flights(guidance: str, scenario: Scenario) -> Recording:
    onboard = onboard_guidance(resolve(guidance, scenario), scenario, True, "onnxruntime")
    return record(onboard, scenario, _CASES)


def _remarks(obstacle: str, flown: Recording) -> Iterator[str]:
    if obstacle:
        yield f"The policy runs only on onnxruntime, and cannot be exported: {obstacle}."
    if (own := (flown.sources == lib.AB_SOURCE_POLICY).mean()) < _LEAST_OWN_SHARE:
        yield (
            f"Warning: in {_CASES} trial flights the guard overruled or replaced it on "
            f"{1 - own:.0%} of the passes. It is given the features unscaled, in the order of "
            "--features: is its normaliser in the file?"
        )
