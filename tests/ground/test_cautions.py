import shutil

import pytest

from ground.cautions import cautions
from ground.fleet import fly
from ground.guidance import model_folder, resolve
from ground.scenario import SHIPPED, load_scenario
from sil.results.columns import fields_of


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_scenario_needs_no_caution(name):
    assert list(cautions([], load_scenario(name))) == []


@pytest.mark.parametrize(("radius_km", "outcome"), [(3495, "reached"), (3530, "too_high")])
def test_a_start_is_warned_of_if_it_will_end_too_high(radius_km, outcome):
    changes = [f"start.periapsis_radius_km={radius_km}", "target.tolerance_km=100"]
    scenario = load_scenario("reference", changes)
    assert set(fields_of(fly(scenario, 2, 1, guard=True))["outcome"]) == {outcome}
    assert ("too_high" in "".join(cautions([], scenario))) == (outcome == "too_high")


def test_a_folder_hidden_by_a_built_in_name_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_folder("reference"), "ppo")
    scenario = load_scenario("reference")
    (caution,) = cautions([resolve(name, scenario) for name in ("ppo", "./ppo")], scenario)
    assert "give ./ppo" in caution
