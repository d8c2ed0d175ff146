import hashlib
import json
import shutil

import numpy as np
import pytest

from flightsw.errors import InputError
from flightsw.model import Model
from ground.models.guidance import (
    envelope_warnings,
    model_folder,
    read_corridor,
    resolve,
    with_command,
)
from ground.scenario import SHIPPED, load_scenario
from ground.training.request import Request

ODYSSEY = load_scenario("odyssey")
OTHER_BURNS = load_scenario("odyssey", ["flight.actions_mps=[-0.5, 0.0, 0.5]"])


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(model_folder("odyssey"), tmp_path / "model")


def warnings(*settings):
    scenario = load_scenario("reference", settings)
    return envelope_warnings(resolve("ppo", scenario), scenario)


def test_a_folder_resolves_to_its_own_files(folder):
    guidance = resolve(str(folder), ODYSSEY)
    assert guidance.policy == (folder / "policy.onnx").read_bytes()
    assert guidance.hashes == {
        file: hashlib.sha256((folder / file).read_bytes()).hexdigest()
        for file in ("corridor.json", "policy.onnx", "surrogate.onnx")
    }


def test_a_folder_that_never_had_a_policy_flies_its_corridor_law(folder):
    corridor = resolve("corridor", ODYSSEY)
    (folder / "policy.onnx").unlink()
    (folder / "training.json").write_text(json.dumps(Request("surrogate", ODYSSEY).settings()))
    assert resolve(str(folder), ODYSSEY).hashes == corridor.hashes
    for file in ("training.json", "surrogate.onnx"):
        (folder / file).unlink()
    assert resolve(str(folder), ODYSSEY).hashes == corridor.hashes


@pytest.mark.parametrize("file", ["policy.onnx", "surrogate.onnx", "corridor.json"])
def test_a_missing_or_damaged_file_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:100])
    with pytest.raises(InputError, match=f"{file}: damaged"):
        resolve(str(folder), ODYSSEY)
    (folder / file).unlink()
    with pytest.raises(InputError, match=f"(?i){file}: no such file"):
        resolve(str(folder), ODYSSEY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.update(format=3), "format = 3; expected 1 or 2"),
        (lambda values: values["tuning"].update(set_point="hot"), "set_point = 'hot'; expected a"),
        (lambda values: values["tuning"].pop("set_point"), "expected set_point"),
    ],
)
def test_a_bad_tuning_is_named(folder, change, message):
    values = json.loads((folder / "corridor.json").read_text())
    change(values)
    (folder / "corridor.json").write_text(json.dumps(values))
    with pytest.raises(InputError, match=message):
        resolve(str(folder), ODYSSEY)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"pop: no such model; .*ppo, corridor, .*general"):
        resolve("pop", ODYSSEY)


def test_only_a_policy_that_scores_burns_needs_the_table_it_was_made_for():
    with pytest.raises(InputError, match=r"flight\.actions_mps is \[-0\.5, 0\.0, 0\.5\]"):
        resolve("reference", OTHER_BURNS)
    assert resolve("corridor", OTHER_BURNS).policy is None
    ours, shipped = (Model(resolve("ppo", each).surrogate) for each in (OTHER_BURNS, ODYSSEY))
    rows = np.float32(shipped.metadata.check_inputs)
    assert len(ours.inputs) == 3
    np.testing.assert_allclose(ours.evaluate(rows), shipped.evaluate(rows), atol=1e-6)


def test_one_policy_flies_every_scenario_except_reference():
    policies = {name: resolve("ppo", load_scenario(name)).policy for name in SHIPPED}
    assert [name for name in SHIPPED if policies[name] != policies["odyssey"]] == ["reference"]
    assert resolve("odyssey-full", ODYSSEY).policy == policies["odyssey"]


def test_a_tuning_of_version_1_does_not_look_ahead(folder):
    tuning = {k: v for k, v in read_corridor(folder).items() if not k.startswith("ahead")}
    (folder / "corridor.json").write_text(json.dumps({"format": 1, "tuning": tuning}))
    assert read_corridor(folder) == tuning | {"ahead_weight": 0, "ahead_fade": 0}


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_scenario_is_inside_its_models_envelope(name):
    scenario = load_scenario(name)
    assert envelope_warnings(resolve("ppo", scenario), scenario) == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("start.apoapsis_radius_km=[10000, 25000]", "apoapsis_radius_km reaches 25000"),
        ("start.inclination_deg=40", "inclination_deg reaches 40"),
        ("target.apoapsis_radius_km=3700", "apoapsis_radius_km reaches 3710"),
        ("vehicle.area_m2=1000", "log_ballistic"),
        ("vehicle.area_m2=30", "vehicle.area_m2 over vehicle.mass_kg"),
        ("limits.heat_load_j_cm2=25", "limits.heat_load_j_cm2"),
        ("atmosphere.scale_height_km=9", "atmosphere.scale_height_km"),
    ],
)
def test_a_scenario_outside_the_envelope_names_the_cause_and_the_command(setting, cause):
    (warning,) = warnings(setting)
    assert cause in warning
    assert with_command(warning, ["a b.toml"]).endswith("train ppo 'a b.toml' --out DIR")
