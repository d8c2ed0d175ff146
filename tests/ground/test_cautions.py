import shutil

from ground.models.cautions import cautions
from ground.models.guidance import model_folder, resolve
from ground.scenario import load_scenario


def test_a_folder_hidden_by_a_built_in_name_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_folder("reference"), "ppo")
    scenario = load_scenario("reference")
    (caution,) = cautions([resolve(name, scenario) for name in ("ppo", "./ppo")], scenario)
    assert "give ./ppo" in caution
