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


def test_a_scenario_that_cannot_afford_its_exit_gets_a_warning():
    def warnings(*changes):
        return list(cautions([], load_scenario("odyssey", changes)))

    assert "cannot afford the exit" in warnings("vehicle.propellant_kg=5")[0]
    assert warnings("vehicle.propellant_kg=7") == []
    assert warnings("vehicle.propellant_kg=7", "start.periapsis_radius_km=3600")
    assert "lifetime" in warnings("limits.lifetime_h=24", "limits.lifetime_altitude_km=1600")[0]


def test_steered_panels_with_no_limit_of_their_own_get_a_warning():
    assert list(cautions([], load_scenario("odyssey-steered"))) == []
    (caution,) = cautions([], load_scenario("odyssey", ["steering.panel_area_m2=7"]))
    assert "never turned for heating" in caution
