"""Take in a policy that another tool wrote."""

import shutil
from pathlib import Path

from flightsw.binding import FEATURES
from flightsw.metadata import check_features
from ground.models.guidance import model_folder, resolve
from ground.models.importing.policy import import_policy
from ground.models.piloting import pilot_of
from ground.scenario import Scenario
from ground.sim.recording import record

_CASES = 2  # flown by the corridor law, for real inputs to try the policy on


def import_folder(path: Path, features: list[str], scenario: Scenario, folder: Path) -> str:
    """Fill `folder` with all that flies. Returns why the C cannot run the policy, if it cannot."""
    check_features(features, "--features")
    resolve("ppo", scenario)  # refuses a default model made for other burns
    flown = record(
        pilot_of(resolve("corridor", scenario), scenario, True, "native"), scenario, _CASES
    )
    rows = flown.features[:, [FEATURES.index(feature) for feature in features]]
    policy = import_policy(path, features, list(scenario.flight.actions_mps), rows)
    (folder / "policy.onnx").write_bytes(policy.data)
    for file in ("surrogate.onnx", "corridor.json"):
        shutil.copyfile(model_folder(scenario.model) / file, folder / file)
    return policy.metadata.obstacle
